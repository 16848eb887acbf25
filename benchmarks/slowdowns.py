"""How often the 95% interval for a change in source level holds the change that was planted.

No audio is rendered. The simulator's cargo ships and tankers get their true band levels, with an
error for each vessel and each passage, and lose the bands that lie under a floor.
"""

import time
from datetime import UTC, datetime
from itertools import cycle, islice

import numpy as np

from hullsong.analysis.noise.ship_changes import compare_ships
from hullsong.audio.levels import band_name, total_db
from hullsong.datasets.simulator.fleet import DESIGNS, Hull, build_hull
from hullsong.datasets.simulator.schedule import Voyage
from hullsong.datasets.simulator.ship_noise import source_bands_db
from hullsong.records.results import Passage
from hullsong.taxonomy.vessels import CARGO_OR_TANKER

_TRIALS, _SLOWED = 200, 0.8
_VESSEL_ERROR_DB, _PASSAGE_ERROR_DB = 2.0, 2.0
_NO_FLOOR_DB, _FLOOR_DB, _FLOOR_DEVIATION_DB = 0, 160, 5
_DESIGNS = [design for design in DESIGNS if design.label == CARGO_OR_TANKER]


def sail(hull: Hull, factor: float, floor_db: float, random: np.random.Generator) -> Passage:
    speed_kn = factor * hull.service_kn * random.uniform(0.85, 1.05)
    bands_db = source_bands_db(Voyage(hull, speed_kn, 0, 1, 0), rate_hz=4000)
    bands_db += np.random.default_rng(hull.seed).normal(0, _VESSEL_ERROR_DB)
    bands_db += random.normal(0, _PASSAGE_ERROR_DB)
    heard = np.flatnonzero(bands_db > random.normal(floor_db, _FLOOR_DEVIATION_DB))
    return Passage.model_construct(
        **vars(hull.vessel),
        closest=datetime(2024, 1, 1, tzinfo=UTC),
        speed_kn=speed_kn,
        usable=len(heard) >= len(bands_db) / 2,
        source_level_db=float(total_db(bands_db[heard])) if len(heard) else None,
        source_bands_db={band_name(band): bands_db[band] for band in heard.tolist()},
    )


def periods(count: int, factor: float, floor_db: float, seed: int) -> list[list[Passage]]:
    """Each has `count` vessels, half of which are in the other too. Every third passes thrice."""
    random = np.random.default_rng([seed, count])
    designs = random.integers(len(_DESIGNS), size=count + count // 2)
    hulls = [build_hull(_DESIGNS[number], random) for number in designs]
    return [
        [sail(hull, own, floor_db, random) for hull in part + 2 * part[::3]]
        for part, own in ((hulls[:count], factor), (hulls[-count:], 1))
    ]


def coverage(count: int, factor: float, floor_db: float) -> None:
    planted_db, found, usable = 60 * np.log10(factor), {False: [], True: []}, []
    for seed in range(_TRIALS):
        both = periods(count, factor, floor_db, seed)
        usable += [each.usable for each in both[0]]
        for change in compare_ships(*both):
            if change.ship_class == "all" and not change.too_few:
                found[change.paired].append(change.source_level_db)
    print(f"{count} vessels, {planted_db:.1f} dB planted, {np.mean(usable):.0%} usable:")
    for is_paired, own in found.items():
        if own:
            print(
                f"  {'in both periods' if is_paired else 'all':16} {len(own):3} intervals,",
                f"mean {np.mean([each.value for each in own]):+.1f} dB,",
                f"{np.mean([each.low <= planted_db <= each.high for each in own]):.1%} hold it,",
                f"{np.mean([each.is_clear for each in own]):.1%} show a change",
            )


def speed(passages: int = 50_000, vessels: int = 5_000) -> None:
    both = periods(200, _SLOWED, _NO_FLOOR_DB, seed=0)
    many = [
        [
            each.model_copy(update={"mmsi": number % vessels})
            for number, each in enumerate(islice(cycle(own), passages // 2))
        ]
        for own in both
    ]
    began_s = time.process_time()
    compare_ships(*many)
    print(f"Comparing {passages:,} passages takes {time.process_time() - began_s:.1f} s.")


def main() -> None:
    for count, floor_db in ((12, _NO_FLOOR_DB), (40, _NO_FLOOR_DB), (40, _FLOOR_DB)):
        for factor in (1, _SLOWED):
            coverage(count, factor, floor_db)
    speed()


if __name__ == "__main__":
    main()
