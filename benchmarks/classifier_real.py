"""The starter classifier's recipe on real recordings, with each site left out in turn.

Training, calibration and both thresholds are done again for each site, without it.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.nine_kinds import first_clips, real_examples
from hullsong.bcnn.classes import in_vessel_classes
from hullsong.bcnn.training.metrics import auc
from hullsong.bcnn.training.starter import BACKBONE, OUTPUTS, train_starter
from hullsong.learning.baselines import mean_log_mels, probe_scores
from hullsong.learning.intervals import Rows, main_groups, resamples, with_interval
from hullsong.progress import quietly
from hullsong.training.trunk_states import describe_trunk, embeddings_from

WORK = Path("build")


def main() -> None:
    real = real_examples()
    test, embeddings = first_clips(real), embeddings_from(describe_trunk(BACKBONE), WORK)
    sites, is_vessel = np.array([e.site for e in test]), np.array([e.has_vessel for e in test])
    spectra = mean_log_mels(test, WORK / "features")
    answers, probe = {}, np.zeros(len(test))
    for site in sorted(set(sites)):
        classifier = train_starter([e for e in real if e.site != site], embeddings, WORK, quietly)
        for example in (e for e in test if e.site == site):
            state = embeddings.of(example, 0).numpy()
            answers[example] = classifier.predict(example.load(), state)
        here = sites == site
        probe[here] = probe_scores(spectra[~here], is_vessel[~here, None], spectra[here])[:, 0]
    p = np.array([answers[example].vessel_probability for example in test])
    uncertainty = np.array([answers[example].uncertainty for example in test])
    needs_review = np.array([answers[example].needs_review for example in test])
    is_right = (p > 0.5) == is_vessel

    def show(name: str, measure: Callable[[Rows], float]) -> None:
        drawn = [measure(rows) for rows in resamples(main_groups(test))]
        print(f"{name}: {with_interval(measure(np.arange(len(test))), drawn)}")

    def accuracy_of_surest(share: float) -> Callable[[Rows], float]:
        return lambda at: is_right[at[np.argsort(uncertainty[at])][: round(share * len(at))]].mean()

    print(f"{len(test)} recordings, {is_vessel.sum()} of vessels")
    show("vessel AUC", lambda at: auc(p[at], is_vessel[at]))
    show("vessel AUC of the mean log-mel probe", lambda at: auc(probe[at], is_vessel[at]))
    show("wrong with probability over 0.9", lambda at: (abs(p - is_vessel) > 0.9)[at].mean())
    for share in (1, 0.9, 0.8, 0.7, 0.5):
        show(f"accuracy on the surest {share:.0%}", accuracy_of_surest(share))
    print(
        f"{needs_review.sum()} need review, with {(needs_review & ~is_right).sum()} of the mistakes"
    )
    deepship = [e for e in in_vessel_classes(test) if e.site == "strait-of-georgia"]
    named = [
        {*answers[e].labels} & {*OUTPUTS.vessel_classes} for e in test if e.site == deepship[0].site
    ]
    wrong = sum(bool(labels - e.labels) for labels, e in zip(named, deepship, strict=True))
    print(f"DeepShip: of {len(named)}, {sum(map(bool, named))} get a type and {wrong} a wrong one")
    print("Mistakes, with their vessel probability:")
    for at in np.flatnonzero(~is_right):
        print(f"  {p[at]:.2f} {test[at].recording}")


if __name__ == "__main__":
    main()
