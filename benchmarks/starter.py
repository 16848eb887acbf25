"""The starter's recipe on real recordings that it has not learned from.

Usage: python -m benchmarks.starter [sites] [vocabulary]

Every score comes from a model trained without that recording's site. The folds' scores are pooled,
and each query is scored over all recordings.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.nine_kinds import QUERIES, first_clips, real_examples
from hullsong.clapp.adapter import merged
from hullsong.clapp.training.evaluation import tabulate
from hullsong.clapp.training.metrics import mean_average_precision
from hullsong.clapp.training.split_towers import SplitTowers
from hullsong.clapp.training.starter import BASE, starter_towers, tune_starter
from hullsong.learning.baselines import mean_log_mel, probe_scores
from hullsong.progress import quietly

WORK = Path("build")
KINDS = list(QUERIES)
QUESTIONS = [[query] for queries in QUERIES.values() for query in queries]
WORDINGS = len(QUESTIONS) // len(KINDS)
COLUMNS = {"mean": (mean_average_precision, slice(None))} | {
    kind: (mean_average_precision, slice(WORDINGS * at, WORDINGS * (at + 1)))
    for at, kind in enumerate(KINDS)
}


class Folds:
    def __init__(self) -> None:
        self.real = real_examples()
        self.test = first_clips(self.real)
        self.test_sites = np.array([example.site for example in self.test])
        self.sites = sorted(set(self.test_sites))
        kinds = np.array([[kind in e.labels for kind in KINDS] for e in self.test])
        self.truth = kinds.repeat(WORDINGS, axis=1)
        self.towers = starter_towers(WORK)
        self.untuned = SplitTowers.for_inference(BASE.untuned, WORK / "features")

    def score(self, towers: SplitTowers) -> np.ndarray:
        return towers.embed_clips(self.test) @ towers.embed_queries(QUESTIONS).T

    def tuned_without(self, sites: Sequence[str], kinds: Sequence[str] = ()) -> np.ndarray:
        train = [example for example in self.real if example.site not in sites]
        tuned = tune_starter(self.towers, train, WORK, quietly, frozenset(kinds))
        with merged(self.towers.backbone, tuned.factors):
            return self.score(self.towers)

    def probed(self, features: np.ndarray) -> np.ndarray:
        scores = np.zeros(self.truth.shape)
        for here in (self.test_sites == site for site in self.sites):
            scores[here] = probe_scores(features[~here], self.truth[~here], features[here])
        return scores


def each_site_left_out(folds: Folds) -> dict[str, np.ndarray]:
    scores = np.zeros(folds.truth.shape)
    for site in folds.sites:
        here = folds.test_sites == site
        scores[here] = folds.tuned_without([site])[here]
    spectra = np.stack([mean_log_mel(example.load()) for example in folds.test])
    return {
        "starter, each site left out": scores,
        "starter from scenes alone": folds.tuned_without(folds.sites),
        "linear probe on CLAP": folds.probed(folds.untuned.embed_clips(folds.test)),
        "linear probe on mean log-mel": folds.probed(spectra),
    }


def each_kind_left_out(folds: Folds) -> dict[str, np.ndarray]:
    """Three kinds at a time leave the scenes, recordings and captions, with half of the sites."""
    scores = np.zeros(folds.truth.shape)
    for kinds in (KINDS[0::3], KINDS[1::3], KINDS[2::3]):
        for half in (folds.sites[0::2], folds.sites[1::2]):
            cells = np.ix_(np.isin(folds.test_sites, half), np.isin(KINDS, kinds).repeat(WORDINGS))
            scores[cells] = folds.tuned_without(half, kinds)[cells]
    return {"starter, kind left out": scores}


STUDIES = {"sites": each_site_left_out, "vocabulary": each_kind_left_out}


def main(*names: str) -> None:
    folds = Folds()
    for name in names or STUDIES:
        systems = STUDIES[name](folds) | {"untuned CLAP": folds.score(folds.untuned)}
        print(tabulate(name, folds.test, folds.truth, systems, COLUMNS).markdown(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
