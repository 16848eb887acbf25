"""Train the starter model: python scripts/train_starter.py SAMPLES/audio FOLDER"""

import sys
from pathlib import Path

from hullsong.clapp.adapter import save_adapter
from hullsong.clapp.card import Card
from hullsong.clapp.training.starter import BASE, SETTINGS, starter_towers, tune_starter
from hullsong.cli.progress import showing_progress
from hullsong.datasets.readers.layouts import read_listing
from hullsong.datasets.splits import learned_sources

WORK = Path("build")


def main(samples: str, folder: str) -> None:
    if Path(folder).exists():
        raise SystemExit(f"{folder} exists, and archives may depend on it: choose a new name.")
    real, towers = read_listing(Path(samples)).to_dataset().examples, starter_towers(WORK)
    with showing_progress() as on_progress:
        tuned = tune_starter(towers, real, WORK, on_progress)
    card = Card(
        backbone=BASE.backbone,
        backbone_identity=towers.backbone.identity,
        base=BASE.name,
        data="synthesised scenes, SanctSound and DeepShip",
        simulated=True,
        clips=tuned.clips,
        settings=SETTINGS.model_dump(),
        steps_kept=tuned.steps_kept,
        learned_from=sorted(learned_sources(real)),
    )
    save_adapter(Path(folder), card, tuned.factors)


if __name__ == "__main__":
    main(*sys.argv[1:])
