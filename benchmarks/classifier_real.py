"""The starter classifier's recipe on real recordings, with each site left out in turn.

Usage: python -m benchmarks.classifier_real [vessels] [groups] [unfamiliar]

Training, calibration and the review threshold are done again for each site, without it.
"""

import sys
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from benchmarks import real_sounds
from benchmarks.real_sounds import BASE, WORK, is_untouched
from hullsong.bcnn.catalogue import Classifiers
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.prediction import Prediction
from hullsong.bcnn.training.groups import group_targets
from hullsong.bcnn.training.metrics import auc
from hullsong.clapp.catalogue import Catalogue
from hullsong.datasets.examples import Example
from hullsong.index.store import default_classifier
from hullsong.learning.baselines import probe_scores
from hullsong.learning.intervals import main_groups, resamples, with_interval
from hullsong.learning.markdown import markdown_table
from hullsong.taxonomy.groups import GROUPS
from hullsong.training.starter_features import starter_features
from hullsong.training.starters import Starters, holds, rows_by_fold

NEW, OLD, PROBE = default_classifier(BASE), "bcnn-starter-1", "linear probe"
# Each set of kinds is left out of one training.
UNFAMILIAR = (
    ("toothed whale", "rain", "impulsive sound", "blue or fin whale"),
    ("humpback whale", "pinniped", "sonar", "fish"),
)


def predictions(classifier: Classifier, clips: Sequence[Example]) -> list[Prediction]:
    base = Catalogue().find(classifier.card.trunk.backbone)
    states = starter_features(clips, WORK, base=base)[0].numpy()
    return [classifier.predict(c.load(), state) for c, state in zip(clips, states, strict=True)]


class Study:
    def __init__(self) -> None:
        samples = real_sounds.samples()
        self.starters, self.clips = (
            Starters(samples, WORK, base=BASE),
            real_sounds.named_clips(samples),
        )
        self.folds = rows_by_fold(self.clips)

    def predicted(self, classifier: Classifier, rows: Sequence[int]) -> dict[int, Prediction]:
        return dict(
            zip(rows, predictions(classifier, [self.clips[at] for at in rows]), strict=True)
        )

    def unheard(self, fold: str) -> dict[int, Prediction]:
        calibration = self.starters.calibration([fold])
        return self.predicted(
            self.starters.classifier([fold]).with_calibration(calibration), self.folds[fold]
        )

    @cached_property
    def answers(self) -> dict[str, list[Prediction]]:
        new = {at: each for fold in self.folds for at, each in self.unheard(fold).items()}
        return {
            NEW: [new[at] for at in range(len(self.clips))],
            OLD: predictions(Classifiers().find(OLD).load(), self.clips),
        }

    @cached_property
    def probed(self) -> np.ndarray:
        """Return (clips, groups), from a probe on the real clips that each fold's model learns."""
        asked = self.starters.features(self.clips)[0].numpy()
        scores = np.zeros((len(self.clips), len(GROUPS)))
        for fold, rows in self.folds.items():
            clips, states, _ = self.starters.training_set([fold])
            real = [at for at, clip in enumerate(clips) if not clip.is_scene]
            truth = group_targets([clips[at] for at in real]).bool().numpy()
            scores[rows] = probe_scores(states[real].numpy(), truth, asked[rows])
        return scores


