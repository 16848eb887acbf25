"""The paper's metrics, and those of calibration. Arrays are (clips, classes).

They are plain NumPy because intervals need each of them hundreds of times.
"""

import numpy as np

from hullsong.bcnn.outputs import Decisions, Probabilities

CALIBRATION_BINS = 10


def label_metrics(decided: Decisions, truth: Decisions, is_softmax: bool) -> dict[str, float]:
    """Compute the paper's equations 11 to 14. A ratio of 0 to 0 counts as 0."""
    is_exact, hits = (decided == truth).all(axis=1), decided & truth
    by_class = _ratios(hits.sum(axis=0), decided.sum(axis=0), truth.sum(axis=0))
    precision, recall, _ = _ratios(*(each.sum(axis=1) for each in (hits, decided, truth))).mean(1)
    averages = {
        "weighted": by_class @ truth.sum(axis=0) / max(1, truth.sum()),
        "macro": by_class.mean(axis=1),
        "micro": _ratios(hits.sum(), decided.sum(), truth.sum()),
        # The paper's F1 is that of the two means, and not the mean of each clip's.
        "instance": [precision, recall, 2 * precision * recall / max(precision + recall, 1e-12)],
    }
    return {
        f"{average} {name}": float(value)
        for average, values in averages.items()
        for name, value in zip(("precision", "recall", "F1"), values, strict=True)
    } | {
        "subset accuracy": float(is_exact.mean()),
        "Hamming loss": float((~is_exact if is_softmax else decided != truth).mean()),
    }


def _ratios(hits: object, decided: object, true: object) -> Probabilities:
    """Return precision, recall and F1 from counts."""
    counts = np.array([hits, decided, true], float)
    return counts[0] / np.maximum([counts[1], counts[2], (counts[1] + counts[2]) / 2], 1e-12)


def auc(scores: Probabilities, truth: Decisions) -> float:
    """Return the chance that a true clip outscores a false one. A tie counts as half.

    It is NaN without one of each.
    """
    true, false = scores[truth], np.sort(scores[~truth])
    if not (len(true) and len(false)) or np.isnan(scores).any():
        return np.nan
    beaten, beaten_or_tied = false.searchsorted(true), false.searchsorted(true, side="right")
    return float((beaten + beaten_or_tied).mean() / (2 * len(false)))


def macro_auc(p: Probabilities, targets: Probabilities) -> float:
    """Average the AUC of each class against the rest, on the clips whose target is known."""
    each = [auc(s[~np.isnan(t)], t[~np.isnan(t)] == 1) for s, t in zip(p.T, targets.T, strict=True)]
    return np.nan if np.isnan(each).all() else float(np.nanmean(each))


def confidences(
    p: Probabilities, truth: Decisions, is_softmax: bool
) -> tuple[Probabilities, Decisions]:
    """Return each claim's confidence and truth. A softmax makes one claim, as does a sigmoid."""
    if is_softmax:
        return p.max(axis=1), truth[np.arange(len(p)), p.argmax(axis=1)]
    return np.maximum(p, 1 - p).ravel(), ((p > 0.5) == truth).ravel()


def reliability(confidence: Probabilities, is_right: Decisions) -> Probabilities:
    """Return mean confidence, accuracy and share of the claims, as (3, bins with any claim)."""
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    means = [np.bincount(bins, each) / np.maximum(counts, 1) for each in (confidence, is_right)]
    return np.array([*means, counts / counts.sum()])[:, counts > 0]


def calibration_error(confidence: Probabilities, is_right: Decisions) -> float:
    """Return the ECE: the gap between confidence and accuracy, over bins of equal width."""
    claimed, accuracy, share = reliability(confidence, is_right)
    return float(np.abs(claimed - accuracy) @ share)
