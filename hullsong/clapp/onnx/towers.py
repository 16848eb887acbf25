"""The two ONNX towers as one model. Each is built when it is first needed."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from hullsong.audio.sound import Sound
from hullsong.clapp.encoder import Towers, Vectors
from hullsong.clapp.hub import MOSAIC_IDENTITY
from hullsong.clapp.identity import AdapterDigests, ModelIdentity
from hullsong.clapp.mosaic import mosaic
from hullsong.clapp.onnx.audio_tower import AudioTower
from hullsong.clapp.onnx.text_tower import TextTower
from hullsong.clapp.onnx.weights import Affine, Array, Weights
from hullsong.clapp.pruned import PRUNED_IDENTITY
from hullsong.clapp.windowing import MOSAIC_WINDOWING
from hullsong.learning.cuda import cuda_device


class OnnxTowers:
    dimensions = 512
    state_width: int | None = 768
    windowing = MOSAIC_WINDOWING

    def __init__(
        self, factors: Mapping[str, Array], in_torch: Callable[[], Towers], is_pruned: bool = False
    ) -> None:
        """`in_torch` gives the same model, which encodes the audio if the device is CUDA."""
        self._weights, self._in_torch = Weights(factors, is_pruned), in_torch
        self.logit_scale = float(np.exp(self._weights.tensor("logit_scale_a")))
        backbone = PRUNED_IDENTITY if is_pruned else MOSAIC_IDENTITY
        self.identity = ModelIdentity(backbone)
        if factors:
            adapts_trunk = any(name.startswith("audio.encoder.") for name in factors)
            adapter = AdapterDigests.of(factors, adapts_trunk)
            self.identity = ModelIdentity(backbone, (adapter,))
        self._building, self._building_text = threading.Lock(), threading.Lock()

    def encode_together(self, sounds: Sequence[Sound]) -> list[tuple[Vectors, Vectors]]:
        if self._on_gpu:
            return self._on_gpu.encode_together(sounds)
        return [self._encode_on_cpu(sound) for sound in sounds]

    def _encode_on_cpu(self, sound: Sound) -> tuple[Vectors, Vectors]:
        with self._building:
            tower = self._audio_tower
        return tower.run(mosaic(sound))

    @property
    def batch_clips(self) -> int:
        return self._on_gpu.batch_clips if self._on_gpu else 0

    def project(self, states: Vectors) -> Vectors:
        """The graph keeps these two layers in float32, so NumPy gives the same answer."""
        with self._building:
            first, second = self._projection
        hidden = first.apply(states)
        return second.apply(np.maximum(hidden, 0, out=hidden))

    def encode_text(self, texts: Sequence[str]) -> Vectors:
        with self._building_text:
            tower = self._text_tower
        return tower.run(texts)

    @cached_property
    def _projection(self) -> list[Affine]:
        return [self._weights.layer(f"audio_projection.linear{number}") for number in (1, 2)]

    @property
    def _on_gpu(self) -> Towers | None:
        with self._building:
            return self._gpu_towers

    @cached_property
    def _gpu_towers(self) -> Towers | None:
        return self._in_torch() if cuda_device() else None

    @cached_property
    def _audio_tower(self) -> AudioTower:
        return AudioTower(self._weights, identity=self.identity.audio)

    @cached_property
    def _text_tower(self) -> TextTower:
        return TextTower(self._weights, identity=self.identity.text)
