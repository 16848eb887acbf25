"""Find a wrong clock, by testing whether the sea gets loud when AIS says that a ship is close."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hullsong.ais.geodesy import Floats
from hullsong.ais.traffic import Traffic

# The search is wide enough for every time zone.
WIDEST_SHIFT_S = 14 * 3600
_STEP_S = 60
_QUARTER_HOUR_S = 900
_LEAST_CLIPS = 30
_LEAST_SPAN_S = 1800
# Smaller errors cannot be told from a ship being louder astern.
_LEAST_SHIFT_S = 600
_CONVINCING_CORRELATION = 0.65
_CLEAR_GAIN = 0.25
# A vessel of this length and speed at this range is about as loud as the sea itself.
_USUAL_LENGTH_M, _USUAL_KN, _LOST_IN_NOISE_KM = 90, 12, 10.0
# Loudness and closeness must vary by this much before their correlation means anything.
_LEAST_DEVIATION_DB = 1.5


@dataclass(frozen=True)
class Misalignment:
    """Adding `shift_s` to the recordings' times raises the correlation as given."""

    shift_s: int
    correlation: float
    correlation_as_is: float | None


def find_misalignment(
    traffic: Traffic, lengths_m: Mapping[int, float | None], time_s: Floats, level_db: Floats
) -> Misalignment | None:
    """Correlate the clips' levels with closeness at every shift, a minute apart."""
    if len(time_s) < _LEAST_CLIPS or np.ptp(time_s) < _LEAST_SPAN_S:
        return None
    grid_s = np.arange(
        time_s.min() - WIDEST_SHIFT_S, time_s.max() + WIDEST_SHIFT_S + _STEP_S, _STEP_S
    )
    closeness_db = _closeness_db(traffic, lengths_m, grid_s)
    shifts_s = np.arange(-WIDEST_SHIFT_S, WIDEST_SHIFT_S + 1, _STEP_S)
    expected = (np.interp(time_s + shift_s, grid_s, closeness_db) for shift_s in shifts_s)
    correlation, overlap = np.transpose([_correlation(level_db, then_db) for then_db in expected])
    # A good match over a short overlap is luck, so each shift is weighed by its share of clips.
    evidence = np.nan_to_num(correlation * np.sqrt(overlap / max(overlap.max(), 1)), nan=-1)
    best, as_is = int(evidence.argmax()), correlation[len(shifts_s) // 2]
    if (
        abs(shifts_s[best]) < _LEAST_SHIFT_S
        or evidence[best] < _CONVINCING_CORRELATION
        or evidence[best] - np.nan_to_num(as_is) < _CLEAR_GAIN
    ):
        return None
    shift_s = int(shifts_s[best])
    # Zones differ by quarter hours, and the peak is a minute or two wide.
    if abs((zone_s := round(shift_s / _QUARTER_HOUR_S) * _QUARTER_HOUR_S) - shift_s) <= 3 * _STEP_S:
        shift_s = zone_s
    return Misalignment(
        shift_s, float(correlation[best]), None if np.isnan(as_is) else float(as_is)
    )


def _closeness_db(
    traffic: Traffic, lengths_m: Mapping[int, float | None], time_s: Floats
) -> Floats:
    """Estimate the level from vessels' ranges, lengths and speeds, or NaN where AIS was silent."""
    power = np.full(len(time_s), _LOST_IN_NOISE_KM**-2)
    for mmsi, run, rows in traffic.runs_during(time_s, time_s + 1):
        then = run.at(time_s[rows])
        size = (lengths_m.get(mmsi) or _USUAL_LENGTH_M / 3) / _USUAL_LENGTH_M
        pace = np.where(then.is_moving, then.speed_kn, 0) / _USUAL_KN
        power[rows] += size**2 * pace**3 / (then.range_km**2 + 0.01)
    return np.where(traffic.is_alive(time_s, time_s), 10 * np.log10(power), np.nan)


def _correlation(level_db: Floats, closeness_db: Floats) -> tuple[float, int]:
    known = ~np.isnan(closeness_db)
    pair = np.stack([level_db[known], closeness_db[known]])
    if known.sum() < _LEAST_CLIPS or pair.std(axis=1).min() < _LEAST_DEVIATION_DB:
        return np.nan, 0
    return np.asarray(np.corrcoef(pair))[0, 1], int(known.sum())
