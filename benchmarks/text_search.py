"""Text search over the real samples, through `index` and `search` as a user runs them.

Usage: python -m benchmarks.text_search [MODEL]

The starter has learned from these recordings, so its honest figure is in benchmarks.starter.
"""

import csv
import sys
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.nine_kinds import QUERIES, sample_audio
from hullsong import Archive


def main(model: str = "clap") -> None:
    folder = sample_audio()
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["label_basis"] != "inferred"]
    with TemporaryDirectory() as scratch, Archive(scratch) as archive:
        report = archive.index(folder, model=model)
        print(f"{report.recordings} recordings indexed with {model}; {len(rows)} have sure labels")

        def precision(query: str, kind: str) -> float:
            hits = archive.search(query, top=report.clips, clips=True, by_sound=True).hits
            best = {hit.path: hit.score for hit in reversed(hits)}
            scores = [best[str(folder / row["path"])] for row in rows]
            return average_precision_score([row["kind"] == kind for row in rows], scores)

        figures = {
            kind: (precision(kind, kind), np.mean([precision(query, kind) for query in queries]))
            for kind, queries in QUERIES.items()
        }
    print(f"{'average precision':20} by name  reworded")
    for kind, pair in (figures | {"mean": np.mean(list(figures.values()), axis=0)}).items():
        print(f"{kind:20} {pair[0]:7.2f} {pair[1]:9.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
