"""The search starter's recipe, on real recordings that it has not learned from.

Usage: python -m benchmarks.starter [ranking] [chances] [zero-shot] [untaught] [curves]

Every score comes from a model trained without that recording's site. The folds' scores are pooled,
and each sentence is scored over all recordings.
"""

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import real_sounds
from benchmarks.real_sounds import (
    ABSENT,
    BASE,
    FINER_KINDS,
    NINE_KINDS,
    WORK,
    is_untouched,
    truth_of,
)
from hullsong.clapp.catalogue import MOSAIC, STARTERS, Catalogue, Model
from hullsong.clapp.matching import MEASURED, Matching
from hullsong.clapp.training.evaluation import tabulate
from hullsong.clapp.training.metrics import mean_average_precision
from hullsong.clapp.training.split_towers import SplitTowers
from hullsong.clapp.zero_shot import ZeroShotClassifier, class_phrases
from hullsong.datasets.examples import Example
from hullsong.datasets.starter_samples import truth_tables
from hullsong.learning.baselines import probe_scores
from hullsong.learning.markdown import markdown_table
from hullsong.learning.plots import plot_curves
from hullsong.taxonomy.vessels import NO_SHIP
from hullsong.training.starters import Starters, calibration_queries, rows_by_fold

KINDS = NINE_KINDS | FINER_KINDS
WORDINGS = 3
PRESENT = [sentence for sentences in KINDS.values() for sentence in sentences]
SENTENCES = PRESENT + [sentence for sentences in ABSENT.values() for sentence in sentences]
NINE, FINER = slice(WORDINGS * len(NINE_KINDS)), slice(WORDINGS * len(NINE_KINDS), len(PRESENT))
MEANS = {"nine kinds": (mean_average_precision, NINE), "finer": (mean_average_precision, FINER)}
EACH_KIND = {
    kind: (mean_average_precision, slice(WORDINGS * at, WORDINGS * (at + 1)))
    for at, kind in enumerate(KINDS)
}
NEW, OLD, UNTUNED = STARTERS[BASE.name], "starter-1", "clap"
# The quick starter is compared with the full one, which is compared with these.
OLDER = (OLD, UNTUNED) if BASE.name == MOSAIC else ()
PROBE, SCENES_PROBE = "linear probe", "linear probe with scenes"


class Study:
    """Scores are (clips, sentences). The named clips come first, and then those of plain sea."""

    def __init__(self) -> None:
        samples = real_sounds.samples()
        self.starters = Starters(samples, WORK, base=BASE)
        self.named = real_sounds.named_clips(samples)
        self.clips = self.named + real_sounds.unnamed_clips(samples)
        self.folds = rows_by_fold(self.clips)
        tables = truth_tables(self.named, list(KINDS))
        self.truth, self.unknown = (table.repeat(WORDINGS, axis=1) for table in tables)

    def cosines(
        self, model: Model, clips: Sequence[Example], sentences: Sequence[str] = SENTENCES
    ) -> np.ndarray:
        if model.backbone == BASE.name:
            audio, text = self.starters.vectors(model, clips, sentences)
            return audio @ text.T
        queries = [[sentence] for sentence in sentences]
        return self.untuned.embed_clips(clips) @ self.untuned.embed_queries(queries).T

    def pooled(self, score: Callable[[str], np.ndarray]) -> np.ndarray:
        """Take each clip's row from the scores that `score` gives for the clip's own fold."""
        rows = {}
        for fold, own in self.folds.items():
            rows |= dict(zip(own, score(fold)[own], strict=True))
        return np.stack([rows[at] for at in range(len(self.clips))])

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        models = self.starters.search_model
        return {
            NEW: self.pooled(lambda fold: self.cosines(models([fold]), self.clips)),
            **{name: self.cosines(Catalogue().find(name), self.clips) for name in OLDER},
            PROBE: self.pooled(self._probe).repeat(WORDINGS, axis=1),
            SCENES_PROBE: self.pooled(self._scenes_probe).repeat(WORDINGS, axis=1),
        }

    @cached_property
    def states(self) -> np.ndarray:
        return self.starters.features(self.clips)[0].numpy()

    def _probe(self, fold: str) -> np.ndarray:
        """A logistic regression for each kind, on the real clips that the fold's model learns."""
        clips, states, _ = self.starters.training_set([fold])
        real = [at for at, clip in enumerate(clips) if not clip.is_scene]
        truth = truth_of([clips[at] for at in real], list(KINDS))
        return probe_scores(states[real].numpy(), truth, self.states)

    def _scenes_probe(self, fold: str) -> np.ndarray:
        """A ridge regression on all that the fold's model learns from, much like its own."""
        clips, states, _ = self.starters.training_set([fold])
        probe = make_pipeline(StandardScaler(), Ridge(alpha=3000))
        return probe.fit(states.numpy(), truth_of(clips, list(KINDS))).predict(self.states)

    @cached_property
    def untuned(self) -> SplitTowers:
        return SplitTowers.for_inference(Catalogue().find(UNTUNED), WORK / "features")

    def show(
        self, title: str, rows: list[int], scores: dict[str, np.ndarray], columns: dict
    ) -> None:
        clips, own = [self.named[at] for at in rows], {name: s[rows] for name, s in scores.items()}
        table = tabulate(title, clips, self.truth[rows], own, columns)
        print(f"\n{title}: {len(rows)} clips\n{table.markdown()}", flush=True)


