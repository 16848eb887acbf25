"""The starter's recipe on real recordings that it has not learned from.

Every score comes from a model trained without that recording's site. The folds' scores are pooled,
and each query is scored over all recordings.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.nine_kinds import QUERIES, real_examples
from hullsong.clapp.adapter import merged
from hullsong.clapp.baselines import mean_log_mel, probe_scores
from hullsong.clapp.evaluation import tabulate
from hullsong.clapp.frozen import SplitTowers
from hullsong.clapp.metrics import mean_average_precision
from hullsong.clapp.starter import BASE, starter_towers, tune_starter
from hullsong.progress import quietly

WORK = Path("build")
KINDS = list(QUERIES)
QUESTIONS = [[query] for queries in QUERIES.values() for query in queries]
WORDINGS = len(QUESTIONS) // len(KINDS)


def main() -> None:
    real = real_examples()
    # The first clip of each recording, so that the two long ones count once.
    test = list({e.recording: e for e in reversed(real) if e.is_sure}.values())
    test_sites = np.array([example.site for example in test])
    sites = sorted(set(test_sites))
    truth = np.array([[kind in e.labels for kind in KINDS] for e in test]).repeat(WORDINGS, axis=1)
    towers, untuned = (
        starter_towers(WORK),
        SplitTowers.for_inference(BASE.untuned, WORK / "features"),
    )

    def score(model: SplitTowers) -> np.ndarray:
        return model.embed_clips(test) @ model.embed_questions(QUESTIONS).T

    def tuned_without(left_sites: Sequence[str], kinds: Sequence[str] = ()) -> np.ndarray:
        train = [example for example in real if example.site not in left_sites]
        with merged(
            towers.backbone, tune_starter(towers, train, WORK, quietly, frozenset(kinds)).factors
        ):
            return score(towers)

    def probed(features: np.ndarray) -> np.ndarray:
        scores = np.zeros(truth.shape)
        for here in (test_sites == site for site in sites):
            scores[here] = probe_scores(features[~here], truth[~here], features[here])
        return scores

    by_site = np.zeros(truth.shape)
    for site in sites:
        by_site[test_sites == site] = tuned_without([site])[test_sites == site]
    systems = {
        "starter, each site left out": by_site,
        "starter from scenes alone": tuned_without(sites),
        "untuned CLAP": score(untuned),
        "linear probe on CLAP": probed(untuned.embed_clips(test)),
        "linear probe on mean log-mel": probed(np.stack([mean_log_mel(e.load()) for e in test])),
    }
    columns = {"mean": (mean_average_precision, slice(None))} | {
        kind: (mean_average_precision, slice(WORDINGS * at, WORDINGS * (at + 1)))
        for at, kind in enumerate(KINDS)
    }
    print(tabulate("", test, truth, systems, columns).markdown(), flush=True)

    # Three kinds at a time are left out of scenes, recordings and captions, with half of the sites.
    unheard = np.zeros(truth.shape)
    for kinds in (KINDS[0::3], KINDS[1::3], KINDS[2::3]):
        for half in (sites[0::2], sites[1::2]):
            cells = np.ix_(np.isin(test_sites, half), np.isin(KINDS, kinds).repeat(WORDINGS))
            unheard[cells] = tuned_without(half, kinds)[cells]
    systems = {"starter, kind left out": unheard, "untuned CLAP": systems["untuned CLAP"]}
    print(tabulate("", test, truth, systems, columns).markdown())


if __name__ == "__main__":
    main()
