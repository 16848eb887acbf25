"""A recording chain's sensitivity, which turns levels re full scale into levels re 1 µPa."""

import csv
from math import inf, isfinite, log10
from pathlib import Path

import numpy as np

from hullsong.audio.curve_columns import PLAUSIBLE_DB, RatedCurve, rated_curve
from hullsong.audio.curve_files import read_curve_tables
from hullsong.audio.levels import CENTRES_HZ, Decibels
from hullsong.errors import HullsongError

# Pairs of a frequency in hertz and the level in dB re 1 µPa that reaches full scale there.
Curve = list[list[float]]
MAX_CURVE_BYTES = 10_000_000
_SAME_GAIN_DB = 0.05


def sensitivity_curve(
    given: float | Path,
    *,
    gain_db: float | None = None,
    peak_volts: float | None = None,
    column: str | None = None,
) -> Curve:
    """Return the whole chain's curve. A hydrophone's own, in dB re 1 V/µPa, needs the options.

    Makers write the same figure as −172 dB re full scale a µPa, or as 172 dB.
    """
    if column is not None and not isinstance(given, Path):
        raise HullsongError("A number has no columns: give a file, or no --sensitivity-column.")
    try:
        rated = _read(given, column) if isinstance(given, Path) else RatedCurve([(1000.0, given)])
        gains_db = _chain_gains_db(rated, gain_db, peak_volts)
        points = {
            (hz, _full_scale_level_db(hz, db, gain))
            for (hz, db), gain in zip(rated.points, gains_db, strict=True)
        }
        if len({hz for hz, _ in points}) < len(points):
            raise HullsongError("it has two values for one frequency, so keep one")
    except HullsongError as error:
        raise HullsongError(f"Cannot use the sensitivity {given}: {error}.") from error
    return sorted(map(list, points))


def full_scale_db(curve: Curve | None, centres_hz: Decibels = CENTRES_HZ) -> Decibels:
    """What to add to each band's level. A curve is held level beyond its ends."""
    if not curve:
        return np.zeros(len(centres_hz))
    hz, db = np.array(curve).T
    return np.interp(np.log(np.maximum(centres_hz, 1)), np.log(np.maximum(hz, 1)), db)


def _read(path: Path, column: str | None) -> RatedCurve:
    try:
        if path.stat().st_size > MAX_CURVE_BYTES:
            raise HullsongError(
                f"it is over {MAX_CURVE_BYTES // 10**6} MB, so give a few frequencies an octave"
            )
        return rated_curve(read_curve_tables(path), column)
    except (OSError, csv.Error) as error:
        raise HullsongError(
            "it cannot be read, so give a number of decibels or a CSV, Excel or netCDF file"
        ) from error


def _chain_gains_db(
    rated: RatedCurve, gain_db: float | None, peak_volts: float | None
) -> list[float]:
    """Return what each point gains on the way from the hydrophone's volts to full scale."""
    has_gain = gain_db is not None or rated.gains_db is not None
    if not (has_gain or peak_volts is not None or rated.reference == "volts"):
        return [0.0] * len(rated.points)
    if rated.reference == "full scale":
        raise HullsongError(
            "it is already in dB re full scale, so leave out --gain-db and --peak-volts"
        )
    if not has_gain or peak_volts is None:
        gain = ["the gain with --gain-db (0 if there is none)"] if not has_gain else []
        peak = ["the converter's peak volts with --peak-volts"] if peak_volts is None else []
        cause = "it is" if rated.reference else "with a gain or peak volts it is taken to be"
        raise HullsongError(f"{cause} in dB re 1 V/µPa, so give {' and '.join(gain + peak)}")
    if not (0 < peak_volts < inf and isfinite(gain_db or 0)):
        raise HullsongError("--peak-volts must be above 0, and --gain-db a number of decibels")
    gains_db = rated.gains_db or [gain_db or 0.0] * len(rated.points)
    if gain_db is not None and any(abs(each - gain_db) > _SAME_GAIN_DB for each in gains_db):
        raise HullsongError(
            f"its own column of gain differs from --gain-db {gain_db:g}, so put the whole chain's "
            "gain in that column and leave the option out"
        )
    return [each - 20 * log10(peak_volts) for each in gains_db]


def _full_scale_level_db(hz: float, sensitivity_db: float, gain_db: float) -> float:
    level_db = abs(sensitivity_db) - gain_db
    if not (0 <= hz < 1e7 and PLAUSIBLE_DB[0] <= level_db <= PLAUSIBLE_DB[1]):
        gained = f", with {gain_db:g} dB on the way to full scale," if gain_db else ""
        raise HullsongError(
            f"{sensitivity_db:g} dB at {hz:g} Hz{gained} is not a sensitivity, so give that of the "
            "whole chain from water to file, such as -172"
        )
    return level_db
