"""A busy strait: two shipping lanes, local boats, and vessels that send no AIS.

Each of these streams arrives at random, whatever the others do.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hullsong.datasets.simulator.fleet import DESIGNS, build_hull
from hullsong.datasets.simulator.schedule import Harbour, Voyage, plan_harbour
from hullsong.taxonomy.vessels import (
    CARGO_OR_TANKER,
    PASSENGER,
    SHIP_CLASSES,
    SMALL_CRAFT,
    TUG_OR_FISHING,
)

_LANE_PER_HOUR, _LOCAL_PER_HOUR, _HIDDEN_PER_HOUR = 3.0, 1.5, 1 / 3
_LANE_MIX = {CARGO_OR_TANKER: 0.6, PASSENGER: 0.2, TUG_OR_FISHING: 0.2}
_LOCAL_MIX = {SMALL_CRAFT: 0.6, TUG_OR_FISHING: 0.4}
_HIDDEN_MIX = dict.fromkeys(SHIP_CLASSES, 1 / len(SHIP_CLASSES))
# The course of each lane, and how far abeam it has the site. Both lie on one side of it.
_LANES = ((340.0, 1.5), (160.0, -3.5))
_LANE_DEVIATION_DEG, _LANE_DEVIATION_KM = 3.0, 0.4
_NEAREST_KM, _FARTHEST_LOCAL_KM, _FARTHEST_HIDDEN_KM = 0.1, 6.0, 4.0
# The strait is already busy at the start, and still is at the end.
_OVERHANG_S = 2 * 3600.0


def plan_strait(duration_s: float, seed: int) -> Harbour:
    """The weather and the gaps in AIS are those of the harbour with the same seed."""
    lanes, local, hidden = (np.random.default_rng([seed, 2, stream]) for stream in range(3))
    voyages = [
        *(_in_lane(each, lanes) for each in _stream(duration_s, _LANE_PER_HOUR, _LANE_MIX, lanes)),
        *(
            _anywhere(each, _FARTHEST_LOCAL_KM, local)
            for each in _stream(duration_s, _LOCAL_PER_HOUR, _LOCAL_MIX, local)
        ),
        *(
            replace(_anywhere(each, _FARTHEST_HIDDEN_KM, hidden), ais_on=False)
            for each in _stream(duration_s, _HIDDEN_PER_HOUR, _HIDDEN_MIX, hidden)
        ),
    ]
    voyages.sort(key=lambda voyage: voyage.closest_s)
    return replace(plan_harbour(duration_s, seed), voyages=voyages, moorings=[])


def _stream(
    duration_s: float, per_hour: float, mix: dict[str, float], random: np.random.Generator
) -> Iterator[Voyage]:
    """Yield voyages that have yet to be given a course and a distance."""
    closest_s = -_OVERHANG_S
    while (closest_s := closest_s + random.exponential(3600 / per_hour)) < duration_s + _OVERHANG_S:
        label = random.choice(list(mix), p=list(mix.values()))
        designs = [design for design in DESIGNS if design.label == label]
        hull = build_hull(designs[random.integers(len(designs))], random)
        yield Voyage(hull, round(hull.service_kn * random.uniform(0.85, 1.05), 1), 0, 0, closest_s)


def _in_lane(voyage: Voyage, random: np.random.Generator) -> Voyage:
    course_deg, abeam_km = _LANES[random.integers(len(_LANES))]
    return replace(
        voyage,
        course_deg=round(random.normal(course_deg, _LANE_DEVIATION_DEG), 1) % 360,
        abeam_km=random.normal(abeam_km, _LANE_DEVIATION_KM),
    )


def _anywhere(voyage: Voyage, farthest_km: float, random: np.random.Generator) -> Voyage:
    abeam_km = random.uniform(_NEAREST_KM, farthest_km) * random.choice([-1, 1])
    return replace(voyage, course_deg=round(random.uniform(0, 359.9), 1), abeam_km=abeam_km)
