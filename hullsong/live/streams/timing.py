"""Give audio its time. Samples are counted, until a clock shows that the count has gone wrong."""

import math
from fractions import Fraction
from typing import NamedTuple

from hullsong.live.streams.saving import LEAST_GAP_S

# A sound card's clock is off by less than this. More is a server that sends faster than real time.
_MOST_DRIFT = 0.001
_MOST_DRIFT_S = 30.0


class Place(NamedTuple):
    """When some audio starts, and when the unbroken run that it belongs to began."""

    start_s: Fraction
    run_began_s: Fraction


def after_gap(observed_s: float, saved_end_s: Fraction) -> Place:
    earliest_s = Fraction(math.ceil(saved_end_s * 1000), 1000) + LEAST_GAP_S
    start_s = max(Fraction(round(observed_s * 1000), 1000), earliest_s)
    return Place(start_s, start_s)


def corrected(counted: Place, observed_s: float, slack_s: float, rate_hz: int) -> Place:
    """A fast sample clock is set back by leaving out as much audio as it has gained."""
    lead_s = float(counted.start_s) - observed_s
    if lead_s < -slack_s:
        return after_gap(observed_s, counted.start_s)
    drift_s = min(_MOST_DRIFT * float(counted.start_s - counted.run_began_s), _MOST_DRIFT_S)
    if slack_s < lead_s <= drift_s:
        began_s = after_gap(observed_s, counted.start_s).start_s
        return Place(began_s - Fraction(round(lead_s * rate_hz), rate_hz), began_s)
    return counted
