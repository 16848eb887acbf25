"""Models by name. Nothing heavy is imported until one is loaded."""

import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from hullsong.errors import HullsongError

if TYPE_CHECKING:
    from hullsong.clapp.backbone import Backbone
    from hullsong.clapp.encoder import Encoder

DEFAULT_MODEL = "clap"
BACKBONES = ("clap", "tiny")
_LOADING = threading.Lock()


def check_model_name(name: str) -> None:
    if name not in BACKBONES:
        raise HullsongError(f"There is no model {name!r}: choose from {', '.join(BACKBONES)}.")


def load_encoder(name: str) -> "Encoder":
    check_model_name(name)
    with _LOADING:
        return _cached_encoder(name)


@lru_cache(maxsize=2)
def _cached_encoder(name: str) -> "Encoder":
    from hullsong.clapp.encoder import Encoder

    return Encoder(name, load_backbone(name))


def load_backbone(name: str) -> "Backbone":
    if name == "tiny":
        from hullsong.clapp.tiny import TinyBackbone

        return TinyBackbone()
    from hullsong.clapp.laion import LaionClap

    return LaionClap()
