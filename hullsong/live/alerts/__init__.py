"""Alerts: a sentence becomes a rule, the rule matches clips, and runs of matches are events."""

from hullsong.live.alerts.checking import check_arrivals, highest_stage

__all__ = ["check_arrivals", "highest_stage"]
