"""Turn clips and sentences into unit vectors, whichever runtime holds the towers."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hullsong.audio.sound import Sound
from hullsong.clapp.identity import ModelIdentity
from hullsong.clapp.windowing import Windowing
from hullsong.clapp.wording import TEMPLATES, wordings
from hullsong.cores import Item, Result, in_parallel

Vectors = NDArray[np.float32]
States = NDArray[np.float16]

# A batch of this many clips is large enough for BLAS, and takes a few megabytes.
_PROJECTION_BATCH = 1024


class Towers(Protocol):
    """A runtime that holds a model's two towers. Any number of threads may call it at once.

    The audio tower is a trunk and then a projection. `state_width` is the width of the trunk's
    output, or None if that output has tokens, which are too many to store.
    """

    identity: ModelIdentity
    dimensions: int
    logit_scale: float
    state_width: int | None
    windowing: Windowing

    @property
    def batch_clips(self) -> int:
        """The most clips that a GPU takes at once, from as many threads. It is 0 on a CPU."""

    def encode_together(self, sounds: Sequence[Sound]) -> list[tuple[Vectors, Vectors]]:
        """For each clip, return the trunk's output and the projection's, with a row a window.

        The clips go to a GPU as one batch.
        """

    def project(self, states: Vectors) -> Vectors:
        """Map (windows, state_width) to (windows, dimensions), not normalised."""

    def encode_text(self, texts: Sequence[str]) -> Vectors:
        """Return (texts, dimensions), not normalised."""


@dataclass(frozen=True)
class AudioEncoding:
    """`vector` is the mean direction of a clip's windows.

    `states` is the trunk's output, (windows, width), and `state` is its mean, (width,). A trunk
    whose output has tokens gives only that mean as `states`, in one row.
    """

    vector: Vectors
    state: Vectors
    states: States
    trunk_identity: str


class Encoder:
    """A model, ready to embed clips and phrases.

    `fingerprint` names the whole model. `audio_fingerprint` changes only with what moves audio
    vectors, and `text_fingerprint` only with what moves text vectors. Models with the same
    `trunk_identity` can project each other's `AudioEncoding.states`.
    """

    def __init__(self, name: str, towers: Towers) -> None:
        self.name = name
        self.towers = towers
        self.dimensions = towers.dimensions
        self.fingerprint = _sha256(towers.identity.whole)
        self.audio_fingerprint = _sha256(towers.identity.audio)
        self.text_fingerprint = _sha256("; ".join([towers.identity.text, *TEMPLATES]))
        self.trunk_identity = towers.identity.trunk

    def encode_audio(self, sound: Sound) -> AudioEncoding:
        """On a CPU a clip is a batch of its own, so its vector cannot depend on its neighbours."""
        return self.encode_together([sound])[0]

    def encode_together(self, sounds: Sequence[Sound]) -> list[AudioEncoding]:
        return [self._encoding(*each) for each in self.towers.encode_together(sounds)]

    def _encoding(self, states: Vectors, features: Vectors) -> AudioEncoding:
        state = mean_state(states)
        storable = state[None] if self.towers.state_width is None else states
        return AudioEncoding(
            vector=mean_direction(features),
            state=state,
            states=storable.astype(np.float16),
            trunk_identity=self.trunk_identity,
        )

    def in_parallel(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        samples_in: Callable[[Item], int],
    ) -> Iterator[Result]:
        """Do work that encodes audio. A GPU has one batch running while the next one fills."""
        return in_parallel(work, items, samples_in, 2 * self.towers.batch_clips)

    def can_project(self, states: NDArray[Any], duration_s: float) -> bool:
        """Say whether `states` has a row for every window of a clip of that length.

        The mean of several windows is not enough, because the projection is not linear. The
        caller must check that `states` came from this `trunk_identity`.
        """
        needed = self.towers.windowing.count(duration_s), self.towers.state_width
        return np.atleast_2d(states).shape == needed

    def project(self, states: Sequence[NDArray[Any]]) -> Vectors:
        """Return (clips, dimensions) unit vectors from each clip's (windows, width) trunk output.

        No audio is read. Each clip must pass `can_project`.
        """
        vectors = np.empty((len(states), self.dimensions), np.float32)
        for first in range(0, len(states), _PROJECTION_BATCH):
            batch = states[first : first + _PROJECTION_BATCH]
            clips = [each if each.ndim == 2 else each[None] for each in batch]
            directions = _unit_rows(self.towers.project(np.concatenate(clips, dtype=np.float32)))
            if len(directions) > len(clips):
                first_rows = np.cumsum([0, *map(len, clips[:-1])])
                directions = _unit_rows(np.add.reduceat(directions, first_rows))
            vectors[first : first + len(clips)] = directions
        return vectors

    def embed_clip(self, sound: Sound) -> Vectors:
        return self.encode_audio(sound).vector

    def embed_whole(self, clips: Iterable[Sound]) -> Vectors:
        """Return one vector for a file: the mean of its clips, weighted by their length."""

        def weighted(clip: Sound) -> Vectors:
            return self.embed_clip(clip) * clip.duration_s

        vectors = self.in_parallel(weighted, clips, lambda clip: len(clip.samples))
        return whole_direction(list(vectors))

    def embed_phrases(self, phrases: Sequence[str]) -> Vectors:
        """Return the mean direction of several names for one sound, each in several wordings."""
        return mean_direction(
            np.concatenate([self.towers.encode_text(wordings(p)) for p in phrases])
        )


def mean_direction(features: Vectors) -> Vectors:
    """Return the unit vector along the mean of the rows, each of which counts equally."""
    return whole_direction(_unit_rows(features))


def whole_direction(weighted: Sequence[Vectors] | Vectors) -> Vectors:
    """Return the unit vector along the sum of the rows, so that a longer row counts for more."""
    total = np.sum(weighted, axis=0)
    return total / np.linalg.norm(total).clip(1e-12)


def mean_state(states: Vectors | States) -> Vectors:
    """Return the (width,) mean over windows and any tokens.

    Values are first rounded to float16, so that stored and fresh states give the same mean.
    """
    return states.astype(np.float16).reshape(-1, states.shape[-1]).mean(axis=0, dtype=np.float32)


def _unit_rows(rows: Vectors) -> Vectors:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
