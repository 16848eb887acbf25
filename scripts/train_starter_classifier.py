"""Train the starter classifier: python scripts/train_starter_classifier.py SAMPLES/audio FOLDER"""

import sys
from pathlib import Path

from hullsong.bcnn.training.starter import BACKBONE, train_starter
from hullsong.cli.progress import showing_progress
from hullsong.datasets.readers.layouts import read_listing
from hullsong.training.trunk_states import describe_trunk, embeddings_from

WORK = Path("build")


def main(samples: str, folder: str) -> None:
    if Path(folder).exists():
        raise SystemExit(f"{folder} exists, and archives may depend on it: choose a new name.")
    real = read_listing(Path(samples)).to_dataset().examples
    embeddings = embeddings_from(describe_trunk(BACKBONE), WORK)
    with showing_progress() as on_progress:
        train_starter(real, embeddings, WORK, on_progress).save(Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
