"""The starter classifier's recipe: synthesised scenes and a few real recordings.

With so few real vessels, the network alone is sure of itself and wrong at a new site. So "vessel or
not" is a blend of it and two linear probes on the embedding.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from hullsong.bcnn.classes import in_vessel_classes, targets_of
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.networks import LinesNetwork
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.settings import Training
from hullsong.bcnn.training.calibration import calibrate
from hullsong.bcnn.training.inputs import Embeddings, Inputs
from hullsong.bcnn.training.loop import Trainer
from hullsong.bcnn.training.study import card_for
from hullsong.datasets.examples import Example, Subject
from hullsong.datasets.simulator.scenes.mixing import HARBOUR_SOURCES, SOURCES, scene_examples
from hullsong.learning.balance import balanced_weights
from hullsong.learning.checkpoint import Checkpoints
from hullsong.learning.intervals import main_groups
from hullsong.progress import OnProgress
from hullsong.taxonomy.sounds import VESSEL
from hullsong.taxonomy.vessels import CLASSES, NO_SHIP, OTHER_VESSEL, SHIP_CLASSES

BACKBONE = "clap-mosaic"
SETTINGS = Training(head="nested", classes="vessels", steps=400)
OUTPUTS = Outputs(head="nested", classes=list(CLASSES), vessel_classes=list(SHIP_CLASSES))
_VIEWS = 8
_SCENES_A_SOURCE, _VALIDATION_SCENES_A_SOURCE = 100, 12
_VESSEL_SCENES = 400
_FOLDS = 2


@dataclass(frozen=True)
class _Members:
    """The members of the blend are the network and two probes.

    `probes` is (2, embedding size + 1): each one's weights for "no ship", then its bias.
    """

    network: LinesNetwork
    steps_kept: int
    probes: Tensor

    def member_logits(self, trainer: Trainer, examples: Sequence[Example]) -> Tensor:
        """Return the three members' logits of "no ship", (clips, 3)."""
        states = torch.stack([trainer.inputs.get(example, 0)[1] for example in examples]).float()
        own = trainer.logits(self.network, examples)[..., -1].mean(dim=1, keepdim=True)
        return torch.cat([own, states @ self.probes[:, :-1].T + self.probes[:, -1]], dim=1)

    def blend(self, shares: Tensor) -> None:
        line = shares[1:] @ self.probes
        self.network.blend_last_output(float(shares[0]), line[:-1], float(line[-1]))


def train_starter(
    real: Sequence[Example], embeddings: Embeddings, work: Path, on_progress: OnProgress
) -> Classifier:
    """Scenes decide when to stop, but are too easy to blend or calibrate on.

    Both are fitted on the real recordings, each scored by members trained without its site.
    Vessels and the rest count equally there, since their shares among the samples are an accident.
    """
    inputs = Inputs(SETTINGS, embeddings, work / "features")
    trainer = Trainer(
        SETTINGS, OUTPUTS, inputs, Checkpoints(work / "checkpoints"), on_progress, _VIEWS
    )
    real, (scenes, validation) = in_vessel_classes(real), _scenes()

    def train_members(recordings: Sequence[Example]) -> _Members:
        network, steps_kept = trainer.train([*scenes, *recordings], validation)
        assert isinstance(network, LinesNetwork)
        probes = [_probe(inputs, side) for side in ([*scenes, *recordings], recordings)]
        return _Members(network, steps_kept, torch.stack(probes))

    sites = sorted({example.site or "" for example in real})
    folds = [
        (
            train_members([example for example in real if example.site not in left]),
            [example for example in real if example.site in left and example.is_sure],
        )
        for left in (sites[first::_FOLDS] for first in range(_FOLDS))
    ]
    held = [example for _, unseen in folds for example in unseen]
    is_no_ship = np.array([not example.has_vessel for example in held])
    member_logits = torch.cat([members.member_logits(trainer, unseen) for members, unseen in folds])
    blender = LogisticRegression(C=0.1, class_weight="balanced").fit(
        member_logits.numpy(), is_no_ship
    )
    final = train_members(real)
    for members in (final, *(members for members, _ in folds)):
        members.blend(torch.tensor(blender.coef_[0]).float().clamp(min=0))
    calibration = calibrate(
        torch.cat([trainer.logits(members.network, unseen) for members, unseen in folds]),
        torch.from_numpy(targets_of(held, OUTPUTS)),
        main_groups(held),
        OUTPUTS,
        weights=torch.tensor(0.5 / np.where(is_no_ship, is_no_ship.mean(), 1 - is_no_ship.mean())),
    )
    data = "synthesised scenes, SanctSound and DeepShip"
    card = card_for(data, trainer, [*scenes, *validation, *real], final.steps_kept, calibration)
    return Classifier(card, final.network.state_dict())


def _probe(inputs: Inputs, examples: Sequence[Example]) -> Tensor:
    views = [(e, view) for e in examples for view in range(1 if e.is_scene else _VIEWS)]
    states = np.stack([inputs.get(*view)[1].float().numpy() for view in views])
    sides = [(e, Subject(OTHER_VESSEL if e.has_vessel else NO_SHIP, "")) for e, _ in views]
    mean, deviation = states.mean(axis=0), states.std(axis=0) + 1e-6
    probe = LogisticRegression(C=0.01, max_iter=1000).fit(
        (states - mean) / deviation,
        [side.label == NO_SHIP for _, side in sides],
        sample_weight=balanced_weights(sides) * len(examples),
    )
    weights = probe.coef_[0] / deviation
    return torch.tensor([*weights, probe.intercept_[0] - weights @ mean]).float()


def _scenes() -> tuple[list[Example], list[Example]]:
    """Return the scenes for training, and those for validation."""
    sources = SOURCES | HARBOUR_SOURCES
    vessel_scenes = scene_examples(_VESSEL_SCENES, [VESSEL])[_SCENES_A_SOURCE:]
    scenes = in_vessel_classes([*scene_examples(_SCENES_A_SOURCE, sources), *vessel_scenes])
    # These scenes mix two of the classes.
    scenes = [
        replace(scene, subjects=(replace(subject, label=OTHER_VESSEL),))
        if (subject := scene.subjects[0]).name == "large ship"
        else scene
        for scene in scenes
    ]
    count = _VALIDATION_SCENES_A_SOURCE * len(sources)
    return scenes[count:], scenes[:count]
