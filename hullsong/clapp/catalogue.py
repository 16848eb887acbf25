"""Find a model by name, among the bare backbones, the starter and an archive's own.

Neither torch nor ONNX Runtime is imported until a model is loaded.
"""

import math
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from hullsong.clapp.card import WEIGHTS_FILE, Card
from hullsong.clapp.encoder import Encoder
from hullsong.clapp.matching import MEASURED, Matching
from hullsong.errors import HullsongError
from hullsong.learning.folders import how_to_fetch, model_folders, read_card, read_weights

if TYPE_CHECKING:
    from hullsong.clapp.backbones.base import Backbone
    from hullsong.clapp.encoder import Towers

# Archives record a starter by its numbered name, so one that was released is never replaced.
STARTER = "starter-2"
QUICK = "starter-2-quick"
DEFAULT_MODEL = QUICK
MOSAIC, PRUNED = "clap-mosaic", "clap-pruned"
# These are the backbones that run in ONNX Runtime, each with its starter.
STARTERS = {MOSAIC: STARTER, PRUNED: QUICK}
BACKBONES = {
    "clap": "LAION CLAP, untuned",
    MOSAIC: "LAION CLAP behind the mosaic front end, untuned",
    PRUNED: "the same with a pruned audio tower, untuned",
    "imagebind": "ImageBind, untuned; non-commercial",
    "tiny": "random weights, for tests",
}
# The lowest and highest pitch that each backbone's front end passes.
_HEARD_HZ = {"clap": (50, 14_000), "imagebind": (20, 8_000)} | dict.fromkeys(STARTERS, (10, 14_000))
PACKAGED = Path(__file__).with_name("models")
PRECISION_VARIABLE = "HULLSONG_PRECISION"
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Model:
    """A backbone, with the adapter in `folder` if there is one."""

    name: str
    backbone: str
    folder: Path | None = None

    @property
    def card(self) -> Card | None:
        return read_card(self.folder, Card) if self.folder else None

    @property
    def untuned(self) -> "Model":
        """The backbone as its makers published it, with their own front end."""
        name = "clap" if self.backbone in STARTERS else self.backbone
        return Model(name, name)

    @property
    def matching(self) -> Matching:
        """The model's own curve, or else the one measured for the nearest model to it."""
        card = self.card
        if card and card.matching:
            return card.matching
        kin = self.name, card and card.base, MOSAIC if self.backbone in STARTERS else "clap"
        return next(MEASURED[name] for name in kin if name and name in MEASURED)

    @property
    def heard_hz(self) -> tuple[float, float]:
        return _HEARD_HZ.get(self.backbone, (0, math.inf))

    def encoder(self) -> Encoder:
        """Return a shared encoder. It may use low precision unless HULLSONG_PRECISION=float32."""
        card = self.card
        with _LOADING:
            return _shared_encoder(self, is_exact(), card.created if card else None)

    def check_backbone(self, identity: str) -> None:
        if (card := self.card) and card.backbone_identity != identity:
            raise HullsongError(
                f"The model {self.name} is an adapter for another backbone than this "
                f"{self.backbone}: load the weights that it was tuned on, or tune it again."
            )

    def load(self) -> "Backbone":
        """Build a new copy in torch, frozen and on the best device, which the caller may alter."""
        from hullsong.clapp.adapter import merge_factors, read_factors
        from hullsong.learning.device import best_device

        backbone = _build(self.backbone)
        self.check_backbone(backbone.identity)
        if self.folder:
            merge_factors(backbone, read_factors(self.folder))
        return backbone.to(best_device()).eval().requires_grad_(False)


class Catalogue:
    def __init__(
        self, own_folder: Path | None = None, starter: Callable[[], str] = lambda: DEFAULT_MODEL
    ) -> None:
        """`starter` gives the model that is meant by the bare name "starter"."""
        self._starter = starter
        self._folders = [PACKAGED, *([own_folder] if own_folder else [])]

    def names(self) -> list[str]:
        return [*model_folders(self._folders), *BACKBONES]

    def find(self, name: str) -> Model:
        name = self._starter() if name == "starter" else name
        folder = model_folders(self._folders).get(name)
        if folder is None and name not in BACKBONES:
            raise HullsongError(
                f"There is no model {name!r} on this machine: {how_to_fetch(self._folders)}"
                f"choose from {', '.join(self.names())}."
            )
        if folder is None:
            return Model(name, name)
        if (backbone := read_card(folder, Card).backbone) not in BACKBONES:
            raise HullsongError(f"The model {name} is an adapter for another backbone, {backbone}.")
        return Model(name, backbone, folder)

    def check(self, name: str) -> None:
        """Raise HullsongError unless the model's card and weights can be read."""
        if folder := self.find(name).folder:
            read_weights(folder / WEIGHTS_FILE)


def is_exact() -> bool:
    """Say whether the user has asked for float32 throughout."""
    precision = os.environ.get(PRECISION_VARIABLE) or "auto"
    if precision not in ("auto", "float32"):
        raise HullsongError(f"{PRECISION_VARIABLE} is {precision!r}: set it to auto or float32.")
    return precision == "float32"


def are_full_and_pruned(backbone: str, other: str) -> bool:
    """Say whether these are the starters' two audio towers, in either order."""
    return {backbone, other} == STARTERS.keys()


@lru_cache(maxsize=2)
def _shared_encoder(model: Model, is_exact: bool, _created: object) -> Encoder:
    """`_created` is in the cache's key, to tell a model from a deleted one of the same name."""

    def in_torch() -> "Towers":
        from hullsong.clapp.torch_towers import TorchTowers

        return TorchTowers(model.load(), is_exact)

    if is_exact or model.backbone not in STARTERS:
        return Encoder(model.name, in_torch())
    from hullsong.clapp.onnx.towers import OnnxTowers

    factors = read_weights(model.folder / WEIGHTS_FILE) if model.folder else {}
    towers = OnnxTowers(factors, in_torch, is_pruned=model.backbone == PRUNED)
    model.check_backbone(towers.identity.backbone)
    return Encoder(model.name, towers)


def _build(name: str) -> "Backbone":
    if name == "tiny":
        from hullsong.clapp.backbones.tiny import TinyBackbone

        return TinyBackbone()
    if name == "imagebind":
        from hullsong.clapp.backbones.imagebind import load_imagebind

        return load_imagebind()
    from hullsong.clapp.backbones.laion import LaionClap, MosaicClap, PrunedClap

    return {"clap": LaionClap, MOSAIC: MosaicClap, PRUNED: PrunedClap}[name]()
