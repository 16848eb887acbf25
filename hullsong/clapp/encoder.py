"""Clips and sentences in, unit vectors out."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from hullsong.audio.sound import Sound
from hullsong.clapp.backbone import Backbone, run_steps
from hullsong.clapp.wording import wordings

Vectors = NDArray[np.float32]


@dataclass(frozen=True)
class Hearing:
    """`vector` is the mean direction of a clip's windows. `state` is the trunk's mean output."""

    vector: Vectors
    state: Vectors
    trunk_identity: str


class Encoder:
    def __init__(self, name: str, backbone: Backbone) -> None:
        self.name = name
        self.backbone = backbone
        self.fingerprint = hashlib.sha256(backbone.identity.encode()).hexdigest()

    @torch.inference_mode()
    def hear(self, sound: Sound) -> Hearing:
        """A clip is a batch of its own, so its vector cannot depend on its neighbours."""
        backbone = self.backbone
        *trunk, projection = backbone.audio_steps
        states = run_steps(trunk, backbone.front_end(sound).to(backbone.device))
        vector = mean_direction(projection.run(states))
        return Hearing(vector, mean_state(states).numpy(), backbone.trunk_identity)

    def embed_clip(self, sound: Sound) -> Vectors:
        return self.hear(sound).vector

    def embed_whole(self, clips: Iterable[Sound]) -> Vectors:
        """One vector for a file: its clips, weighted by their length."""
        return whole_direction([self.embed_clip(clip) * clip.duration_s for clip in clips])

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> Vectors:
        """The mean direction of several names for one sound, each in several wordings."""
        texts = [text for phrase in phrases for text in wordings(phrase)]
        return mean_direction(self.backbone.encode_text(texts))


def mean_direction(features: torch.Tensor) -> Vectors:
    return normalize(normalize(features.float()).mean(dim=0), dim=0).cpu().numpy()


def whole_direction(weighted: Sequence[Vectors]) -> Vectors:
    total = np.sum(weighted, axis=0)
    return total / np.linalg.norm(total)


def mean_state(states: torch.Tensor) -> torch.Tensor:
    """(width,) over windows and any tokens, from values rounded as a cache would round them."""
    return states.half().float().flatten(end_dim=-2).mean(dim=0).cpu()
