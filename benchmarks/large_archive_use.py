"""A million clips in use: a cold search, adding an hour, and 16 clients while indexing runs."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.large_archive import large_archive
from benchmarks.measuring import COMMAND, measure
from benchmarks.noise_files import write_noise
from benchmarks.search_speed import SOUNDS, conditions
from hullsong import Archive
from tests.serving import client, serving

CLIPS, CLIENTS, REPEATS = 1_000_000, 16, 3
_SITE = ("--site", "Haro", "--at", "48.5,-123.2")


def cold_search(folder: Path) -> None:
    for text in ("humpback song", "tanker faster than 12 knots"):
        runs = [measure("search", text, "--archive", folder) for _ in range(REPEATS)]
        print("A new process for {!r}: {:.1f} s, {:.2f} GB".format(text, *np.median(runs, axis=0)))


def add_an_hour(folder: Path, scratch: Path) -> None:
    pairs_s = []
    for number in range(REPEATS):
        audio = write_noise(scratch / f"hour{number}", 1, 60)
        archives = scratch / f"empty{number}", folder
        pairs_s.append([measure("index", audio, *_SITE, "--archive", each)[0] for each in archives])
    empty_s, full_s = np.median(pairs_s, axis=0)
    print(f"An hour: {empty_s:.1f} s to none, {full_s:.1f} s to all: {full_s / empty_s - 1:+.0%}")


def many_clients(folder: Path, scratch: Path) -> None:
    """Each asks again as soon as it has an answer, until the indexer has finished."""
    texts = [sound + words for words, _ in conditions(CLIPS).values() for sound in SOUNDS]
    audio = write_noise(scratch / "meanwhile", 12, 5)

    def ask(url: str, indexer: subprocess.Popen, seed: int) -> list[tuple[float, bool]]:
        random, answers = np.random.default_rng(seed), []
        with client(url) as api:
            while indexer.poll() is None:
                began_s = time.perf_counter()
                response = api.get("/search", params={"q": random.choice(texts)})
                is_good = response.is_success and bool(response.json()["hits"])
                answers.append((1000 * (time.perf_counter() - began_s), is_good))
        return answers

    with serving(folder) as url, client(url) as api, ThreadPoolExecutor(CLIENTS) as pool:
        api.get("/search", params={"q": "sea"}).raise_for_status()
        before, began_s = api.get("/status").json()["clips"], time.perf_counter()
        command = [COMMAND, "index", audio, *_SITE, "--archive", folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as indexer:
            asked = [pool.submit(ask, url, indexer, seed) for seed in range(CLIENTS)]
            times_ms, is_good = np.array([pair for each in asked for pair in each.result()]).T
        seconds, added = time.perf_counter() - began_s, api.get("/status").json()["clips"] - before
    print(
        f"{CLIENTS} clients: {len(times_ms)} searches in {seconds:.0f} s, {(is_good == 0).sum()} "
        f"errors, median {np.median(times_ms):.0f} ms, 95th percentile "
        f"{np.percentile(times_ms, 95):.0f} ms; {added} clips indexed meanwhile"
    )


def main() -> None:
    folder = large_archive(CLIPS)
    for part in ("archive.sqlite", "vectors/*"):
        print(f"{part}: {sum(path.stat().st_size for path in folder.glob(part)) / 1e9:.2f} GB")
    cold_search(folder)
    with TemporaryDirectory() as scratch:
        try:
            add_an_hour(folder, Path(scratch))
            many_clients(folder, Path(scratch))
        finally:
            with Archive(folder) as archive:
                archive.remove(scratch)


if __name__ == "__main__":
    main()
