"""The interface that every pretrained pair of towers implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from hullsong.audio.sound import Sound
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

    def prepare(self, sound: Sound) -> Sequence[Any]:
        """Do the part of the front end that needs a CPU, and return something for each window."""
        return list(self.front_end(sound))

    def finish(self, windows: Sequence[Any]) -> Tensor:
        """Do the rest on the device, for the prepared windows of any number of clips."""
        return torch.stack(list(windows)).to(self.device)

    @abstractmethod
    def tokenize(self, texts: Sequence[str]) -> Tensor:
        """Return the input of the first text step, (texts, ...)."""

    def encode_text(self, texts: Sequence[str]) -> Tensor:
        """Return (texts, dimensions), not normalised."""
        return run_steps(self.text_steps, self.tokenize(texts).to(self.device))
