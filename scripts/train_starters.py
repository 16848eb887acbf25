"""Train both starter models: python scripts/train_starters.py SAMPLES SEARCH CLASSIFIER

The last two are new folders for the models. A run that was stopped goes on from where it was.
With HULLSONG_BACKBONE=clap-pruned, it trains the quick ones.
"""

import os
import sys
from pathlib import Path

from hullsong.clapp.adapter import read_factors, save_adapter
from hullsong.clapp.catalogue import MOSAIC, Catalogue
from hullsong.cli.progress import showing_progress
from hullsong.datasets.starter_samples import read_samples
from hullsong.training.starters import Starters

WORK = Path(os.environ.get("HULLSONG_BUILD", "build"))
BASE = Catalogue().find(os.environ.get("HULLSONG_BACKBONE", MOSAIC))


def main(samples: Path, search_folder: Path, classifier_folder: Path) -> None:
    for folder in (search_folder, classifier_folder):
        if folder.exists():
            raise SystemExit(f"{folder} exists, and archives may depend on it: choose a new name.")
    with showing_progress() as on_progress:
        starters = Starters(read_samples(samples.resolve()), WORK, on_progress, BASE)
        model, matching = starters.search_model(), starters.matching()
        classifier = starters.classifier().with_calibration(starters.calibration())
    assert model.card
    assert model.folder
    card = model.card.model_copy(update={"matching": matching})
    save_adapter(search_folder, card, read_factors(model.folder))
    classifier.save(classifier_folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
