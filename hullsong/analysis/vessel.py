"""Sum up one vessel's passages: its levels, its spectrum against its class, and its speeds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import Any

import numpy as np

from hullsong.acoustics.jomopans import ship_class_of, source_bands_db
from hullsong.ais.geodesy import Floats
from hullsong.analysis.vessel_names import find_mmsi
from hullsong.audio.levels import band_number
from hullsong.index.noise.update import update_noise
from hullsong.index.passages import check_page, passages_of_vessel
from hullsong.index.store import Store
from hullsong.progress import OnProgress
from hullsong.records.results import Passage
from hullsong.records.vessels import SpeedTrend, VesselBand, VesselProfile

# JOMOPANS-ECHO's, in dB for each tenfold speed.
EXPECTED_SLOPE_DB = 60.0
_FEWEST_TO_FIT = 4
# A tenth more speed should add 2.5 dB, which is about the error of one passage.
_LEAST_SPEED_RATIO = 1.1


def read_vessel(
    store: Store, typed: int | str, limit: int | None, offset: int, on_progress: OnProgress
) -> VesselProfile:
    check_page(limit, offset)
    with store.database.reading() as session:
        find_mmsi(session, typed)  # A mistake should not wait for the update.
    update_noise(store.database, on_progress)
    with store.database.reading() as session:
        passages = passages_of_vessel(session, find_mmsi(session, typed))
    profile = profile_of(passages[::-1])
    profile.passages = profile.passages[offset:][:limit]
    return profile


def profile_of(passages: Sequence[Passage]) -> VesselProfile:
    """They are one vessel's, newest first."""
    usable = [each for each in passages if each.usable and each.source_level_db is not None]
    name, kind, length_m = (
        next(iter(_known(passages, field)), None) for field in ("name", "type", "length_m")
    )
    speed_kn = median(_known(usable or passages, "speed_kn"))
    ship_class = ship_class_of(kind, speed_kn, length_m or 0)
    reasons = Counter(reason for each in passages if not each.usable for reason in each.reasons)
    medians = {
        field: round(median(values), 2) if (values := _known(usable, field)) else None
        for field in ("speed_kn", "source_level_db", "radiated_noise_level_db", "excess_db")
    }
    return VesselProfile(
        mmsi=passages[0].mmsi,
        name=name,
        other_names=[each for each in dict.fromkeys(_known(passages, "name")) if each != name],
        type=kind,
        length_m=length_m,
        ship_class=ship_class,
        simulated=any(each.simulated for each in passages),
        sites=sorted({each.site for each in passages}),
        first=passages[-1].closest,
        last=passages[0].closest,
        passage_count=len(passages),
        usable_count=len(usable),
        reasons=dict(reasons.most_common()),
        **medians,
        spectrum=_spectrum(usable, ship_class, speed_kn, length_m),
        speed_trend=_speed_trend([each for each in usable if each.speed_kn > 0]),
        passages=list(passages),
    )


def _known(passages: Sequence[Passage], field: str) -> list[Any]:
    return [value for each in passages if (value := getattr(each, field)) is not None]


def _spectrum(
    usable: Sequence[Passage], ship_class: str, speed_kn: float, length_m: float | None
) -> dict[str, VesselBand]:
    measured_db, at_6_m_db = defaultdict(list), defaultdict(list)
    for each in usable:
        for band, level_db in each.source_bands_db.items():
            measured_db[band].append(level_db)
        for band, level_db in _at_6_m_db(each, speed_kn).items():
            at_6_m_db[band].append(level_db)
    class_db = source_bands_db(ship_class, speed_kn, length_m) if length_m and speed_kn else None
    return {
        band: _band(band, measured_db[band], at_6_m_db[band], class_db)
        for band in sorted(measured_db, key=float)
    }


def _at_6_m_db(passage: Passage, speed_kn: float) -> dict[str, float]:
    """Its excess, added to its class's level at another speed. Both are for a source at 6 m."""
    if not (passage.length_m and speed_kn):
        return {}
    ship_class = ship_class_of(passage.type, passage.speed_kn, passage.length_m)
    class_db = source_bands_db(ship_class, speed_kn, passage.length_m).tolist()
    return {
        band: class_db[_number_of(band)] + excess_db
        for band, excess_db in passage.excess_bands_db.items()
    }


def _band(
    band: str, measured_db: Sequence[float], at_6_m_db: Sequence[float], class_db: Floats | None
) -> VesselBand:
    levels_db = {"source_level_db": median(measured_db)}
    if at_6_m_db and class_db is not None:
        levels_db |= {
            "class_db": float(class_db[_number_of(band)]),
            "at_6_m_db": median(at_6_m_db),
            "lowest_at_6_m_db": min(at_6_m_db),
            "highest_at_6_m_db": max(at_6_m_db),
        }
    rounded_db = {field: round(level_db, 2) for field, level_db in levels_db.items()}
    return VesselBand(passages=len(measured_db), **rounded_db)


def _speed_trend(usable: Sequence[Passage]) -> SpeedTrend | None:
    if not usable:
        return None
    speeds_kn, levels_db = (np.array(_known(usable, f)) for f in ("speed_kn", "source_level_db"))
    speed_kn = float(np.median(speeds_kn))
    decades = np.log10(speeds_kn / speed_kn)
    trend = SpeedTrend(
        speed_kn=round(speed_kn, 2),
        level_db=round(float(np.median(levels_db - EXPECTED_SLOPE_DB * decades)), 2),
        expected_slope_db=EXPECTED_SLOPE_DB,
    )
    if len(usable) >= _FEWEST_TO_FIT and speeds_kn.max() >= _LEAST_SPEED_RATIO * speeds_kn.min():
        trend.slope_db, trend.slope_low_db, trend.slope_high_db = _slope_db(decades, levels_db)
    return trend


def _slope_db(decades: Floats, levels_db: Floats) -> list[float]:
    """By least squares, followed by the ends of its 95% interval."""
    from scipy.special import stdtrit

    (slope_db, _), covariance = np.polyfit(decades, levels_db, 1, cov=True)
    margin_db = stdtrit(len(decades) - 2, 0.975) * np.sqrt(covariance[0, 0])
    return [round(float(slope_db + sign * margin_db), 1) for sign in (0, -1, 1)]


@cache
def _number_of(band: str) -> int:
    return band_number(float(band))
