"""The texts that name a model and its parts, so that two models' vectors are never compared.

Archives store these texts and their hashes, so the way that they are written must never change.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

FactorArrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class AdapterDigests:
    """Hashes of an adapter's LoRA factors. A tower that the adapter leaves alone has None."""

    whole: str
    audio: str | None
    text: str | None
    adapts_trunk: bool

    @classmethod
    def of(cls, factors: FactorArrays, adapts_trunk: bool) -> Self:
        """Every backbone keeps its text tower's layers under `text.`."""
        layers = adapted_layers(factors)
        text = [name for name in layers if name.startswith("text.")]
        audio = [name for name in layers if name not in text]
        return cls(
            whole=_digest(factors, layers),
            audio=_digest(factors, audio) if audio else None,
            text=_digest(factors, text) if text else None,
            adapts_trunk=adapts_trunk,
        )


@dataclass(frozen=True)
class ModelIdentity:
    """`backbone` names the pretrained weights and then, after "; ", any audio front end."""

    backbone: str
    adapters: tuple[AdapterDigests, ...] = ()

    @property
    def whole(self) -> str:
        """Names both towers together."""
        return self.backbone + "".join(
            f"; {'adapter' if each.adapts_trunk else 'outer adapter'} {each.whole}"
            for each in self.adapters
        )

    @property
    def trunk(self) -> str:
        """Names the audio tower without its projection, which most adapters leave alone."""
        return self.backbone + "".join(
            f"; adapter {each.whole}" for each in self.adapters if each.adapts_trunk
        )

    @property
    def audio(self) -> str:
        """Names the front end and the audio tower, with its projection."""
        adapters = "".join(f"; adapter {each.audio}" for each in self.adapters if each.audio)
        return f"audio of {self.backbone}{adapters}"

    @property
    def text(self) -> str:
        """Names the text tower, which is the same behind every audio front end."""
        weights, _, _front_end = self.backbone.partition("; ")
        adapters = "".join(f"; adapter {each.text}" for each in self.adapters if each.text)
        return f"text of {weights}{adapters}"


def adapted_layers(factors: Mapping[str, object]) -> list[str]:
    return sorted(name.removesuffix(".up") for name in factors if name.endswith(".up"))


def _digest(factors: FactorArrays, layers: list[str]) -> str:
    digest = hashlib.sha256()
    for name in layers:
        up, down = factors[f"{name}.up"], factors[f"{name}.down"]
        digest.update(name.encode() + up.tobytes() + down.tobytes())
    return digest.hexdigest()
