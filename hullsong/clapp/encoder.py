"""Clips and sentences in, unit vectors out."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hullsong.audio.sound import Sound
from hullsong.clapp.identity import of_trunk
from hullsong.clapp.wording import wordings
from hullsong.cores import in_parallel

Vectors = NDArray[np.float32]


class Towers(Protocol):
    """A way to run a model. Any number of threads may call at once."""

    identity: str
    dimensions: int
    logit_scale: float

    def encode_audio(self, sound: Sound) -> tuple[Vectors, Vectors]:
        """For each window, the trunk's output and the projection's."""

    def encode_text(self, texts: Sequence[str]) -> Vectors:
        """(texts, dimensions), not normalised."""


@dataclass(frozen=True)
class AudioEncoding:
    """`vector` is the mean direction of a clip's windows. `state` is the trunk's mean output."""

    vector: Vectors
    state: Vectors
    trunk_identity: str


class Encoder:
    def __init__(self, name: str, towers: Towers) -> None:
        self.name = name
        self.towers = towers
        self.fingerprint = hashlib.sha256(towers.identity.encode()).hexdigest()

    def encode_audio(self, sound: Sound) -> AudioEncoding:
        """A clip is a batch of its own, so its vector cannot depend on its neighbours."""
        states, features = self.towers.encode_audio(sound)
        return AudioEncoding(
            mean_direction(features), mean_state(states), of_trunk(self.towers.identity)
        )

    def embed_clip(self, sound: Sound) -> Vectors:
        return self.encode_audio(sound).vector

    def embed_whole(self, clips: Iterable[Sound]) -> Vectors:
        """One vector for a file: its clips, weighted by their length."""

        def weighted(clip: Sound) -> Vectors:
            return self.embed_clip(clip) * clip.duration_s

        return whole_direction(list(in_parallel(weighted, clips, lambda clip: len(clip.samples))))

    def embed_phrases(self, phrases: Sequence[str]) -> Vectors:
        """The mean direction of several names for one sound, each in several wordings."""
        return mean_direction(
            np.concatenate([self.towers.encode_text(wordings(p)) for p in phrases])
        )


def mean_direction(features: Vectors) -> Vectors:
    return whole_direction(features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12))


def whole_direction(weighted: Sequence[Vectors] | Vectors) -> Vectors:
    total = np.sum(weighted, axis=0)
    return total / np.linalg.norm(total).clip(1e-12)


def mean_state(states: Vectors) -> Vectors:
    """(width,) over windows and any tokens, from values rounded as a cache would round them."""
    return states.astype(np.float16).reshape(-1, states.shape[-1]).mean(axis=0, dtype=np.float32)
