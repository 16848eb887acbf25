"""Fit the probabilities and the two thresholds, on clips that the network did not learn from."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hullsong.bcnn.card import Calibration
from hullsong.bcnn.likelihood import negative_log_likelihood
from hullsong.bcnn.outputs import Decisions, Outputs, Probabilities
from hullsong.bcnn.prediction import claimed
from hullsong.bcnn.uncertainty import predictive_entropy

# Types are named down to the confidence at which this share is still right, over enough vessels.
_TYPE_ACCURACY, _TYPE_VESSELS = 0.9, 5
# This threshold serves where there is no mistake to fit on. It is the entropy of about 24 to 1.
_UNSURE_WITHOUT_MISTAKES = 0.25


def calibrate(
    logits: Tensor,
    targets: Tensor,
    groups: Sequence[str],
    outputs: Outputs,
    weights: Tensor | float = 1,
) -> Calibration:
    """Fit on logits (clips, samples, classes), targets (clips, classes) and clips' vessels."""
    scales, shifts = _fit_logits(logits, targets, outputs, weights)
    samples = outputs.probabilities((logits * scales + shifts).numpy())
    type_from = _fit_type_threshold(samples.mean(axis=1), targets.numpy(), groups, outputs)
    return Calibration(
        scales=scales.tolist(),
        shifts=shifts.tolist(),
        type_from=type_from,
        review_above=review_threshold(
            predictive_entropy(*claimed(outputs, type_from, samples)).total,
            is_wrong(samples.mean(axis=1), targets.numpy(), outputs, type_from),
        ),
    )


def _fit_logits(
    logits: Tensor, targets: Tensor, outputs: Outputs, weights: Tensor | float
) -> tuple[Tensor, Tensor]:
    """Fit one scale and shift for the vessel classes, and one for the rest.

    A network that detects vessels well may still be guessing their types. A weak prior keeps a few
    clips, all of them right, from making it certain.
    """
    group = torch.from_numpy(outputs.is_vessel).long()
    log_scale, shift = fitted = [torch.zeros(2, requires_grad=True) for _ in range(2)]
    optimiser = torch.optim.LBFGS(fitted, max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        adjusted = logits * log_scale.exp()[group] + shift[group]
        of_mean = -(-negative_log_likelihood(adjusted, targets, outputs.head)).logsumexp(dim=1)
        prior = (log_scale.square() + 4 * log_scale.relu().square() + shift.square()).sum() / 2
        (total := ((weights * of_mean).sum() + prior) / max(1, len(logits))).backward()
        return total

    optimiser.step(loss)
    return log_scale.detach().exp()[group], shift.detach()[group]


def _fit_type_threshold(
    p: Probabilities, targets: Probabilities, groups: Sequence[str], outputs: Outputs
) -> float | None:
    if len(outputs.vessel_classes) < 2 and not outputs.has_no_ship:
        return 0.0
    named = outputs.decide(p) & outputs.is_vessel
    rows = np.flatnonzero(named.any(axis=1) & ~np.isnan(targets).any(axis=1))
    confidence = outputs.type_confidence(p)
    rows = rows[np.argsort(-confidence[rows], kind="stable")]
    accuracy = np.cumsum(~names_wrongly(named, targets)[rows]) / np.arange(1, len(rows) + 1)
    firsts = np.sort(np.unique(np.array(groups)[rows], return_index=True)[1])
    vessels = np.searchsorted(firsts, np.arange(len(rows)), side="right")
    safe = np.flatnonzero((accuracy >= _TYPE_ACCURACY) & (vessels >= _TYPE_VESSELS))
    if not len(safe):
        return None
    lowest = float(confidence[rows[safe[-1]]])
    # Where every clip was easy, none shows where the limit lies, and the calibration is trusted.
    return min(lowest, _TYPE_ACCURACY) if safe[-1] == len(rows) - 1 else lowest


def names_wrongly(named: Decisions, targets: Probabilities) -> Decisions:
    """Say whether any class that is named is surely absent."""
    return (named & (targets == 0)).any(axis=-1)


def is_wrong(
    p: Probabilities, targets: Probabilities, outputs: Outputs, type_from: float | None
) -> Decisions:
    """Say which clips have a claim that the targets contradict. A withheld type is no claim."""
    differs = (outputs.decide(p) != (targets == 1)) & ~np.isnan(targets)
    is_vague = type_from is None and not outputs.is_vessel.all()
    return (differs & ~outputs.is_vessel if is_vague else differs).any(axis=-1)


def review_threshold(uncertainty: Probabilities, is_mistake: Decisions) -> float:
    """Return the uncertainty that best separates mistakes from right answers, by Youden's J."""
    if is_mistake.all():
        return 0.0
    if not is_mistake.any():
        return max(float(uncertainty.max()), _UNSURE_WITHOUT_MISTAKES)
    cuts = np.unique(uncertainty)
    wrong_below, right_below = (
        np.searchsorted(np.sort(uncertainty[side]), cuts, side="right") / side.sum()
        for side in (is_mistake, ~is_mistake)
    )
    return float(cuts[np.argmax(right_below - wrong_below)])
