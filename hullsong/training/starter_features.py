"""What both starter models read from a clip, computed in one pass and kept on disk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hullsong.audio.sound import Sound
from hullsong.bcnn import features
from hullsong.clapp.catalogue import MOSAIC, Model
from hullsong.clapp.encoder import Encoder
from hullsong.datasets.examples import Example
from hullsong.learning.clip_cache import ClipCache
from hullsong.progress import OnProgress, Progress, quietly

BASE = Model(MOSAIC, MOSAIC)
_LINES_SHAPE = features.LINE_CHANNELS, features.LINE_BINS


def starter_features(
    clips: Sequence[Example], work: Path, on_progress: OnProgress = quietly, base: Model = BASE
) -> tuple[Tensor, Tensor]:
    """Return the trunk's output, (clips, 768), and the line spectra, (clips, 7, 512).

    The trunk is the 8-bit one that indexing runs, so training sees what an archive will hold.
    """
    encoder = base.encoder()
    identity = f"{encoder.trunk_identity} as indexed, and lines {features.VERSION}"
    cache, rows = ClipCache(work / "features", identity, partial(_both, encoder)), []
    for number, clip in enumerate(clips):
        on_progress(Progress("Computing features", number, len(clips)))
        rows.append(cache.get(clip))
    both, size = torch.stack(rows), _LINES_SHAPE[0] * _LINES_SHAPE[1]
    return both[:, :-size], both[:, -size:].unflatten(1, _LINES_SHAPE)


def _both(encoder: Encoder, sound: Sound) -> Tensor:
    state = encoder.encode_audio(sound).state
    return torch.from_numpy(np.append(state, features.line_spectra(sound)))
