"""How well a detector finds a kind of sound among real recordings, and what each round adds.

    HULLSONG_SAMPLES=... python -m benchmarks.detector_kinds

There is one clip of each labelled recording, so examples and test clips never share a recording.
The starter has learned from most of them. So a clip's score for a name comes from the starter
that was trained without its site, and in the rounds no name is guessed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from unittest.mock import patch

import numpy as np
import soundfile
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.real_sounds import BASE, WORK, is_untouched, samples, unnamed_clips
from hullsong import Archive
from hullsong.analysis.detection.phrases import known_names
from hullsong.bcnn.quality import flags_of
from hullsong.clapp.catalogue import STARTERS, Catalogue
from hullsong.datasets.examples import Example
from hullsong.datasets.starter_samples import first_named_clips, thinned, truth_tables
from hullsong.detectors import learning, templates
from hullsong.detectors.contrast import contrast_of
from hullsong.index.ingest.detecting import current_results, update_detector
from hullsong.progress import quietly
from hullsong.training.starters import Starters, rows_by_fold

KINDS = (
    "vessel", "fish", "humpback whale", "killer whale", "dolphins", "sperm whale", "pinniped",
    "sonar", "snapping shrimp", "rain",
)  # fmt: skip
_EXAMPLES, _FEWEST_LEFT, _DRAWS, _ROUNDS = 5, 2, 4, 3
_NAME, _MODEL = "wanted", STARTERS[BASE.name]
# A name's score goes in beside the state, so small that the probe takes no notice of it.
_TINY = 1e-3


@dataclass
class Clips:
    """`cosines` is (clips, names)."""

    states: np.ndarray
    contrasts: list[np.ndarray]
    names: list[str]
    cosines: np.ndarray

    def detector(
        self, rows: np.ndarray, name: str | None = None, guesses: bool = True
    ) -> np.ndarray:
        """Return every clip's logit, by the steps that `teach` and `detect` take."""
        rest = np.random.default_rng(0).permutation(np.setdiff1d(range(len(self.states)), rows))
        guess = learning.likeliest_name(self.cosines[rows], self.cosines[rest])
        column = self.cosines[:, self.names.index(name) if name else guess]
        states = np.column_stack([self.states, _TINY * column])
        seas = [self.contrasts[row] for row in rest[:40]]
        gains = templates.row_gains(seas)
        offered = [templates.candidates_in(self.contrasts[row], gains) for row in rows]
        chosen = templates.choose_templates(
            [c * gains for c in offered], [s * gains for s in seas[:6]]
        )
        lessons = [
            learning.Lesson(True, states[row], own[at])
            for row, own, at in zip(rows, offered, chosen, strict=True)
        ]
        slope = np.eye(states.shape[1], dtype=np.float32)[-1] / _TINY
        phrase = learning.Phrase(slope, 0, is_guessed=not name) if guesses else None
        learned = learning.learn(lessons, learning.Background(states[rest], seas, gains), phrase)
        pairs = zip(learned.logits(states).tolist(), self.contrasts, strict=True)
        return np.array([learned.events(logit, each, 0, 30)[0].logit for logit, each in pairs])

    def plain_probe(self, rows: np.ndarray) -> np.ndarray:
        """Logistic regression, with every other clip as a negative."""
        probe = make_pipeline(
            StandardScaler(), LogisticRegression(C=0.001, class_weight="balanced")
        )
        is_example = np.isin(range(len(self.states)), rows)
        return probe.fit(self.states, is_example).decision_function(self.states)


def read(everything: Sequence[Example], clips: Sequence[Example]) -> Clips:
    encoder, starters = Catalogue().find(_MODEL).encoder(), Starters(everything, WORK, base=BASE)
    states = np.stack([encoder.encode_audio(clip.load()).state for clip in clips])
    names, _ = known_names(encoder)
    cosines = np.zeros((len(clips), len(names)), np.float32)
    for fold, rows in rows_by_fold(clips).items():
        # A starter that is trained again puts the names in directions of its own.
        own = starters.search_model([fold]).encoder()
        cosines[rows] = own.project(list(states[rows])) @ known_names(own)[1].T
    return Clips(states, [contrast_of(clip.load()) for clip in clips], names, cosines)


