import numpy as np
import pytest
import torch
from open_clip.audio.dsp import log_mel_spectrogram

from hullsong.audio.sound import Sound
from hullsong.learning.baselines import mean_log_mel
from tests.making import noise, tone


def test_the_mean_log_mel_is_open_clips():
    samples = tone(3, rate_hz=32_000) + noise(3, rate_hz=32_000)
    sound = Sound(samples.astype(np.float32), 32_000).levelled(0.1)
    frames = log_mel_spectrogram(torch.from_numpy(sound.samples), 32_000, 4096, 2048, 64, 10, 14e3)
    assert mean_log_mel(sound).tolist() == pytest.approx(frames.mean(dim=-1).tolist(), abs=0.001)
