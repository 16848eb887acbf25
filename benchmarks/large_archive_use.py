"""A million clips in use: a search in a new process, and 16 clients while indexing runs.

Usage: python -m benchmarks.large_archive_use [start] [clients] [add]

The default is the first two. `add` times indexing an hour into the million, and into none. What is
indexed is removed again, so the archive can be reused.
"""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchmarks.large_archive import large_archive
from benchmarks.measuring import COMMAND, measure
from benchmarks.noise_files import write_noise
from benchmarks.real_sounds import WORK
from benchmarks.search_speed import searches_by_sound
from hullsong import Archive, HullsongError
from tests.serving import client, serving

CLIPS, CLIENTS, REPEATS = 1_000_000, 16, 3
_SITE = ("--site", "Haro", "--at", "48.5,-123.2")


def cold_search(folder: Path) -> None:
    """The first run may have to convert the text tower, or build the index, so it is apart."""
    print("The first search: {:.1f} s".format(measure("search", "sea", "--archive", folder)[0]))
    for text in ("humpback song", "rain with a tanker in March", "tanker faster than 12 knots"):
        runs = [measure("search", text, "--archive", folder) for _ in range(REPEATS)]
        print("A new process for {!r}: {:.2f} s, {:.2f} GB".format(text, *np.median(runs, axis=0)))


def add_an_hour(folder: Path, scratch: Path) -> None:
    pairs_s = []
    for number in range(REPEATS):
        audio = write_noise(scratch / f"hour{number}", 1, 60)
        archives = scratch / f"empty{number}", folder
        pairs_s.append([measure("index", audio, *_SITE, "--archive", each)[0] for each in archives])
    empty_s, full_s = np.median(pairs_s, axis=0)
    print(f"An hour: {empty_s:.1f} s to none, {full_s:.1f} s to all: {full_s / empty_s - 1:+.0%}")


def many_clients(folder: Path, scratch: Path, by_source_level: bool) -> None:
    """Each asks again as soon as it has an answer, until the indexer has finished.

    A search by source level first measures what was just indexed, so only some rounds have those.
    """
    texts = [each.get("text") for kind in searches_by_sound().values() for each in kind]
    texts = [text for text in texts if text and (by_source_level or "source level" not in text)]
    audio = write_noise(scratch / "meanwhile", 40, 2)

    def ask(url: str, indexer: subprocess.Popen, seed: int) -> list[tuple[float, bool]]:
        random, answers = np.random.default_rng(seed), []
        with client(url) as api:
            while indexer.poll() is None:
                began_s = time.perf_counter()
                response = api.get("/search", params={"q": random.choice(texts)})
                answers.append((1000 * (time.perf_counter() - began_s), response.is_success))
        return answers

    began_s = time.perf_counter()
    with (
        serving(folder, afresh=True) as url,
        client(url) as api,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        api.get("/search", params={"q": "sea"}).raise_for_status()
        print(f"The server's start-up, to its first answer: {time.perf_counter() - began_s:.1f} s")
        before, began_s = api.get("/status").json()["clips"], time.perf_counter()
        command = [COMMAND, "index", audio, *_SITE, "--archive", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as indexer:
            asked = [pool.submit(ask, url, indexer, seed) for seed in range(CLIENTS)]
            times_ms, is_good = np.array([pair for each in asked for pair in each.result()]).T
        seconds, added = time.perf_counter() - began_s, api.get("/status").json()["clips"] - before
    if indexer.returncode:
        raise SystemExit("The indexer failed.")
    print(
        f"{CLIENTS} clients, {'with' if by_source_level else 'without'} source levels: "
        f"{len(times_ms)} searches in {seconds:.0f} s, {(is_good == 0).sum()} "
        f"errors, median {np.median(times_ms):.0f} ms, 95th percentile "
        f"{np.percentile(times_ms, 95):.0f} ms, slowest {times_ms.max():.0f} ms; "
        f"{added} clips indexed meanwhile"
    )


def _forget(folder: Path, scratch: Path) -> None:
    with Archive(folder) as archive, suppress(HullsongError):  # It may have none of them.
        archive.remove(scratch)
    shutil.rmtree(scratch, ignore_errors=True)


def main(*parts: str) -> None:
    folder, scratch = large_archive(CLIPS), (WORK / "added-to-the-million").absolute()
    parts = parts or ("start", "clients")
    for part in ("archive.sqlite", "vectors/*"):
        print(f"{part}: {sum(path.stat().st_size for path in folder.glob(part)) / 1e9:.2f} GB")
    _forget(folder, scratch)  # An earlier run may have been killed.
    try:
        if "start" in parts:
            cold_search(folder)
        if "clients" in parts:
            for by_source_level in (False, True):
                many_clients(folder, scratch, by_source_level)
                _forget(folder, scratch)
        if "add" in parts:
            add_an_hour(folder, scratch)
    finally:
        _forget(folder, scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
