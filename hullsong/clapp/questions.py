"""The queries that a model is judged by, each with its right answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hullsong.clapp.metrics import Truth
from hullsong.clapp.pairs import SPEED_BANDS, band_of
from hullsong.datasets.examples import Example
from hullsong.datasets.sound_names import phrases_for


@dataclass(frozen=True)
class Question:
    name: str
    phrases: Sequence[str]
    holds_for: Callable[[Example], bool]


def class_questions(examples: Sequence[Example]) -> list[Question]:
    labels = sorted({label for example in examples for label in example.labels})
    return [Question(label, phrases_for(label)[:4], partial(has_label, label)) for label in labels]


def speed_questions(examples: Sequence[Example]) -> list[Question]:
    questions = (
        Question(words[0], [f"vessel {each}" for each in words], partial(_has_speed, band))
        for band, words in SPEED_BANDS.items()
    )
    return [question for question in questions if any(map(question.holds_for, examples))]


def truth_of(examples: Sequence[Example], questions: Sequence[Question]) -> Truth:
    return np.array([[question.holds_for(e) for question in questions] for e in examples])


def has_label(label: str, example: Example) -> bool:
    return label in example.labels


def _has_speed(band: float, example: Example) -> bool:
    speeds_kn = (subject.speed_kn for subject in example.subjects)
    return any(kn is not None and band_of(kn, SPEED_BANDS) == band for kn in speeds_kn)
