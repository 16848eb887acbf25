"""Turn a clip's sampled probabilities into labels and uncertainties."""

import numpy as np
from pydantic import BaseModel

from hullsong.bcnn.card import Calibration
from hullsong.bcnn.outputs import Decisions, Outputs, Probabilities
from hullsong.bcnn.quality import Flag

TYPE_UNCERTAIN = "vessel, type uncertain"
UNCERTAIN = "uncertain"


class Prediction(BaseModel):
    """`uncertainty` is the predictive entropy, from 0 to 1, and `variance` the total variance.

    Each is the sum of the data's part and the model's.
    """

    labels: list[str]
    probabilities: dict[str, float]
    vessel_probability: float | None
    uncertainty: float
    data_uncertainty: float
    model_uncertainty: float
    variance: float
    data_variance: float
    model_variance: float
    needs_review: bool
    flags: list[Flag]


def is_type_withheld(outputs: Outputs, type_from: float | None, p: Probabilities) -> Decisions:
    """Say where a vessel is detected but its type is too uncertain to name. `p` ends in classes."""
    has_vessel = (outputs.decide(p) & outputs.is_vessel).any(axis=-1)
    return np.logical_and(has_vessel, type_from is None or outputs.type_confidence(p) < type_from)


def claimed(
    outputs: Outputs, type_from: float | None, samples: Probabilities
) -> tuple[Probabilities, bool]:
    """Return the probabilities that uncertainty is computed from, and whether they are a softmax.

    A classifier that never names a type claims only that there is a vessel or not. Its uncertainty
    about type is the same for every vessel, and would hide which clips it may have wrong.
    """
    is_softmax, others = outputs.head == "multi-class", samples[..., ~outputs.is_vessel]
    if type_from is not None or (vessel := outputs.vessel_probability(samples)) is None:
        return samples, is_softmax
    if others.shape[-1] == 1:
        return vessel[..., None], False
    return np.concatenate([vessel[..., None], others], axis=-1), is_softmax


def interpret(
    samples: Probabilities, flags: list[Flag], outputs: Outputs, calibration: Calibration
) -> Prediction:
    """`samples` is (samples, classes), and calibrated."""
    from hullsong.bcnn.uncertainty import predictive_entropy, total_variance  # Brings in SciPy.

    if flags:
        trust = 0 if "silent" in flags else 0.4
        samples = trust * samples + (1 - trust) * _uninformed_prior(outputs)
    p = samples.mean(axis=0)
    about, is_softmax = claimed(outputs, calibration.type_from, samples)
    entropy, variance = predictive_entropy(about, is_softmax), total_variance(about)
    figures = {
        f"{part}{name}": _rounded(value)
        for name, split in (("uncertainty", entropy), ("variance", variance))
        for part, value in (("", split.total), ("data_", split.data), ("model_", split.model))
    }
    vessel = outputs.vessel_probability(p)
    return Prediction(
        labels=[UNCERTAIN] if flags else _labels(p, outputs, calibration),
        probabilities=dict(zip(outputs.classes, map(_rounded, p), strict=True)),
        vessel_probability=None if vessel is None else _rounded(vessel),
        needs_review=bool(flags or entropy.total > calibration.review_above),
        flags=flags,
        **figures,
    )


def _labels(p: Probabilities, outputs: Outputs, calibration: Calibration) -> list[str]:
    """Return the decided labels, with the likeliest first."""
    decided = outputs.decide(p)
    labels = [outputs.classes[at] for at in np.argsort(-p, kind="stable") if decided[at]]
    if is_type_withheld(outputs, calibration.type_from, p):
        labels = [TYPE_UNCERTAIN if each in outputs.vessel_classes else each for each in labels]
    return list(dict.fromkeys(labels))


def _uninformed_prior(outputs: Outputs) -> Probabilities:
    """Give a vessel even odds, and share them among its classes."""
    is_vessel = outputs.is_vessel
    if outputs.vessel_probability(is_vessel * 1.0) is None:
        return np.full(len(is_vessel), 1 / len(is_vessel))
    return 0.5 / np.where(is_vessel, is_vessel.sum(), (~is_vessel).sum())


def _rounded(value: Probabilities) -> float:
    return round(float(value), 4)
