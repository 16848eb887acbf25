"""Train both starter models, with any sites left out, and calibrate them on those sites."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from hullsong.atomic import whole_or_absent
from hullsong.bcnn.card import Calibration
from hullsong.bcnn.catalogue import StoredClassifier
from hullsong.bcnn.classifier import Classifier
from hullsong.bcnn.training.starter import DATA, SETTINGS, calibration_from, train_starter
from hullsong.clapp.adapter import Factors, merged, read_factors, save_adapter
from hullsong.clapp.card import Card
from hullsong.clapp.catalogue import Model
from hullsong.clapp.encoder import Vectors
from hullsong.clapp.matching import TAUGHT, Matching
from hullsong.clapp.training.naming import NAMING_STEPS, naming_factors
from hullsong.clapp.training.probes import probe_factors, unused_directions
from hullsong.clapp.training.split_towers import SplitTowers
from hullsong.datasets.examples import Example
from hullsong.datasets.splits import learned_sources
from hullsong.datasets.starter_samples import first_named_clips, thinned, truth_tables
from hullsong.datasets.starter_scenes import fold_of, rows_without, starter_clips
from hullsong.progress import OnProgress, quietly
from hullsong.taxonomy.sounds import NAMES, names_true_of
from hullsong.training.starter_features import BASE, starter_features
from hullsong.training.trunk_states import describe_trunk

# People type both a sound's bare name, which training saw, and sentences that it did not.
CALIBRATION_WORDINGS = ("{}", "I hear {} here")
# A real clip counts as this many scenes.
_REAL_WEIGHT = 2.0


@dataclass(frozen=True)
class Starters:
    """Features and trained models are kept in `work`. Empty it after a change to the code.

    A model that is trained `without` some folds has heard no audio from their sites. A single
    recording can be left out in the same way.
    """

    samples: Sequence[Example]
    work: Path
    on_progress: OnProgress = quietly
    base: Model = BASE

    @cached_property
    def towers(self) -> SplitTowers:
        return SplitTowers(self.base.load(), 0, 1, self.work / "features")

    @cached_property
    def clips(self) -> list[Example]:
        return starter_clips(self.samples)

    @cached_property
    def calibration_clips(self) -> list[Example]:
        return thinned([e for e in first_named_clips(self.samples) if e.given_split == "train"])

    def search_model(self, without: Collection[str] = (), kinds: tuple[str, ...] = ()) -> Model:
        """It has neither heard nor read of the `kinds` of sound."""
        if not (folder := self._folder("search", without, kinds)).exists():
            clips, states, _ = self.training_set(without, kinds)
            names, (directions, of_text) = self._names(kinds), self._text_side(kinds)
            truth = torch.from_numpy(truth_tables(clips, names)[0]).float()
            weights = torch.tensor([1.0 if clip.simulated else _REAL_WEIGHT for clip in clips])
            of_audio = probe_factors(self.towers, states, truth, weights, directions[:-1])
            card = Card(
                backbone=self.base.backbone,
                backbone_identity=self.towers.backbone.identity,
                base=self.base.name,
                data=DATA,
                simulated=True,
                clips=len(clips),
                settings={"names": names},
                steps_kept=NAMING_STEPS,
                learned_from=sorted(learned_sources([e for e in clips if not e.is_scene])),
                matching=TAUGHT,
            )
            with whole_or_absent(folder) as draft:
                save_adapter(draft, card, of_audio | of_text)
        return Model(folder.name, self.base.backbone, folder)

    def classifier(self, without: Collection[str] = (), kinds: tuple[str, ...] = ()) -> Classifier:
        """Return it before calibration. It has heard none of the `kinds` of sound."""
        if not (folder := self._folder("classifier", without, (SETTINGS, kinds))).exists():
            data, trunk = self.training_set(without, kinds), describe_trunk(self.base.backbone)
            classifier = train_starter(*data, trunk, self.work, self.on_progress)
            with whole_or_absent(folder) as draft:
                classifier.save(draft)
        return StoredClassifier(folder.name, folder).load()

    def features(self, clips: Sequence[Example]) -> tuple[Tensor, Tensor]:
        return starter_features(clips, self.work, self.on_progress, self.base)

    def training_set(
        self, without: Collection[str], kinds: Collection[str] = ()
    ) -> tuple[list[Example], Tensor, Tensor]:
        """Return the clips that have no audio from these folds or kinds, and their features."""
        rows = [at for at in rows_without(self.clips, without) if not holds(self.clips[at], kinds)]
        states, lines = self._features
        return [self.clips[at] for at in rows], states[rows], lines[rows]

    @torch.no_grad()
    def vectors(
        self, model: Model, clips: Sequence[Example], sentences: Sequence[str]
    ) -> tuple[Vectors, Vectors]:
        """Return unit vectors of the clips and of the sentences, for a model of the same trunk."""
        states, _ = self.features(clips)
        with merged(self.towers.backbone, read_factors(model.folder) if model.folder else {}):
            audio = normalize(self.towers.encode_states(states))
            return audio.cpu().numpy(), self.towers.embed_queries([[each] for each in sentences])

    def logits(self, classifier: Classifier, clips: Sequence[Example]) -> Tensor:
        """Return (clips, samples, classes), before calibration."""
        states, lines = (each.half().numpy() for each in self.features(clips))
        return torch.from_numpy(np.stack(list(map(classifier.logits, lines, states))))

    def matching(self, without: Collection[str] = ()) -> Matching:
        """Fit the curve on real clips, each scored by the model that never heard its site."""
        rows = rows_without(self.calibration_clips, without)
        clips = [self.calibration_clips[at] for at in rows]
        return fit_matching(self._unheard_cosines[rows], clips, self.calibration_names)

    def calibration(self, without: Collection[str] = ()) -> Calibration:
        """Calibrate the classifier in the same way."""
        rows = rows_without(self.calibration_clips, without)
        clips = [self.calibration_clips[at] for at in rows]
        return calibration_from(self._unheard_logits[rows], clips)

    @cached_property
    def calibration_names(self) -> list[str]:
        return sorted(_names_heard_in(self.calibration_clips))

    @cached_property
    def _unheard_cosines(self) -> Vectors:
        clips, queries = self.calibration_clips, calibration_queries(self.calibration_names)
        cosines = np.zeros((len(clips), len(queries)), np.float32)
        for fold, rows in rows_by_fold(clips).items():
            audio, text = self.vectors(self.search_model([fold]), clips, queries)
            cosines[rows] = audio[rows] @ text.T
        return cosines

    @cached_property
    def _unheard_logits(self) -> Tensor:
        clips = self.calibration_clips
        logits: dict[int, Tensor] = {}
        for fold, rows in rows_by_fold(clips).items():
            own = self.logits(self.classifier([fold]), [clips[at] for at in rows])
            logits |= dict(zip(rows, own, strict=True))
        return torch.stack([logits[at] for at in range(len(clips))])

    @cached_property
    def _features(self) -> tuple[Tensor, Tensor]:
        return self.features(self.clips)

    def _names(self, kinds: Collection[str]) -> list[str]:
        heard = _names_heard_in([clip for clip in self.clips if not holds(clip, kinds)])
        return [name for name in NAMES if name in heard]

    def _text_side(self, kinds: tuple[str, ...]) -> tuple[Tensor, Factors]:
        """Return the names' directions and the text tower's factors, which every fold shares.

        Only wholly synthetic clips go into them. A pruned trunk shares those of the full one.
        """
        if self.base != BASE:
            return replace(self, base=BASE)._text_side(kinds)
        if not (path := self._folder("text", (), kinds) / "factors.pt").exists():
            names, folds = self._names(kinds), {fold_of(each.site) for each in self.samples}
            with torch.no_grad():
                vectors = normalize(self.towers.encode_states(self.training_set(folds, kinds)[1]))
            directions = unused_directions(vectors.cpu(), len(names) + 1)
            mean = vectors.mean(dim=0).cpu()
            factors = naming_factors(self.towers, names, directions, mean, self.on_progress)
            with whole_or_absent(path.parent) as draft:
                draft.mkdir(parents=True, exist_ok=True)
                torch.save((directions, factors), draft / path.name)
        return torch.load(path)

    def _folder(self, kind: str, without: Collection[str], settings: object) -> Path:
        digest = hashlib.sha256(repr((sorted(without), settings)).encode()).hexdigest()
        return self.work / "starters" / self.base.name / f"{kind}-{digest[:12]}"


def holds(clip: Example, kinds: Collection[str]) -> bool:
    """Say whether any of the kinds is in a clip, or in a recording that went into it."""
    return not _names_heard_in([clip, *clip.made_from]).isdisjoint(kinds)


def _names_heard_in(clips: Sequence[Example]) -> set[str]:
    return {name for clip in clips for s in clip.subjects for name in names_true_of(s.name)}


def rows_by_fold(clips: Sequence[Example]) -> dict[str, list[int]]:
    folds = [fold_of(clip.site) for clip in clips]
    return {fold: [at for at, f in enumerate(folds) if f == fold] for fold in sorted(set(folds))}


def calibration_queries(names: Sequence[str]) -> list[str]:
    return [wording.format(name) for name in names for wording in CALIBRATION_WORDINGS]


def fit_matching(cosines: Vectors, clips: Sequence[Example], names: Sequence[str]) -> Matching:
    """`cosines` is (clips, calibration queries). A pair that may or may not match is left out."""
    true, unknown = (t.repeat(len(CALIBRATION_WORDINGS), 1) for t in truth_tables(clips, names))
    return TAUGHT.refitted(cosines[~unknown], true[~unknown])
