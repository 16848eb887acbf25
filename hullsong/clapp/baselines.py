"""What a tuned model must beat: linear probes on frozen features."""

import numpy as np
import torch
from open_clip.audio.dsp import log_mel_spectrogram
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from hullsong.audio.sound import Sound
from hullsong.clapp.backbone import INPUT_RMS
from hullsong.clapp.metrics import Scores, Truth

_RATE_HZ = 32_000


def mean_log_mel(sound: Sound) -> torch.Tensor:
    """(64 bands,) from 10 Hz to 14 kHz, in decibels."""
    samples = torch.from_numpy(sound.levelled(INPUT_RMS).resampled(_RATE_HZ).samples)
    return log_mel_spectrogram(samples, _RATE_HZ, 4096, 2048, 64, 10, 14_000).mean(dim=-1)


def probe_scores(train: Scores, train_truth: Truth, test: Scores) -> Scores:
    """A logistic regression for each query. One that cannot be learned scores every clip lowest."""
    scaler = StandardScaler().fit(train)
    scores = np.zeros((len(test), train_truth.shape[1]))
    for query, truth in enumerate(train_truth.T):
        if truth.any() and not truth.all():
            probe = LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000)
            scores[:, query] = probe.fit(scaler.transform(train), truth).predict_proba(
                scaler.transform(test)
            )[:, 1]
    return scores
