"""How often a wrong clock is named, and a right one accused, over simulated harbours."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from hullsong import Archive, simulate
from hullsong.datasets.simulator.schedule import SITE

SEEDS = range(20)


def main() -> None:
    outcomes: Counter[str] = Counter()
    for seed in SEEDS:
        with TemporaryDirectory() as scratch, Archive(Path(scratch, "archive")) as archive:
            simulate(scratch, hours=6, seed=seed, rate_hz=2000, duty_cycle=0.05)
            audio, log = Path(scratch, "audio"), Path(scratch, "ais.nmea")
            right = archive.index(audio, ais=log, at=(SITE.lat, SITE.lon), model="tiny").warnings
            wrong = " ".join(archive.index(audio, clock_shift_s=7200).warnings)
        outcomes["right clock accused"] += any("clock" in warning for warning in right)
        outcomes["wrong clock reported"] += "clock" in wrong
        outcomes["named as exactly two hours"] += "2 hours ahead" in wrong
    for outcome, count in outcomes.items():
        print(f"{outcome}: {count} of {len(SEEDS)}")


if __name__ == "__main__":
    main()
