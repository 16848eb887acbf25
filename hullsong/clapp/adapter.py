"""A tuned model as stored: LoRA factors in safetensors, beside a JSON card."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from hullsong.clapp.backbone import Backbone
from hullsong.clapp.card import CARD_FILE, Card
from hullsong.errors import HullsongError

# For each adapted layer, `<name>.down` (rank, inputs) and `<name>.up` (outputs, rank), with any
# scale already applied. The layer's weight gains up @ down.
Factors = dict[str, torch.Tensor]
_WEIGHTS_FILE = "adapter.safetensors"


def read_factors(folder: Path) -> Factors:
    try:
        return load((folder / _WEIGHTS_FILE).read_bytes())
    except (OSError, SafetensorError) as error:
        raise HullsongError(
            f"The weights in {folder} are missing or damaged: restore them."
        ) from error


def save_adapter(folder: Path, card: Card, factors: Factors) -> None:
    """The folder appears whole or not at all."""
    draft = folder.with_name(f".{uuid4().hex}.tmp")
    draft.mkdir(parents=True)
    (draft / _WEIGHTS_FILE).write_bytes(save(factors))
    (draft / CARD_FILE).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")
    draft.rename(folder)


def stacked(first: Factors, second: Factors) -> Factors:
    """One adapter that does what the two do in turn, so that a model needs no other to load."""
    both = {
        name: torch.cat([first[name], second[name]], dim=int(name.endswith(".up")))
        for name in first.keys() & second.keys()
    }
    return first | second | both


def merge_factors(backbone: Backbone, factors: Factors) -> None:
    """Fold the adapter into the weights, after which it costs nothing to run."""
    layers, digest = dict(backbone.named_modules()), hashlib.sha256()
    for name in sorted(name.removesuffix(".up") for name in factors if name.endswith(".up")):
        up, down, layer = factors[f"{name}.up"], factors[f"{name}.down"], layers.get(name)
        if not isinstance(layer, torch.nn.Linear) or layer.weight.shape != (len(up), down.shape[1]):
            raise HullsongError(
                f"The adapter is for another backbone: {name} does not fit this one."
            )
        layer.weight.data = layer.weight.data + (up.float() @ down.float()).to(layer.weight.device)
        digest.update(name.encode() + up.numpy().tobytes() + down.numpy().tobytes())
    backbone.identity = f"{backbone.identity}; adapter {digest.hexdigest()}"


@contextmanager
def merged(backbone: Backbone, factors: Factors) -> Iterator[None]:
    """The adapter folded in for a while."""
    identity, weights = (
        backbone.identity,
        [(weight, weight.data) for weight in backbone.parameters()],
    )
    merge_factors(backbone, factors)
    try:
        yield
    finally:
        backbone.identity = identity
        for weight, original in weights:
            weight.data = original
