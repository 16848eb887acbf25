"""Score models by sound alone, each beside the same baselines."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from hullsong.clapp import metrics
from hullsong.clapp.baselines import mean_log_mel, probe_scores
from hullsong.clapp.catalogue import Model
from hullsong.clapp.frozen import ClipCache, SplitTowers
from hullsong.clapp.metrics import Scores, Truth
from hullsong.clapp.questions import class_questions, speed_questions, truth_of
from hullsong.clapp.report import Figure, Table
from hullsong.datasets.examples import Example
from hullsong.datasets.splits import groups_of
from hullsong.progress import OnProgress

Metric = Callable[[Scores, Truth], float]
CHANCE = "chance"


class Exam:
    """A test set with its questions. The probes learn from `train`."""

    def __init__(
        self,
        train: Sequence[Example],
        test: Sequence[Example],
        cache: Path,
        on_progress: OnProgress,
    ) -> None:
        self._train, self._test, self._cache, self._on_progress = train, test, cache, on_progress
        # Every class is a candidate answer, also one that the test set happens to lack.
        self._classes = class_questions([*train, *test])
        self._questions = self._classes + speed_questions(test)

    def scores(self, towers: SplitTowers) -> Scores:
        towers.prepare([(example, 0) for example in self._test], self._on_progress)
        return (
            towers.embed_clips(self._test)
            @ towers.embed_questions([q.phrases for q in self._questions]).T
        )

    def model_scores(self, model: Model) -> Scores:
        return self.scores(SplitTowers.for_inference(model, self._cache))

    def baseline_scores(self, untuned: Model) -> dict[str, Scores]:
        towers = SplitTowers.for_inference(untuned, self._cache)
        towers.prepare([(example, 0) for example in (*self._train, *self._test)], self._on_progress)
        spectra = ClipCache(self._cache, "mean log-mel", mean_log_mel)
        features: dict[str, Callable[[Sequence[Example]], Scores]] = {
            f"linear probe on {untuned.name}": towers.embed_clips,
            "linear probe on mean log-mel": lambda examples: np.stack(
                [spectra.get(e) for e in examples]
            ),
        }
        truth = truth_of(self._train, self._questions)
        probes = {
            name: probe_scores(of(self._train), truth, of(self._test))
            for name, of in features.items()
        }
        return {f"{untuned.name}, untuned": self.scores(towers), **probes}

    def table(self, title: str, scores: Mapping[str, Scores]) -> Table:
        classes, speeds = slice(len(self._classes)), slice(len(self._classes), None)
        columns: dict[str, tuple[Metric, slice]] = {
            "class mAP": (metrics.mean_average_precision, classes)
        }
        columns |= {f"recall at {k}": (partial(metrics.recall_at, k), classes) for k in (1, 5, 10)}
        columns["accuracy"] = metrics.accuracy, classes
        if self._questions[speeds]:
            columns["speed mAP"] = metrics.mean_average_precision, speeds
        return tabulate(title, self._test, truth_of(self._test, self._questions), scores, columns)


def tabulate(
    title: str,
    test: Sequence[Example],
    truth: Truth,
    scores: Mapping[str, Scores],
    columns: Mapping[str, tuple[Metric, slice]],
) -> Table:
    """Each metric over its slice of the queries, for each system and for random scores."""
    # A clip with several vessels is resampled with the nearest, which is listed first.
    groups = [min(groups_of(example.each_subject()[0])) for example in test]
    draws, random = list(metrics.resamples(groups)), np.random.default_rng(0)
    rows: dict[str, dict[str, Figure]] = {system: {} for system in [*scores, CHANCE]}
    for column, (metric, queries) in columns.items():
        right = truth[:, queries]
        for system, each in scores.items():
            low, high = metrics.interval([metric(each[at, queries], right[at]) for at in draws])
            rows[system][column] = Figure(value=metric(each[:, queries], right), low=low, high=high)
        lucky = [metric(random.random(right.shape), right) for _ in draws]
        low, high = metrics.interval(lucky)
        rows[CHANCE][column] = Figure(value=float(np.mean(lucky)), low=low, high=high)
    return Table(title=title, test_clips=len(test), test_groups=len(set(groups)), rows=rows)
