"""Features of labelled clips, kept on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

import numpy as np
import torch
from torch import Tensor

from hullsong.audio.sound import Sound
from hullsong.datasets.augmentation import augment
from hullsong.datasets.examples import Example


class ClipCache:
    """What a function makes of clips, in files. A run that was stopped need not repeat them.

    View 0 is the clip itself, and each other view is an augmentation that the number seeds.
    """

    def __init__(self, folder: Path, identity: str, compute: Callable[[Sound], Tensor]) -> None:
        self._folder = folder / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._compute = compute

    def path_of(self, example: Example, view: int) -> Path:
        return self._folder / f"{_digest(example, view).hex()[:24]}.npy"

    def get(self, example: Example, view: int = 0) -> Tensor:
        path = self.path_of(example, view)
        if not path.exists():
            sound = example.load()
            if view:
                sound = augment(sound, np.random.default_rng(list(_digest(example, view))))
            with torch.no_grad():
                values = self._compute(sound).half().cpu().numpy()
            self._folder.mkdir(parents=True, exist_ok=True)
            np.save(draft := path.with_name(f"{uuid4().hex}.tmp.npy"), values)
            draft.replace(path)
        return torch.from_numpy(np.load(path)).float()


def _digest(example: Example, view: int) -> bytes:
    return hashlib.sha256(f"{example.key}|{view}".encode()).digest()
