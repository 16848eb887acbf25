"""The text that names a model's weights and front end, and so keeps two models' vectors apart."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

_OUTER = "outer adapter"


def adapted_layers(factors: Mapping[str, object]) -> list[str]:
    return sorted(name.removesuffix(".up") for name in factors if name.endswith(".up"))


def with_adapter(identity: str, factors: Mapping[str, NDArray[Any]], adapts_trunk: bool) -> str:
    digest = hashlib.sha256()
    for name in adapted_layers(factors):
        up, down = factors[f"{name}.up"], factors[f"{name}.down"]
        digest.update(name.encode() + up.tobytes() + down.tobytes())
    return f"{identity}; {'adapter' if adapts_trunk else _OUTER} {digest.hexdigest()}"


def of_trunk(identity: str) -> str:
    """Of the audio tower short of its projection, which most adapters leave alone."""
    return re.sub(rf"; {_OUTER} \w+", "", identity)
