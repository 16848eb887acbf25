"""The queries that a model is judged by, each with its right answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hullsong.clapp.training.metrics import Truth
from hullsong.clapp.training.pairs import SPEED_BANDS, band_of
from hullsong.datasets.examples import Example
from hullsong.taxonomy.sounds import phrases_for


@dataclass(frozen=True)
class Query:
    name: str
    phrases: Sequence[str]
    holds_for: Callable[[Example], bool]


def class_queries(examples: Sequence[Example]) -> list[Query]:
    labels = sorted({label for example in examples for label in example.labels})
    return [Query(label, phrases_for(label)[:4], partial(has_label, label)) for label in labels]


def speed_queries(examples: Sequence[Example]) -> list[Query]:
    queries = (
        Query(words[0], [f"vessel {each}" for each in words], partial(_has_speed, band))
        for band, words in SPEED_BANDS.items()
    )
    return [query for query in queries if any(map(query.holds_for, examples))]


def truth_of(examples: Sequence[Example], queries: Sequence[Query]) -> Truth:
    return np.array([[query.holds_for(e) for query in queries] for e in examples])


def has_label(label: str, example: Example) -> bool:
    return label in example.labels


def _has_speed(band: float, example: Example) -> bool:
    speeds_kn = (subject.speed_kn for subject in example.subjects)
    return any(kn is not None and band_of(kn, SPEED_BANDS) == band for kn in speeds_kn)
