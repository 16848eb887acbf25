"""The starter classifier's recipe: synthesised scenes and a few real recordings.

With so few real vessels, the network alone is sure of itself and wrong at a new site. So "vessel or
not" is a blend of it and a linear probe on the embedding.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from torch import Tensor

from hullsong.audio.sound import Samples
from hullsong.bcnn.card import Calibration, Trunk
from hullsong.bcnn.classes import in_vessel_classes, targets_of
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.distance import PROTOTYPES, DistanceNoise, standardised
from hullsong.bcnn.networks import LinesNetwork
from hullsong.bcnn.outputs import Outputs
from hullsong.bcnn.prediction import claimed
from hullsong.bcnn.settings import Training
from hullsong.bcnn.torch_sampler import weights_of
from hullsong.bcnn.training.calibration import calibrate
from hullsong.bcnn.training.groups import train_groups
from hullsong.bcnn.training.inputs import Embeddings, Inputs
from hullsong.bcnn.training.loop import Trainer
from hullsong.bcnn.training.study import card_for
from hullsong.bcnn.uncertainty import predictive_entropy
from hullsong.datasets.examples import Example
from hullsong.learning.checkpoint import Checkpoints
from hullsong.learning.intervals import main_groups
from hullsong.progress import OnProgress
from hullsong.taxonomy.groups import GROUPS
from hullsong.taxonomy.vessels import CLASSES, OTHER_VESSEL, SHIP_CLASSES

SETTINGS = Training(head="nested", classes="vessels", variant="flipout", sampled="all", steps=400)
OUTPUTS = Outputs(head="nested", classes=list(CLASSES), vessel_classes=list(SHIP_CLASSES))
DATA = "synthesised scenes, and real recordings from public collections"
_UNCALIBRATED = Calibration(scales=[1] * 5, shifts=[0] * 5, type_from=None, review_above=1)
_VALIDATION_SCENES = 256
_NETWORK_SHARE, _PROBE_C = 0.2, 0.0003
_REVIEWED_SHARE = 0.17
_REAL_WEIGHT = 4


def train_starter(
    clips: Sequence[Example],
    states: Tensor,
    lines: Tensor,
    trunk: Trunk,
    work: Path,
    on_progress: OnProgress,
) -> Classifier:
    """Return the classifier before calibration. `states` and `lines` have a row for each clip."""
    rows = {clip.key: at for at, clip in enumerate(clips)}
    embeddings = Embeddings(trunk, lambda clip, _: states[rows[clip.key]])
    inputs = Inputs(lambda clip, _: lines[rows[clip.key]], embeddings)
    trainer = Trainer(SETTINGS, OUTPUTS, inputs, Checkpoints(work / "checkpoints"), on_progress)
    labelled = [_untyped_if_mixed(clip) for clip in in_vessel_classes(clips)]
    validation = [clip for clip in labelled if clip.simulated][::7][:_VALIDATION_SCENES]
    held = {clip.key for clip in validation}
    network, steps_kept = trainer.train([c for c in labelled if c.key not in held], validation)
    assert isinstance(network, LinesNetwork)
    weights, bias = _no_ship_probe(clips, states)
    share = 1 - _NETWORK_SHARE
    network.blend_last_output(_NETWORK_SHARE, share * weights, share * bias)
    card = card_for(DATA, trainer, labelled, steps_kept, _UNCALIBRATED)
    noise, groups = _distance(clips, states.numpy()), weights_of(train_groups(clips, states))
    return (
        Classifier(card, weights_of(network)).with_distance(noise).with_groups(list(GROUPS), groups)
    )


def calibration_from(logits: Tensor, clips: Sequence[Example]) -> Calibration:
    """`logits` is (clips, samples, classes), each from a model that never heard the clip's site.

    Scenes are too easy to calibrate on, so the clips are real. Vessels and the rest count equally,
    since their shares among the samples are an accident.
    """
    clips = in_vessel_classes(clips)
    is_vessel = np.array([clip.has_vessel for clip in clips])
    weights = torch.tensor(0.5 / np.where(is_vessel, is_vessel.mean(), 1 - is_vessel.mean()))
    targets = torch.from_numpy(targets_of(clips, OUTPUTS))
    fitted = calibrate(logits, targets, main_groups(clips), OUTPUTS, weights)
    adjusted = logits * torch.tensor(fitted.scales) + torch.tensor(fitted.shifts)
    samples = OUTPUTS.probabilities(adjusted.numpy())
    uncertainty = predictive_entropy(*claimed(OUTPUTS, None, samples)).total
    return fitted.model_copy(
        update={
            # Every typed vessel comes from one site, so no fold can show that a type is right.
            "type_from": None,
            # A handful of mistakes cannot place a threshold, so a fixed share is marked.
            "review_above": float(np.quantile(uncertainty, 1 - _REVIEWED_SHARE)),
            "trained_with": ["short", "low sample rate"],
        }
    )


def _untyped_if_mixed(clip: Example) -> Example:
    """The scenes of a large ship mix two of the classes."""
    subjects = (
        replace(each, label=OTHER_VESSEL) if each.name == "large ship" else each
        for each in clip.subjects
    )
    return replace(clip, subjects=tuple(subjects))


def _distance(clips: Sequence[Example], states: Samples) -> DistanceNoise:
    mean, deviation = states.mean(axis=0), states.std(axis=0, ddof=1)
    clusters = KMeans(PROTOTYPES, init="random", n_init=1, max_iter=10, random_state=0)
    weights = [1 if clip.simulated else _REAL_WEIGHT for clip in clips]
    clusters.fit(standardised(states, mean, deviation), sample_weight=weights)
    prototypes = normalize(clusters.cluster_centers_).astype(np.float16)
    noise = DistanceNoise(mean, deviation, prototypes, np.ones((), np.float32))
    return replace(noise, usual_distance=np.array(np.median(noise.distance(states))))


def _no_ship_probe(clips: Sequence[Example], states: Tensor) -> tuple[Tensor, float]:
    mean, deviation = states.mean(dim=0), states.std(dim=0) + 1e-6
    probe = LogisticRegression(C=_PROBE_C, class_weight="balanced", max_iter=1000)
    probe.fit(((states - mean) / deviation).numpy(), [not clip.has_vessel for clip in clips])
    weights = torch.tensor(probe.coef_[0]).float() / deviation
    return weights, float(probe.intercept_[0] - weights @ mean)
