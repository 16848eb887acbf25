"""A backbone with random weights, for tests: it tells sounds apart but knows no words."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hullsong.audio.sound import Sound
from hullsong.clapp.backbones.base import INPUT_RMS, Backbone, Step
from hullsong.clapp.windowing import Windowing, spread_windows

_RATE_HZ = 8_000
_FFT_SIZE = 1024
_BANDS = 64
_WORD_BUCKETS = 512
_STATE_WIDTH = 128


class TinyBackbone(Backbone):
    dimensions = 64
    identity = "tiny random towers 1"
    logit_scale = 20.0
    state_width = _STATE_WIDTH
    windowing = Windowing(10)

    def __init__(self) -> None:
        super().__init__()
        self.audio, self.text = _tower(_BANDS), _tower(_WORD_BUCKETS)
        self.audio_steps, self.text_steps = _steps(self.audio), _steps(self.text)
        # Unlike torch's generators, this one gives the same numbers in every version.
        random = np.random.RandomState(0)
        for weight in self.parameters():
            values = random.standard_normal(weight.shape) / np.sqrt(weight.shape[-1])
            weight.data = torch.from_numpy(values).float()

    def front_end(self, sound: Sound) -> Tensor:
        """(windows, bands): the mean log spectrum of each 10 s."""
        samples = sound.levelled(INPUT_RMS).resampled(_RATE_HZ).samples
        windows = torch.from_numpy(spread_windows(samples, self.windowing.window_s * _RATE_HZ))
        window = torch.hann_window(_FFT_SIZE)
        spectra = torch.stft(windows, _FFT_SIZE, _FFT_SIZE // 2, window=window, return_complex=True)
        # Real and imaginary parts are squared, as a complex `abs` takes longer than the transform.
        power = torch.view_as_real(spectra.mT).square().mean(dim=1).sum(dim=-1)
        power = power[:, 1:].unflatten(1, (_BANDS, -1)).mean(dim=-1)
        return torch.log10(power + 1e-3)

    def tokenize(self, texts: Sequence[str]) -> Tensor:
        counts = torch.zeros(len(texts), _WORD_BUCKETS)
        for row, text in enumerate(texts):
            for word in re.findall(r"\w+", text.lower()):
                counts[row, zlib.crc32(word.encode()) % _WORD_BUCKETS] += 8
        return counts


def _tower(inputs: int) -> nn.Sequential:
    block = nn.Sequential(nn.Linear(inputs, _STATE_WIDTH), nn.Tanh())
    return nn.Sequential(block, nn.Sequential(nn.Linear(_STATE_WIDTH, TinyBackbone.dimensions)))


def _steps(tower: nn.Sequential) -> list[Step]:
    return [Step(nn.Identity()), *(Step(part, part) for part in tower)]
