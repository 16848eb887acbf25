"""The baselines that a trained model must beat: linear probes on frozen features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torchaudio.transforms import MelSpectrogram

from hullsong.audio.sound import Sound
from hullsong.datasets.examples import Example
from hullsong.learning.clip_cache import ClipCache

Matrix = NDArray[np.floating]
_RATE_HZ, _RMS = 32_000, 0.1
_MEL_POWER = MelSpectrogram(_RATE_HZ, 4096, hop_length=2048, f_min=10, f_max=14_000, n_mels=64)


def mean_log_mel(sound: Sound) -> torch.Tensor:
    """Return the mean level in 64 bands from 10 Hz to 14 kHz, in decibels."""
    samples = torch.from_numpy(sound.levelled(_RMS).resampled(_RATE_HZ).samples)
    return (10 * _MEL_POWER(samples).clamp(min=1e-10).log10()).mean(dim=-1)


def mean_log_mels(examples: Sequence[Example], cache: Path) -> Matrix:
    spectra = ClipCache(cache, "mean log-mel", mean_log_mel)
    return np.stack([spectra.get(example) for example in examples])


def probe_scores(
    train: Matrix, train_truth: NDArray[np.bool_], test: Matrix, is_balanced: bool = True
) -> Matrix:
    """Fit a logistic regression for each query. One with a single class scores every clip 0."""
    scaler = StandardScaler().fit(train)
    scores = np.zeros((len(test), train_truth.shape[1]))
    for query, truth in enumerate(train_truth.T):
        if truth.any() and not truth.all():
            weights = "balanced" if is_balanced else None
            probe = LogisticRegression(C=0.1, class_weight=weights, max_iter=1000)
            probe.fit(scaler.transform(train), truth)
            scores[:, query] = probe.predict_proba(scaler.transform(test))[:, 1]
    return scores
