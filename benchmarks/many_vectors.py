"""Make up any number of vectors, spread as the starter spreads real recordings.

Each real clip is embedded as it is and in augmented views. The made-up record is a chain of
episodes of 2 to 60 minutes. An episode blends two such embeddings, drifts, and varies from clip to
clip, with the covariance that the views have about their clip. This is done before the audio
tower's projection, and the result goes through that.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.signal import lfilter

from benchmarks.real_sounds import WORK, first_corpus
from hullsong.clapp.card import WEIGHTS_FILE
from hullsong.clapp.catalogue import STARTER, Catalogue
from hullsong.clapp.onnx.weights import Affine, Weights
from hullsong.cores import in_parallel
from hullsong.datasets.augmentation import augment
from hullsong.learning.folders import read_weights

VIEWS = 4
_DRIFT, _JITTER = 0.4, 0.4
_BATCH = 12_000


def real_states(view_count: int = VIEWS) -> np.ndarray:
    """Return the trunk's output for each view of each real clip, (clips, views, 768)."""
    path = WORK / f"real_states_{view_count}.npy"
    if not path.exists():
        encoder, random = Catalogue().find(STARTER).encoder(), np.random.default_rng(0)
        sounds = (example.load() for example in first_corpus())
        views = (augment(s, random) if view else s for s in sounds for view in range(view_count))
        encodings = in_parallel(encoder.encode_audio, views, lambda sound: len(sound.samples))
        states = [each.state for each in encodings]
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, np.reshape(states, (-1, view_count, len(states[0]))))
    return np.load(path)


def projected(states: np.ndarray) -> np.ndarray:
    return _after_first_product(states @ _projection()[0].weight.T)


def made_up_vectors(count: int, view_count: int = VIEWS, seed: int = 0) -> Iterator[np.ndarray]:
    """Yield unit vectors in batches. They are `projected` of `made_up_states`, in half the time."""
    first = _projection()[0].weight.T
    anchors, spreads, axes = _anchors_and_spread(view_count)
    return map(_after_first_product, _episodes(count, anchors @ first, spreads, axes @ first, seed))


def made_up_states(count: int, view_count: int = VIEWS) -> Iterator[np.ndarray]:
    """Yield the trunk's outputs in batches."""
    return _episodes(count, *_anchors_and_spread(view_count), seed=0)


@cache
def _projection() -> tuple[Affine, Affine]:
    weights = Weights(read_weights(Catalogue().find(STARTER).folder / WEIGHTS_FILE))
    return weights.layer("audio_projection.linear1"), weights.layer("audio_projection.linear2")


def _after_first_product(products: np.ndarray) -> np.ndarray:
    first, second = _projection()
    vectors = (products + first.bias).clip(0) @ second.weight.T + second.bias
    return vectors / np.sqrt(np.vecdot(vectors, vectors))[:, None]


def _anchors_and_spread(view_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the real states, and the spreads and axes of the views about their clips."""
    real = real_states(view_count)
    anchors = real.reshape(-1, real.shape[-1])
    about_clip = (real - real.mean(axis=1, keepdims=True)).reshape(anchors.shape)
    _, spreads, axes = np.linalg.svd(about_clip / np.sqrt(len(anchors)), full_matrices=False)
    return anchors, spreads.astype(np.float32), axes.astype(np.float32)


def _episodes(
    count: int, anchors: np.ndarray, spreads: np.ndarray, axes: np.ndarray, seed: int
) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    for first in range(0, count, _BATCH):
        steps, jitter = random.standard_normal((2, _BATCH, len(spreads)), np.float32)
        drift = lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], steps, axis=0).astype(np.float32)
        states = ((_DRIFT * drift + _JITTER * jitter) * spreads) @ axes
        for start, end in pairwise(np.cumsum([0, *random.integers(4, 121, _BATCH // 30)])):
            share = random.beta(1, 3)
            states[start:end] += [1 - share, share] @ anchors[random.choice(len(anchors), 2)]
        yield states[: count - first]
