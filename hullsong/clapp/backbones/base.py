"""The interface that every pretrained pair of towers implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from hullsong.audio.sound import Samples, Sound
from hullsong.clapp.identity import AdapterDigests, ModelIdentity
from hullsong.clapp.windowing import Windowing

# This is about the level of the everyday recordings that the towers were trained on.
INPUT_RMS = 0.1


@dataclass(frozen=True)
class Step:
    """A stage of a tower. `layers` is the module whose linear layers LoRA may adapt."""

    run: Callable[[Tensor], Tensor]
    layers: nn.Module | None = None


def run_steps(steps: Sequence[Step], state: Tensor) -> Tensor:
    for step in steps:
        state = step.run(state)
    return state


class Backbone(nn.Module, ABC):
    """An audio tower and a text tower that end in one space of `dimensions`.

    A tower is a list of steps: a stem, the blocks, and the projection. Training runs the frozen
    early steps once and keeps their output. Between text steps, padding is rows of zeros.

    `identity` names the pretrained weights and then, after "; ", the front end. It must change
    whenever the vectors would, because archives use it to keep two models' vectors apart.
    `adapters` lists the adapters that have been folded into the weights. `state_width` is the
    width of the audio projection's input, or None if that input has tokens.
    """

    dimensions: int
    identity: str
    adapters: tuple[AdapterDigests, ...] = ()
    logit_scale: float
    state_width: int | None
    windowing: Windowing
    audio_steps: list[Step]
    text_steps: list[Step]

    @property
    def model_identity(self) -> ModelIdentity:
        return ModelIdentity(self.identity, self.adapters)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def front_end(self, sound: Sound) -> Tensor:
        """Return a clip's features, (windows, ...). Neither gain nor offset may change them."""

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> Tensor:
        """Return the input of the first text step, (texts, ...)."""

    def encode_text(self, texts: Sequence[str]) -> Tensor:
        """Return (texts, dimensions), not normalised."""
        return run_steps(self.text_steps, self.tokenize(texts).to(self.device))


def spread_windows(samples: Samples, size: int, count: int | None = None) -> Tensor:
    """Cut (windows, size) evenly from the samples, by default as few as cover them all.

    Audio shorter than a window is looped: silence in its place would tell the tower its length.
    """
    if len(samples) <= size:
        return torch.from_numpy(np.resize(samples, size))[None]
    starts = np.linspace(0, len(samples) - size, count or -(-len(samples) // size))
    return torch.from_numpy(np.stack([samples[at : at + size] for at in starts.astype(int)]))