def vessels(study: Study) -> None:
    systems = {
        name: tuple(np.array([(each.vessel_probability, each.needs_review) for each in own]).T)
        for name, own in study.answers.items()
    }
    doubt = -abs((probe := study.probed[:, 0]) - 0.5)
    systems[PROBE] = probe, doubt > np.quantile(doubt, 1 - systems[NEW][1].mean())
    learned = {example.recording for example in real_sounds.first_corpus()}
    for title, is_kept in {
        "All": lambda clip: True,
        "Never used to choose a setting": is_untouched,
        "Not learned by bcnn-starter-1": lambda clip: clip.recording not in learned,
    }.items():
        rows = [at for at, clip in enumerate(study.clips) if is_kept(clip)]
        clips = [study.clips[at] for at in rows]
        lines = [["", "AUC", "wrong", "vessels missed", "marked", "mistakes marked"]]
        lines += [
            [n, *_figures(clips, p[rows], marks[rows] > 0)] for n, (p, marks) in systems.items()
        ]
        print(f"\n{title}: {len(rows)} clips\n{markdown_table(lines)}", flush=True)
    for clip, answer in zip(study.clips, study.answers[NEW], strict=True):
        if (answer.vessel_probability > 0.5) != clip.has_vessel:
            print(f"Wrong, at {answer.vessel_probability:.2f}: {clip.recording}")


def _figures(clips: Sequence[Example], p: np.ndarray, is_marked: np.ndarray) -> list[str]:
    is_vessel = np.array([clip.has_vessel for clip in clips])
    is_wrong = (p > 0.5) != is_vessel
    return [
        _auc(clips, p, is_vessel),
        f"{is_wrong.sum()} ({is_wrong.mean():.1%})",
        f"{is_wrong[is_vessel].sum()} of {is_vessel.sum()}",
        f"{is_marked.mean():.0%}",
        f"{is_marked[is_wrong].sum()} of {is_wrong.sum()}",
    ]


def _auc(clips: Sequence[Example], scores: np.ndarray, truth: np.ndarray) -> str:
    drawn = [auc(scores[at], truth[at]) for at in resamples(main_groups(clips))]
    return str(with_interval(auc(scores, truth), drawn))


def groups(study: Study) -> None:
    truth = group_targets(study.clips).bool().numpy()
    p = np.array([[*each.group_probabilities.values()] for each in study.answers[NEW]])
    lines = [["", "clips", "found", "false", "AUC", "the probe's AUC"]]
    for at, group in enumerate(GROUPS):
        is_said, is_true = p[:, at] > 0.5, truth[:, at]
        counts = (is_true, is_said & is_true, is_said & ~is_true)
        aucs = (f"{auc(each[:, at], is_true):.2f}" for each in (p, study.probed))
        lines.append([group, *(str(each.sum()) for each in counts), *aucs])
    print(f"\nGroups\n{markdown_table(lines)}", flush=True)


def unfamiliar(study: Study) -> None:
    """Half of the recordings are left out at a time, and some kinds of sound are left out wholly.

    The sites stay, since any clip of a new site is unfamiliar. The calibration has seen all kinds.
    """
    starters, groups = study.starters, main_groups(study.clips)
    # Some of these are other cuts of a recording that is tested on.
    doubtful = {each.recording for each in starters.samples if not each.is_sure}
    halves = [
        [at for at, group in enumerate(groups) if group in sorted(set(groups))[half::2]]
        for half in (0, 1)
    ]
    for kinds in UNFAMILIAR:
        answers: dict[int, Prediction] = {}
        for rows in halves:
            classifier = starters.classifier(
                doubtful | {study.clips[at].recording for at in rows}, kinds
            )
            answers |= study.predicted(classifier.with_calibration(starters.calibration()), rows)
        clips = [study.clips[at] for at in answers]
        is_unfamiliar = np.array([holds(clip, kinds) for clip in clips])
        print(f"\nWithout {', '.join(kinds)}: {is_unfamiliar.sum()} of {len(clips)} clips")
        for field in ("model_uncertainty", "data_uncertainty"):
            values = np.array([getattr(each, field) for each in answers.values()])
            medians = [np.median(values[side]) for side in (is_unfamiliar, ~is_unfamiliar)]
            print(f"  {field}: AUC {_auc(clips, values, is_unfamiliar)}, medians {medians}")


STUDIES = {"vessels": vessels, "groups": groups, "unfamiliar": unfamiliar}

if __name__ == "__main__":
    shared = Study()
    for asked in sys.argv[1:] or STUDIES:
        STUDIES[asked](shared)
