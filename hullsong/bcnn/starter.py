"""The starter classifier's recipe: synthesised scenes and a few real recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from hullsong.ais.vessels import CLASSES, OTHER_VESSEL
from hullsong.bcnn.classes import in_vessel_classes
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.inputs import Embeddings, Inputs
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.settings import Training
from hullsong.bcnn.study import calibrate_on, card_for
from hullsong.bcnn.training import Trainer
from hullsong.datasets.examples import Example
from hullsong.datasets.simulator.scenes.mixing import HARBOUR_SOURCES, SOURCES, scene_examples
from hullsong.progress import OnProgress

BACKBONE = "clap-mosaic"
SETTINGS = Training(classes="vessels", steps=400)
OUTPUTS = Outputs(head="nested", classes=list(CLASSES), vessel_classes=list(CLASSES[:-1]))
_VIEWS = 8
_SCENES_A_SOURCE, _VALIDATION_SCENES_A_SOURCE = 100, 12
_FOLDS = 2


def train_starter(
    real: Sequence[Example], embeddings: Embeddings, work: Path, on_progress: OnProgress
) -> Classifier:
    """Scenes decide when to stop, but are too easy to calibrate on.

    That is done on the real recordings, each as heard by a network trained without its site.
    """
    inputs = Inputs(SETTINGS, embeddings, work / "features")
    trainer = Trainer(SETTINGS, OUTPUTS, inputs, work / "checkpoints", on_progress, _VIEWS)
    real, (scenes, validation) = in_vessel_classes(real), starter_scenes()
    sites = sorted({example.site or "" for example in real})
    held: list[Example] = []
    logits = []
    for fold in (sites[first::_FOLDS] for first in range(_FOLDS)):
        network, _ = trainer.train([*scenes, *(e for e in real if e.site not in fold)], validation)
        unheard = [example for example in real if example.site in fold and example.is_sure]
        held += unheard
        logits.append(trainer.logits(network, unheard))
    network, steps_kept = trainer.train([*scenes, *real], validation)
    calibration = calibrate_on(torch.cat(logits), held, OUTPUTS)
    data = "synthesised scenes, SanctSound and DeepShip"
    card = card_for(data, trainer, [*scenes, *validation, *real], steps_kept, calibration)
    return Classifier(card, network.state_dict())


def starter_scenes() -> tuple[list[Example], list[Example]]:
    """For training and for validation."""
    sources = SOURCES | HARBOUR_SOURCES
    scenes = in_vessel_classes(scene_examples(_SCENES_A_SOURCE, sources))
    # These scenes mix two of the classes.
    scenes = [
        replace(scene, subjects=(replace(subject, label=OTHER_VESSEL),))
        if (subject := scene.subjects[0]).name == "large ship"
        else scene
        for scene in scenes
    ]
    count = _VALIDATION_SCENES_A_SOURCE * len(sources)
    return scenes[count:], scenes[:count]
