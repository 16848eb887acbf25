"""How often an alert would have fired on the audio that the archive holds."""

import numpy as np

from hullsong.ais.reading import DAY_S
from hullsong.db.summary_store import load_efforts
from hullsong.db.tables import FOREVER_S
from hullsong.index.derived.clip_table import ClipTable
from hullsong.index.derived.summaries import HOUR_S
from hullsong.index.search.filters import select_clips
from hullsong.index.store import Store
from hullsong.live.alerts.matches import Matches, find_matches
from hullsong.live.alerts.messages import describe_spell
from hullsong.live.alerts.rule import Rule
from hullsong.live.alerts.spells import Spell, find_spells
from hullsong.records.alerts import AlertPreview, AlertReading, PreviewEvent
from hullsong.records.conditions import Conditions
from hullsong.records.results import to_time

LATEST_SHOWN = 5


def empty_preview(reading: AlertReading) -> AlertPreview:
    return AlertPreview(
        **vars(reading), count=0, effort_s=0, per_day=None, simulated=False, latest=[]
    )


def preview_rule(
    store: Store, table: ClipTable, rule: Rule, reading: AlertReading, span: Conditions
) -> AlertPreview:
    """`span` has only `after` and `before`."""
    scope = span.overridden_by(rule.conditions.only(["sites", "not_sites"]))
    in_scope = select_clips(table, scope).open_to_sound if len(table) else None
    if in_scope is None or not in_scope.any():
        return empty_preview(reading)
    matches, is_timed = find_matches(store, table, rule, in_scope), ~np.isnan(table["start_s"])
    # A recording with no time is a timeline of its own.
    start_s = np.where(is_timed, table["start_s"], table["offset_s"])
    timelines = np.where(is_timed, table["site_id"], -table["recording_id"])
    spells = find_spells(matches, start_s, timelines)
    site_ids = np.flatnonzero(np.bincount(table["site_id"][in_scope])).tolist()
    effort_s = sum(_effort_s(table, site_id, span) for site_id in site_ids)
    timed_count = int(np.count_nonzero(is_timed[spells.first_rows]))
    newest = np.argsort(spells.start_s, kind="stable")[::-1][:LATEST_SHOWN]
    return AlertPreview(
        **vars(reading),
        count=len(spells),
        effort_s=round(effort_s, 3),
        per_day=round(timed_count * DAY_S / effort_s, 3) if effort_s else None,
        simulated=any(each.simulated for each in table.totals if each.site_id in site_ids),
        latest=[_example(matches, spells[nth]) for nth in newest],
    )


def _effort_s(table: ClipTable, site_id: int, span: Conditions) -> float:
    """An hour that the span cuts counts in proportion."""
    from_s = span.after.timestamp() if span.after else -FOREVER_S
    to_s = span.before.timestamp() if span.before else FOREVER_S
    hours = load_efforts(table.session, site_id, HOUR_S, from_s - HOUR_S, to_s)
    start_s, effort_s = np.array(hours, float).reshape(-1, 2).T
    inside_s = (np.minimum(start_s + HOUR_S, to_s) - np.maximum(start_s, from_s)).clip(0)
    return float(effort_s @ inside_s / HOUR_S)


def _example(matches: Matches, spell: Spell) -> PreviewEvent:
    seen = describe_spell(matches, spell)
    is_timed = seen.hit.start is not None
    return PreviewEvent(
        site=seen.hit.site,
        start=to_time(spell.start_s) if is_timed else None,
        end=to_time(spell.end_s) if is_timed else None,
        clip_id=seen.hit.clip_id,
        clips=len(spell.rows),
        mmsi=seen.vessel.mmsi if seen.vessel else None,
        vessel=seen.vessel.name if seen.vessel else None,
        match_probability=seen.hit.match_probability,
        simulated=seen.hit.simulated,
    )
