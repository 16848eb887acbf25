"""Source levels against the simulator's truth.

It renders and indexes a day of each harbour, which takes a minute or two of processor
time. The method was developed on seeds 1 to 20, and one rule on 101 to 104.
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from unittest.mock import patch

import numpy as np

from benchmarks.simulated_passages import (
    FARTHEST_KM,
    Case,
    cases_of,
    indexed_harbour,
    measured_again,
)
from hullsong.acoustics.jomopans import SOURCE_DEPTH_M, ship_class_of, source_bands_db
from hullsong.acoustics.propagation import SPEED_RATIOS
from hullsong.acoustics.source_levels import source_depth_m
from hullsong.audio.levels import total_db
from hullsong.datasets.simulator.ship_noise import blade_rate_hz
from hullsong.taxonomy.vessels import SHIP_CLASSES

SEEDS = range(101, 106)
_RANGES_KM = (0, 0.3), (0.3, 0.6), (0.6, 1.2), (1.2, FARTHEST_KM)
_BANDS = "16", "31.5", "63", "125", "250", "500", "1000"
_DEPTH_RULES: dict[str, Callable[..., float]] = {
    "no draughts in AIS": lambda _, length_m, water_m: source_depth_m(None, length_m, water_m),
    "no draughts, and 6 m for every ship": lambda *_: SOURCE_DEPTH_M,
}


def show(name: str, errors_db: Sequence[float]) -> None:
    if not errors_db:
        print(f"{name:44} none")
        return
    squares = np.square(errors_db)
    resampled = np.random.default_rng(0).choice(squares, (2000, len(squares))).mean(axis=1)
    low_db, high_db = np.sqrt(np.percentile(resampled, [2.5, 97.5]))
    print(
        f"{name:44} {len(squares):4} passages, mean {np.mean(errors_db):+5.1f} dB,",
        f"RMS {np.sqrt(squares.mean()):5.2f} dB ({low_db:.1f} to {high_db:.1f})",
    )


def errors_db(cases: Sequence[Case]) -> list[float]:
    return [c.passage.source_level_db - c.true_db for c in cases if c.passage.usable]


def class_level_db(case: Case) -> float:
    """What AIS alone predicts, with no hydrophone."""
    speed_kn, length_m = case.passage.speed_kn, case.passage.length_m
    ship_class = ship_class_of(case.passage.type, speed_kn, length_m)
    return total_db(source_bands_db(ship_class, speed_kn, length_m)[: len(case.true_bands_db)])


def show_accuracy(cases: Sequence[Case]) -> None:
    usable = [case for case in cases if case.passage.usable]
    print(f"{len(usable)} of {len(cases)} passages within {FARTHEST_KM:g} km are usable.")
    print(*Counter(r for case in cases for r in case.passage.reasons).most_common(), sep="\n")
    show("source level", errors_db(usable))
    show("radiated noise level", [c.passage.radiated_noise_level_db - c.true_db for c in usable])
    show("JOMOPANS-ECHO", [class_level_db(c) - c.true_db for c in usable if c.passage.length_m])
    unusable = [c for c in cases if c.passage.source_level_db and not c.passage.usable]
    show("not usable", [c.passage.source_level_db - c.true_db for c in unusable])
    for label in SHIP_CLASSES:
        show(label, errors_db([case for case in usable if case.passage.label == label]))
    for near_km, far_km in _RANGES_KM:
        within = [case for case in usable if near_km <= case.passage.closest_km < far_km]
        show(f"{near_km:g} to {far_km:g} km", errors_db(within))
    for band in _BANDS:
        heard = [case for case in usable if band in case.passage.source_bands_db]
        show(f"{band} Hz", [c.passage.source_bands_db[band] - c.true_bands_db[band] for c in heard])


def show_blade_rates(name: str, cases: Sequence[Case]) -> None:
    given = [(c.passage.blade_rate_hz, c.voyage) for c in cases if c.passage.blade_rate_hz]
    right = sum(abs(rate_hz / blade_rate_hz(voyage) - 1) < 0.03 for rate_hz, voyage in given)
    print(
        f"Of {len(cases)} {name}, {len(given)} have a blade rate, {right} within 3% of the truth."
    )


def main(seeds: Sequence[int]) -> None:
    archives = {seed: indexed_harbour(seed) for seed in seeds}

    def cases_with(**deployment: object) -> list[Case]:
        found = (cases_of(seed, measured_again(a, **deployment)) for seed, a in archives.items())
        return [case for own in found for case in own if case.passage.closest_km <= FARTHEST_KM]

    every = [case for seed, a in archives.items() for case in cases_of(seed, measured_again(a))]
    cases = [case for case in every if case.passage.closest_km <= FARTHEST_KM]
    print(f"{len(seeds)} days have {len(every)} passages.")
    show_accuracy(cases)
    show_blade_rates("passages", cases)
    show_blade_rates("usable passages", [case for case in cases if case.passage.usable])
    for seabed in SPEED_RATIOS:
        show(f"--seabed {seabed}", errors_db(cases_with(seabed=seabed)))
    for name, rule in _DEPTH_RULES.items():
        with (
            patch("hullsong.acoustics.source_levels.source_depth_m", rule),
            patch("hullsong.index.noise.departures.source_depth_m", rule),
        ):
            show(name, errors_db(cases_with()))
    began_s = time.process_time()
    cases_with()
    spent_ms = 1000 * (time.process_time() - began_s) / len(every)
    print(f"A passage takes {spent_ms:.0f} ms of processor time, without its blade rate.")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or SEEDS)
