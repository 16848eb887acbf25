"""The two quick towers as one model. Each is built when it is first needed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.clapp.encoder import Towers, Vectors
from hullsong.clapp.hub import MOSAIC_IDENTITY
from hullsong.clapp.identity import with_adapter
from hullsong.clapp.onnx.text_tower import TextTower
from hullsong.clapp.onnx.weights import Array, Weights
from hullsong.cores import core_count

# A sentence is too little work to share among more.
_TEXT_THREADS = 4


class OnnxTowers:
    dimensions = 512

    def __init__(self, factors: Mapping[str, Array], in_torch: Callable[[], Towers]) -> None:
        """`in_torch` gives the same model, which hears instead where there is a CUDA GPU."""
        self._weights, self._in_torch = Weights(factors), in_torch
        self.logit_scale = float(np.exp(self._weights.tensor("logit_scale_a")))
        self.identity = MOSAIC_IDENTITY
        if factors:
            adapts_trunk = any(name.startswith("audio.encoder.") for name in factors)
            self.identity = with_adapter(MOSAIC_IDENTITY, factors, adapts_trunk)
        self._building = threading.Lock()

    def encode_audio(self, sound: Sound) -> tuple[Vectors, Vectors]:
        with self._building:
            hear = self._hear
        return hear(sound)

    def encode_text(self, texts: Sequence[str]) -> Vectors:
        with self._building:
            tower = self._text_tower
        return tower.run(texts)

    @cached_property
    def _hear(self) -> Callable[[Sound], tuple[Vectors, Vectors]]:
        import torch

        from hullsong.clapp.mosaic import mosaic
        from hullsong.clapp.onnx.audio_tower import AudioTower

        if torch.cuda.is_available():
            return self._in_torch().encode_audio
        tower = AudioTower(self._weights)
        return lambda sound: tower.run(mosaic(sound).numpy())

    @cached_property
    def _text_tower(self) -> TextTower:
        return TextTower(self._weights, min(core_count(), _TEXT_THREADS), identity=self.identity)