def ranking(study: Study) -> None:
    learned = {example.recording for example in real_sounds.first_corpus()}
    every = list(range(len(study.named)))
    for title, rows in {
        "All": every,
        "Never used to choose a setting": [at for at in every if is_untouched(study.named[at])],
        "Not learned by starter-1": [a for a in every if study.named[a].recording not in learned],
    }.items():
        study.show(title, rows, study.scores, MEANS)
    study.show("Each kind", every, study.scores, EACH_KIND)
    print("Clips:", dict(zip(KINDS, study.truth.sum(axis=0)[::WORDINGS].tolist(), strict=True)))


def chances(study: Study) -> None:
    """Each fold's curve is fitted without it. The older models' curves have seen these clips."""
    scores = study.scores
    systems = {
        NEW: study.pooled(lambda fold: study.starters.matching([fold]).probability(scores[NEW])),
        **{name: MEASURED[name].probability(scores[name]) for name in OLDER},
        PROBE: scores[PROBE],
    }
    is_known, curves = ~study.unknown, {"perfect": [(0.0, 0.0), (1.0, 1.0)]}
    lines = [["", "precision", "recall", "precision at recall 0.5", *ABSENT, "worst sentence"]]
    for name, p in systems.items():
        pairs, truth = p[: len(study.named), : len(PRESENT)][is_known], study.truth[is_known]
        likely, half = pairs >= 0.5, pairs >= np.median(pairs[truth])
        figures = [
            truth[likely].sum() / max(1, likely.sum()),
            likely[truth].mean(),
            truth[half].mean(),
        ]
        lines.append([name, *(f"{each:.2f}" for each in figures), *_false_alarms(p)])
        bins = np.digitize(pairs, [0.05, 0.15, 0.3, 0.5, 0.7, 0.85])
        filled = [bins == at for at in np.unique(bins) if (bins == at).sum() >= 10]
        curves[name] = [(pairs[rows].mean(), truth[rows].mean()) for rows in filled]
    print(f"\nChances of 0.5 or more\n{markdown_table(lines)}")
    title = "Real recordings: does a match_probability mean what it says?"
    axes = "match_probability", "share that hold the sound"
    plot_curves(title, *axes, curves, Path(WORK, "reliability.png"))


