"""The starter model's recipe: synthesised scenes of many sounds, with a few real recordings."""

from collections.abc import Sequence
from pathlib import Path

from hullsong.clapp.catalogue import Model
from hullsong.clapp.settings import Tuning
from hullsong.clapp.training.loop import Tuned, tune
from hullsong.clapp.training.split_towers import SplitTowers
from hullsong.datasets.examples import Example
from hullsong.datasets.simulator.scenes.mixing import SOURCES, scene_examples
from hullsong.learning.checkpoint import Checkpoints
from hullsong.progress import OnProgress

BASE = Model("clap-mosaic", "clap-mosaic")
SETTINGS = Tuning(
    caption_fields=["type"], steps=600, batch_size=64, learning_rate=2e-3, rank=32, views=8
)
_SCENES_A_SOURCE, _VALIDATION_SCENES_A_SOURCE = 100, 12
# These labels name no particular sound.
_UNTEACHABLE = {"mixed", "other"}


def starter_towers(work: Path, settings: Tuning = SETTINGS) -> SplitTowers:
    return SplitTowers(BASE.load(), settings.audio_blocks, settings.text_blocks, work / "features")


def tune_starter(
    towers: SplitTowers,
    real: Sequence[Example],
    work: Path,
    on_progress: OnProgress,
    without: frozenset[str] = frozenset(),
    settings: Tuning = SETTINGS,
) -> Tuned:
    """Real recordings are too few to spare any, so only scenes decide when to stop.

    Kinds in `without` are left out of the scenes and the recordings alike.
    """
    scenes, held = scene_examples(_SCENES_A_SOURCE), _VALIDATION_SCENES_A_SOURCE * len(SOURCES)
    train, validation = (
        [example for example in side if example.labels.isdisjoint(_UNTEACHABLE | without)]
        for side in ([*scenes[held:], *real], scenes[:held])
    )
    return tune(
        towers,
        train,
        validation,
        settings,
        Checkpoints(work / "checkpoints"),
        on_progress=on_progress,
    )
