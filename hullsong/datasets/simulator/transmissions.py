"""The harbour's AIS, as a shore receiver would log it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyais import TagBlock, encode_dict

from hullsong.ais.geodesy import Floats, Places
from hullsong.ais.nmea import SIMULATED_SOURCE
from hullsong.datasets.simulator.fleet import Hull, Span
from hullsong.datasets.simulator.schedule import EDGE_KM, SITE, START, Harbour
from hullsong.taxonomy.vessels import SMALL_CRAFT

Fields = dict[str, Any]
Message = tuple[float, Fields]

_LOST_SHARE = 0.08
_GPS_DEVIATION_KM = 0.003
_PARTICULARS_EVERY_S = 360
# The crew types the draught in, if at all, and the propeller is only roughly at 0.7 of it.
_NO_DRAUGHT_SHARE, _DRAUGHT_DEVIATION = 0.15, 0.25
# The receiver is switched on before the recorder, and off after it.
_OVERHANG_S = 120


def log_lines(harbour: Harbour) -> Iterator[str]:
    random = np.random.default_rng([harbour.seed, 1])
    for number, (time_s, fields) in enumerate(
        sorted(_messages(harbour, random), key=lambda m: m[0])
    ):
        if random.random() < _LOST_SHARE or any(a <= time_s < b for a, b in harbour.ais_gaps_s):
            continue
        tags: Fields = {
            "source_station": SIMULATED_SOURCE,
            "receiver_timestamp": int(START.timestamp() + time_s),
        }
        sentences = encode_dict(fields, sentence_type="VDM", seq_id=number % 10)
        yield f"\\{TagBlock.create_str(**tags)}\\{sentences[0]}"
        yield from sentences[1:]


def _messages(harbour: Harbour, random: np.random.Generator) -> Iterator[Message]:
    def times_s(span_s: Span, every_s: int) -> Floats:
        first_s = round(max(span_s[0], -_OVERHANG_S)) + int(random.integers(every_s))
        return np.arange(first_s, min(span_s[1], harbour.duration_s + _OVERHANG_S), every_s).astype(
            float
        )

    def fixes(places_km: Places) -> Iterator[Fields]:
        error_km = random.normal(0, _GPS_DEVIATION_KM, (len(places_km), 2)) @ [1, 1j]
        lats, lons = SITE.from_plane(places_km + error_km)
        return ({"lat": lat, "lon": lon} for lat, lon in zip(lats, lons, strict=True))

    station_s = times_s((-np.inf, np.inf), 30)
    for time_s, fix in zip(station_s, fixes(np.full(len(station_s), 11 + 4j)), strict=True):
        yield time_s, {"type": 4, "mmsi": 2_000_001, **fix}
    for voyage in (voyage for voyage in harbour.voyages if voyage.ais_on):
        hull = voyage.hull
        at_s = times_s(voyage.inside(EDGE_KM), 30 if _is_class_b(hull) else 10)
        for time_s, fix in zip(at_s, fixes(voyage.place_km(at_s)), strict=True):
            yield time_s, _position(hull, voyage.speed_kn, voyage.course_deg) | fix
        for time_s in times_s(voyage.inside(EDGE_KM), _PARTICULARS_EVERY_S):
            yield from ((time_s, fields) for fields in _particulars(hull))
    for mooring in harbour.moorings:
        at_s = times_s(mooring.span_s, 180)
        for time_s, fix in zip(at_s, fixes(np.full(len(at_s), mooring.place_km)), strict=True):
            yield (
                time_s,
                _position(mooring.hull, random.uniform(0, 0.9), random.uniform(0, 359)) | fix,
            )
        for time_s in times_s(mooring.span_s, _PARTICULARS_EVERY_S):
            yield from ((time_s, fields) for fields in _particulars(mooring.hull))


def _is_class_b(hull: Hull) -> bool:
    return hull.design.label == SMALL_CRAFT


def _position(hull: Hull, speed_kn: float, course_deg: float) -> Fields:
    # The encoder rounds down to tenths.
    return {
        "type": 18 if _is_class_b(hull) else 1,
        "mmsi": hull.vessel.mmsi,
        "speed": speed_kn + 0.01,
        "course": course_deg + 0.01,
    }


def _particulars(hull: Hull) -> list[Fields]:
    vessel, length_m = hull.vessel, int(hull.vessel.length_m or 0)
    name: Fields = {"mmsi": vessel.mmsi, "shipname": vessel.name or ""}
    build: Fields = {
        "mmsi": vessel.mmsi,
        "ship_type": hull.design.type_code,
        "to_bow": length_m - length_m // 4,
        "to_stern": length_m // 4,
    }
    if _is_class_b(hull):
        return [{"type": 24, "partno": 0, **name}, {"type": 24, "partno": 1, **build}]
    return [{"type": 5, **name, **build, "draught": _stated_draught_m(hull)}]


def _stated_draught_m(hull: Hull) -> float:
    """Zero stands for none. A hull states the same draught on every voyage."""
    random = np.random.default_rng([hull.seed, 1])
    draught_m = hull.source_depth_m / 0.7 * random.lognormal(0, _DRAUGHT_DEVIATION)
    return 0 if random.random() < _NO_DRAUGHT_SHARE else round(draught_m, 1) + 0.01
