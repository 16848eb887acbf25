"""Clips and sentences in, unit vectors out."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize

from hullsong.audio.sound import Sound
from hullsong.clapp.backbone import Backbone
from hullsong.clapp.wording import wordings

Vectors = NDArray[np.float32]


class Encoder:
    def __init__(self, name: str, backbone: Backbone) -> None:
        self.name = name
        self.backbone = backbone
        self.fingerprint = hashlib.sha256(backbone.identity.encode()).hexdigest()

    @torch.inference_mode()
    def embed_clip(self, sound: Sound) -> Vectors:
        """The mean direction of the clip's windows.

        A clip is a batch of its own, so its vector cannot depend on its neighbours.
        """
        return mean_direction(self.backbone.encode_audio(sound))

    def embed_whole(self, clips: Iterable[Sound]) -> Vectors:
        """One vector for a file: its clips, weighted by their length."""
        total = np.sum([self.embed_clip(clip) * clip.duration_s for clip in clips], axis=0)
        return total / np.linalg.norm(total)

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> Vectors:
        """The mean direction of several names for one sound, each in several wordings."""
        texts = [text for phrase in phrases for text in wordings(phrase)]
        return mean_direction(self.backbone.encode_text(texts))


def mean_direction(features: torch.Tensor) -> Vectors:
    return normalize(normalize(features.float()).mean(dim=0), dim=0).cpu().numpy()