def compare(clips: Sequence[Example], known: Clips) -> None:
    sites, untouched = np.array([c.site for c in clips]), np.array(list(map(is_untouched, clips)))
    table = defaultdict(lambda: defaultdict(list))
    for kind, true, maybe in zip(KINDS, *(t.T for t in truth_tables(clips, KINDS)), strict=True):
        for seed in range(_DRAWS if true.sum() >= _EXAMPLES + _FEWEST_LEFT else 0):
            rows = np.random.default_rng(seed).choice(np.flatnonzero(true), _EXAMPLES, False)
            tested = ~maybe & ~np.isin(range(len(clips)), rows)
            subsets = {"all": tested, "other sites": tested & ~np.isin(sites, sites[rows])}
            subsets["not in development"] = tested & untouched
            systems = {
                "five examples": known.detector(rows),
                "five examples, no guessed name": known.detector(rows, guesses=False),
                "five examples and the phrase": known.detector(rows, kind),
                "one example": known.detector(rows[:1]),
                "phrase": known.cosines[:, known.names.index(kind)],
                "plain probe": known.plain_probe(rows),
            }
            for (system, scores), (where, kept) in product(systems.items(), subsets.items()):
                if true[kept].any():
                    table[system, where][kind].append(
                        average_precision_score(true[kept], scores[kept])
                    )
    for (system, where), by_kind in table.items():
        means = {kind: round(float(np.mean(values)), 2) for kind, values in by_kind.items()}
        print(f"{system}, {where}: mAP {np.mean(list(means.values())):.2f}", means, flush=True)


def archive_of(name: str, clips: Sequence[Example]) -> Archive:
    """Clip n of the archive is `clips[n - 1]`."""
    folder = WORK / "detectors" / _MODEL / name
    if not folder.exists():
        (folder / "audio").mkdir(parents=True)
        for number, sound in enumerate(clip.load() for clip in clips):
            path = folder / "audio" / f"{number:03}.flac"
            soundfile.write(path, sound.levelled(0.02).samples, sound.rate_hz, "PCM_24")
    archive = Archive(folder / "archive")
    assert archive.index(folder / "audio", model=_MODEL, classifier="none").clips == len(clips)
    return archive


def forget(archive: Archive) -> None:
    for review in archive.reviews():
        archive.undo_review(review.review_id)
    for each in archive.detectors.all():
        archive.detectors.remove(each.name)


def rounds(clips: Sequence[Example]) -> None:
    """Answer rounds truthfully in one half, from one example, and test in the other half."""
    halves = clips[::2], clips[1::2]
    home, away = (archive_of(f"half-{number}", half) for number, half in enumerate(halves))
    (true, maybe), (true_away, maybe_away) = (truth_tables(half, KINDS) for half in halves)
    table, saved = [], WORK / "detectors" / "saved.safetensors"
    for at in np.flatnonzero(np.minimum(true.sum(0), true_away.sum(0)) >= 4):
        said = np.select([true[:, at], maybe[:, at]], ["yes", "unsure"], "no")
        forget(home)
        first = np.random.default_rng(0).choice(np.flatnonzero(true[:, at]))
        home.teach(_NAME, examples=int(first) + 1)
        kept, row = ~maybe_away[:, at], []
        for number in range(_ROUNDS + 1):
            if number:
                asked = home.detectors.round(_NAME).waiting
                home.detectors.answer(_NAME, {q.clip_id: str(said[q.clip_id - 1]) for q in asked})
                home.teach(_NAME)
            forget(away)
            home.detectors.save(_NAME, saved)
            away.detectors.add(saved)
            update_detector(away._store, _NAME, quietly)
            with current_results(away._store, _NAME) as results:
                scores = results.own_probability[kept]
            row.append(average_precision_score(true_away[kept, at], scores))
        print(KINDS[at], np.round(row, 2), flush=True)
        table.append(row)
    print(f"After 0 to {_ROUNDS} rounds: mAP {np.mean(table, axis=0).round(2)}, {len(table)} kinds")


def main() -> None:
    everything = samples()
    unnamed = list({clip.recording: clip for clip in reversed(unnamed_clips(everything))}.values())
    clips = [*thinned(first_named_clips(everything)), *thinned(unnamed)]
    clips = [clip for clip in clips if "silent" not in flags_of(clip.load())]
    print(f"{len(clips)} clips of real audio")
    compare(clips, read(everything, clips))
    with patch("hullsong.analysis.detection.teaching.guessed_phrase", return_value=None):
        rounds(clips)


if __name__ == "__main__":
    main()
