"""Retrieval and classification figures.

`scores` and `truth` are (clips, queries).
"""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.floating]
Truth = NDArray[np.bool_]


def mean_average_precision(scores: Scores, truth: Truth) -> float:
    """Average over the queries that have a right answer. Tied clips all take the lowest rank."""
    precisions = []
    for query in np.flatnonzero(truth.any(axis=0)):
        ranked, right = np.sort(-scores[:, query]), np.sort(-scores[truth[:, query], query])
        found = np.searchsorted(right, right, side="right")
        precisions.append(np.mean(found / np.searchsorted(ranked, right, side="right")))
    return float(np.mean(precisions)) if precisions else np.nan


def recall_at(count: int, scores: Scores, truth: Truth) -> float:
    """The share of queries with a right answer in their first `count`."""
    first = np.argsort(-scores, axis=0, kind="stable")[:count]
    answerable = np.flatnonzero(truth.any(axis=0))
    return (
        float(np.take_along_axis(truth, first, axis=0)[:, answerable].any(axis=0).mean())
        if len(answerable)
        else np.nan
    )


def accuracy(scores: Scores, truth: Truth) -> float:
    """The share of clips whose best-scoring class is one of theirs."""
    return float(truth[np.arange(len(truth)), scores.argmax(axis=1)].mean())
