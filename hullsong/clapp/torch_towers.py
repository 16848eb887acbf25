"""Run any backbone with torch: in float32 on a CPU, and in mixed precision on a GPU."""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import Backbone, run_steps
from hullsong.clapp.batching import GPU_BATCH_CLIPS, Batcher
from hullsong.clapp.encoder import Vectors
from hullsong.learning.device import mixed_precision, turn_on


class TorchTowers:
    def __init__(self, backbone: Backbone, is_exact: bool, batch_clips: int | None = None) -> None:
        """Only CUDA takes clips in batches, unless `batch_clips` is given."""
        self._backbone = backbone
        self.identity, self.dimensions = backbone.model_identity, backbone.dimensions
        self.logit_scale = backbone.logit_scale
        self.state_width, self.windowing = backbone.state_width, backbone.windowing
        self._is_mixed = backbone.device.type == "cuda" and not is_exact
        self._device_lock = turn_on(backbone.device)
        self.batch_clips = batch_clips or (GPU_BATCH_CLIPS if backbone.device.type == "cuda" else 0)
        self._batcher = Batcher(self._encode_batch, self.batch_clips)

    @torch.inference_mode()
    def encode_together(self, sounds: Sequence[Sound]) -> list[tuple[Vectors, Vectors]]:
        if self.batch_clips:
            return self._batcher.together([self._backbone.prepare(sound) for sound in sounds])
        return [self._encode_alone(sound) for sound in sounds]

    def _encode_alone(self, sound: Sound) -> tuple[Vectors, Vectors]:
        with self._device_lock:
            return self._encode_windows(self._backbone.front_end(sound).to(self._backbone.device))

    @torch.inference_mode()
    def _encode_batch(self, clips: list[Sequence[Any]]) -> list[tuple[Vectors, Vectors]]:
        with self._device_lock:
            both = self._encode_windows(self._backbone.finish(list(chain(*clips))))
        ends = np.cumsum([len(windows) for windows in clips])[:-1]
        return list(zip(*(np.split(each, ends) for each in both), strict=True))

    def _encode_windows(self, windows: Tensor) -> tuple[Vectors, Vectors]:
        *trunk, projection = self._backbone.audio_steps
        with mixed_precision(windows.device) if self._is_mixed else nullcontext():
            states = run_steps(trunk, windows).float()
        return states.cpu().numpy(), projection.run(states).cpu().numpy()

    @torch.inference_mode()
    def project(self, states: Vectors) -> Vectors:
        projection = self._backbone.audio_steps[-1]
        with self._device_lock:
            return projection.run(torch.from_numpy(states).to(self._backbone.device)).cpu().numpy()

    @torch.inference_mode()
    def encode_text(self, texts: Sequence[str]) -> Vectors:
        with self._device_lock:
            return self._backbone.encode_text(texts).cpu().numpy()
