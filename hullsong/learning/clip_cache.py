"""Features of labelled clips, kept on disk."""

import hashlib
import io
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from hullsong.audio.sound import Sound
from hullsong.datasets.augmentation import augment
from hullsong.datasets.examples import Example
from hullsong.errors import HullsongError


class ClipCache:
    """A function's result for each clip, kept in files so that a resumed run need not repeat it.

    View 0 is the clip itself, and each other view is an augmentation that the number seeds.
    """

    def __init__(self, folder: Path, identity: str, compute: Callable[[Sound], Tensor]) -> None:
        self._folder = folder / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._compute = compute

    def path_of(self, example: Example, view: int) -> Path:
        return self._folder / f"{_digest(example, view).hex()[:24]}.npy"

    def get(self, example: Example, view: int = 0) -> Tensor:
        path = self.path_of(example, view)
        # A file that was cut short does not load, so the write need not be atomic.
        with suppress(OSError, ValueError, EOFError):
            return torch.from_numpy(np.load(path)).float()
        sound = example.load()
        if view:
            sound = augment(sound, _generator(sound, view))
        with torch.no_grad():
            values = self._compute(sound).half().cpu().contiguous().numpy()
        # NumPy's own writing does not say why it failed.
        np.save(content := io.BytesIO(), values)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.getbuffer())
        except OSError as error:
            raise HullsongError(
                f"Cannot keep features in {self._folder} ({error.strerror}): make room, then run "
                "the same command to go on."
            ) from error
        return torch.from_numpy(values).float()


def _generator(sound: Sound, view: int) -> np.random.Generator:
    """The audio seeds it, so that a data set trains the same model in any folder."""
    return np.random.default_rng([view, zlib.crc32(sound.samples.tobytes())])


def _digest(example: Example, view: int) -> bytes:
    return hashlib.sha256(f"{example.key}|{view}".encode()).digest()