def _false_alarms(p: np.ndarray) -> list[str]:
    """Return the share of clips that reach 0.5 for each sort of absent sound, and at worst."""
    if not (shares := (p[:, len(PRESENT) :] >= 0.5).mean(axis=0)).size:
        return [""] * (len(ABSENT) + 1)
    sorts = np.split(shares, np.cumsum([len(each) for each in ABSENT.values()])[:-1])
    worst = f"{shares.max():.1%} ({SENTENCES[len(PRESENT) + shares.argmax()]})"
    return [*(f"{each.mean():.2%}" for each in sorts), worst]


def zero_shot(study: Study) -> None:
    def says_vessel(model: Model, matching: Matching, vectors: np.ndarray) -> np.ndarray:
        classifier = ZeroShotClassifier(model.encoder(), matching, class_phrases(None))
        answers = map(classifier.probabilities, vectors)
        return np.array([max(p, key=p.get) != NO_SHIP for p in answers])

    def of_fold(fold: str) -> np.ndarray:
        model = study.starters.search_model([fold])
        vectors = model.encoder().project(study.states)
        return says_vessel(model, study.starters.matching([fold]), vectors)

    systems = {NEW: study.pooled(of_fold), PROBE: study.scores[PROBE][:, 0] > 0.5}
    if OLDER:
        old, untuned = map(Catalogue().find, OLDER)
        heard = study.untuned.embed_clips(study.named)
        systems[OLD] = says_vessel(old, old.matching, old.encoder().project(study.states))
        systems[UNTUNED] = says_vessel(untuned, untuned.matching, heard)
    is_vessel = np.array([clip.has_vessel for clip in study.named])
    lines = [["", f"{is_vessel.sum()} vessels", f"{(~is_vessel).sum()} others"]]
    for name, said in systems.items():
        is_right = said[: len(is_vessel)] == is_vessel
        lines.append([name, *(f"{is_right[side].mean():.0%}" for side in (is_vessel, ~is_vessel))])
    print(f"\nDefault labels, right\n{markdown_table(lines)}")


def untaught(study: Study) -> None:
    """Three kinds at a time leave the scenes, recordings and captions."""
    scores, kinds = np.zeros(study.truth.shape), list(NINE_KINDS)
    for left_out in (kinds[0::3], kinds[1::3], kinds[2::3]):
        columns = np.isin(list(KINDS), left_out).repeat(WORDINGS)
        for fold, rows in study.folds.items():
            model = study.starters.search_model([fold], tuple(left_out))
            cells = np.ix_([at for at in rows if at < len(study.named)], columns)
            scores[cells] = study.cosines(model, study.named, PRESENT)[cells]
    systems = {"without the kind": scores, UNTUNED: study.scores[UNTUNED]}
    columns = {"nine kinds": MEANS["nine kinds"]} | {kind: EACH_KIND[kind] for kind in kinds}
    study.show("Untaught", list(range(len(study.named))), systems, columns)


def curves(study: Study) -> None:
    """Fit the curves that `hullsong.clapp.matching` keeps for the models with none in a card."""
    clips, names = study.starters.calibration_clips, study.starters.calibration_names
    true, unknown = (table.repeat(2, axis=1) for table in truth_tables(clips, names))
    for name in MEASURED:
        cosines = study.cosines(Catalogue().find(name), clips, calibration_queries(names))
        fit = LogisticRegression(C=100).fit(cosines[~unknown][:, None], true[~unknown])
        slope, intercept = fit.coef_.item(), fit.intercept_.item()
        highest = expit(slope * cosines.max() + intercept)
        print(f"{name}: slope {slope:.1f}, even at {-intercept / slope:.3f}, highest {highest:.2f}")


STUDIES = {
    "ranking": ranking,
    "chances": chances,
    "zero-shot": zero_shot,
    "untaught": untaught,
    "curves": curves,
}

if __name__ == "__main__":
    shared = Study()
    for asked in sys.argv[1:] or STUDIES:
        STUDIES[asked](shared)
