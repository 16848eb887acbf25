"""Every kind of request on a million clips, beside the same on 100,000.

Usage: python -m benchmarks.large_archive_requests [--switch] [--rebuild]

There are two small archives: one records less of every hour of the same year, and the other
records as much of every hour for a tenth of the year. The three take turns, so that other load on
the machine falls on all alike. `--switch` also tunes a model and moves a copy of the million to it.
`--rebuild` times what follows a migration: working out all the derived data again.
"""

import shutil
import sys
import time
from collections.abc import Callable, Sized
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from benchmarks.large_archive import START, YEAR_H, large_archive
from benchmarks.real_sounds import sample_folder
from hullsong import Archive, Conditions, Tuning
from hullsong.db.outdated_store import store_method
from hullsong.index.derived import refresh
from hullsong.index.derived.refresh import METHOD

SIZES = ((1_000_000, YEAR_H), (100_000, YEAR_H), (100_000, YEAR_H // 10))
REPEATS = 7
Request = Callable[[Archive], Sized]

_SENTENCES = (
    "humpback song",
    "tanker faster than 12 knots",
    "cargo ship longer than 200 m within 1 km in January",
    "two or more vessels",
    "no ships at night",
    "HULL 2X",
    "rain without tankers at Sooke",
    "louder than 120 dB",
    "rain, louder than 110 dB",
    "loudest at 63 Hz",
    "quietest in January",
    "source level above 185 dB",
    "needs review",
    "heard as passenger",
    "vessels heard without AIS",
)
_DAY = {"after": START + timedelta(days=20), "before": START + timedelta(days=21)}
REQUESTS: dict[str, Request] = {
    "status": lambda archive: archive.status().sites,
    **{f'"{text}"': lambda archive, text=text: archive.search(text).hits for text in _SENTENCES},
    "reviewed": lambda archive: archive.search(where=Conditions(reviewed=True)).hits,
    "disagrees": lambda archive: archive.search(where=Conditions(disagrees=True)).hits,
    "like a clip": lambda archive: archive.search(like=1234).hits,
    "a condition that nothing meets": lambda archive: archive.search("tug over 50 knots").hits,
    "findings, all": lambda archive: (f := archive.findings()).without_ais + f.disagreements,
    "findings, 20": lambda archive: (f := archive.findings(top=20)).without_ais + f.disagreements,
    "overview of a day": lambda archive: archive.overview("Haro", **_DAY).passages,
    "overview of it all": lambda archive: archive.overview("Haro").passages,
    "the same, levels only": lambda archive: archive.overview("Haro", passages=False).columns,
    "100 passages": lambda archive: archive.passages(limit=100, offset=500),
}


def timed(call: Callable[[], Sized]) -> tuple[float, int]:
    began_s = time.perf_counter()
    count = len(call())
    return 1000 * (time.perf_counter() - began_s), count


def compare(folders: list[Path]) -> None:
    archives = [Archive(folder, database="") for folder in folders]
    for archive in archives:  # Loading the model and the vectors is start-up, measured elsewhere.
        archive.search("sea")
    print("request | listed | first ms | after a review | median ms | on 100,000: ms (ratio) ...")
    for name, request in REQUESTS.items():
        with Archive(folders[0], database="") as fresh:
            fresh._store.vectors = archives[0]._store.vectors
            fresh.ping()
            first_ms, count = timed(lambda: request(fresh))  # noqa: B023
        archives[0].undo_review(archives[0].review(77, "rain").review_id)
        rounds = [[timed(lambda: request(a))[0] for a in archives] for _ in range(1 + REPEATS)]  # noqa: B023
        large_ms, *small_ms = np.median(rounds[1:], axis=0)
        others = " | ".join(f"{ms:.0f} ({large_ms / ms:.1f})" for ms in small_ms)
        print(f"{name} | {count} | {first_ms:.0f} | {rounds[0][0]:.0f} | {large_ms:.0f} | {others}")
    reviews_ms = [timed(lambda: archives[0].review(n, "rain").labels)[0] for n in range(1, 6)]  # noqa: B023
    for review in archives[0].reviews()[:5]:
        archives[0].undo_review(review.review_id)
    print(f"Storing a review: {np.median(reviews_ms):.0f} ms")
    with TemporaryDirectory() as scratch:
        ms, count = timed(lambda: range(archives[0].export(Path(scratch, "a.csv"), passages=True)))
    print(f"Exporting all {count:,} passages: {ms:.0f} ms")
    _check_loudest(archives[0])


def _check_loudest(archive: Archive) -> None:
    (loudest,) = archive.search("loudest at Haro", top=1, clips=True).hits
    shown = {column.clip_id for column in archive.overview("Haro", passages=False).columns}
    print(f"The year's overview has its loudest clip: {loudest.clip_id in shown}")


def bytes_a_clip(folder: Path) -> float:
    files = [*folder.glob("archive.sqlite*"), *folder.glob("vectors/*")]
    return sum(path.stat().st_size for path in files) / SIZES[0][0]


def switch(folder: Path) -> None:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        copy = shutil.copytree(folder, Path(scratch, "archive"))
        with Archive(copy, database="") as archive:
            tuning = Tuning(steps=8, views=1, batch_size=8)
            name = archive.train_clapp(sample_folder() / "audio" / "deepship", tuning=tuning).model
        with Archive(copy, database="") as archive:
            ms, count = timed(lambda: range(archive.index(model=name).embedded_clips))
            print(f"Switching {count:,} clips to {name}: {ms / 1000:.0f} s", flush=True)
            print(f"With both models' vectors: {bytes_a_clip(copy):,.0f} bytes a clip")
            ms, _ = timed(lambda: range(archive.compact().vectors))
            print(f"After {ms / 1000:.0f} s of `compact`: {bytes_a_clip(copy):,.0f} bytes a clip")


def rebuild(folder: Path) -> None:
    with patch.object(refresh, "METHOD", "another"), Archive(folder, database="") as archive:
        ms, _ = timed(lambda: archive.status().sites)
        with archive._store.database.writing() as session:
            store_method(session, METHOD)
    print(f"Rebuilding the derived data: {ms / 1000:.0f} s", flush=True)


def main(*options: str) -> None:
    folders = [large_archive(*size) for size in SIZES]
    print(f"Size: {bytes_a_clip(folders[0]):,.0f} bytes a clip", flush=True)
    compare(folders)
    if "--switch" in options:
        switch(folders[0])
    if "--rebuild" in options:
        rebuild(folders[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
