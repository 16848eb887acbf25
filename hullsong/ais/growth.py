"""How far back in time new reports can change what AIS says of a site.

In general that is hours. But nearly all that a live feed brings carries a track on, or starts one
far from the site, and that changes only the last few minutes.
"""

from collections.abc import Sequence

import numpy as np

from hullsong.ais.geodesy import Floats, Position
from hullsong.ais.passages import PAUSE_S
from hullsong.ais.strands import MAX_GAP_S, Fixes
from hullsong.ais.tracks import SPEED_BASELINE_S
from hullsong.ais.traffic import REACH_S

# Distances here are rough, so each is taken to be this much worse than it seems.
_SLACK = 1.02
_KM_PER_DEGREE = 111.2


def track_changed_from_s(
    points: Floats, first_new: int, positions: Sequence[Position], clear_km: float
) -> float:
    """Return the first time that is changed by the track's last rows, from `first_new` on."""
    time_s = points[:, 0]
    earliest_s = float(time_s[first_new]) - REACH_S
    if _may_leap(points[max(0, int(time_s.searchsorted(earliest_s)) - 1) :]):
        return earliest_s
    first = first_new - 1 if first_new and time_s[first_new - 1] >= earliest_s else first_new
    # A missing speed or course is worked out from later reports too.
    unsure = int(time_s.searchsorted(time_s[first] - SPEED_BASELINE_S))
    if np.isnan(points[unsure:first_new]).any():
        first = unsure
    else:
        unsure = first_new
    # A run that starts inside the clear radius casts doubt on the time before it.
    starts = points[unsure:][np.diff(time_s, prepend=-np.inf)[unsure:] > MAX_GAP_S]
    if len(starts) and any(
        at.rough_range_km(starts[:, 1], starts[:, 2]).min() <= _SLACK * clear_km for at in positions
    ):
        return float(starts[0, 0]) - REACH_S if unsure < first_new else earliest_s
    blend_s = MAX_GAP_S if unsure < first_new else 0
    return float(time_s[first]) - blend_s - PAUSE_S


def reception_changed_from_s(older_s: Floats, first_new_s: float) -> float:
    """A reception vouches for the time since the one before it, unless that is a long silence."""
    return float(older_s[older_s < first_new_s].max(initial=first_new_s - MAX_GAP_S))


def _may_leap(points: Floats) -> bool:
    """A leap can change which vessel the reports around it are taken to be from."""
    time_s, lat, lon, speed_kn, _ = points.T
    place_deg = lon * np.cos(np.radians(abs(lat).min())) + 1j * lat
    return bool(Fixes(time_s, _SLACK * _KM_PER_DEGREE * place_deg, speed_kn).leaps.any())
