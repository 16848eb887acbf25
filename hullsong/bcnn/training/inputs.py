"""The network's inputs for labelled clips, computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from hullsong.audio.sound import Sound
from hullsong.bcnn import features
from hullsong.bcnn.card import Trunk
from hullsong.bcnn.settings import Training
from hullsong.datasets.examples import Example
from hullsong.learning.clip_cache import ClipCache
from hullsong.progress import OnProgress, Progress

# The paper's features for this many clips take under a gigabyte.
_CLIPS_IN_MEMORY = 8_000


@dataclass(frozen=True)
class Embeddings:
    """`of` gives the trunk's output for a view of a clip."""

    trunk: Trunk
    of: Callable[[Example, int], Tensor]


class Inputs:
    """`features_of` gives the front end's output for a view of a clip."""

    def __init__(
        self, features_of: Callable[[Example, int], Tensor], embeddings: Embeddings | None
    ) -> None:
        self._features_of, self._embeddings = features_of, embeddings
        self.trunk = embeddings.trunk if embeddings else None
        self.get = lru_cache(_CLIPS_IN_MEMORY)(self._load)

    @classmethod
    def cached(cls, settings: Training, embeddings: Embeddings | None, cache: Path) -> "Inputs":
        front_end = "lines" if settings.network == "lines" else "mel"

        def compute(sound: Sound) -> Tensor:
            return torch.from_numpy(features.features_of(sound, settings))

        kept = ClipCache(cache, f"{front_end} {features.VERSION}", compute)
        return cls(kept.get, embeddings if settings.uses_embedding else None)

    def prepare(self, views: Sequence[tuple[Example, int]], on_progress: OnProgress) -> None:
        for number, view in enumerate(views):
            on_progress(Progress("Computing features", number, len(views)))
            self.get(*view)

    def batch(self, views: Sequence[tuple[Example, int]], device: torch.device) -> list[Tensor]:
        return [
            torch.stack(part).to(device)
            for part in zip(*(self.get(*v) for v in views), strict=True)
        ]

    def _load(self, example: Example, view: int) -> tuple[Tensor, Tensor]:
        embedding = self._embeddings.of(example, view) if self._embeddings else torch.zeros(0)
        return self._features_of(example, view).half(), embedding.half()
