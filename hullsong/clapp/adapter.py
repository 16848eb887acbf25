"""Read and save an adapter's LoRA factors, and fold them into a backbone in torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from hullsong.clapp.backbones.base import Backbone
from hullsong.clapp.card import WEIGHTS_FILE, Card
from hullsong.clapp.identity import AdapterDigests, adapted_layers
from hullsong.errors import HullsongError
from hullsong.learning.folders import read_weights, save_model

# For each adapted layer, `<name>.down` (rank, inputs) and `<name>.up` (outputs, rank), with any
# scale already applied. The layer's weight gains up @ down.
Factors = dict[str, torch.Tensor]


def read_factors(folder: Path) -> Factors:
    return {name: torch.tensor(each) for name, each in read_weights(folder / WEIGHTS_FILE).items()}


def save_adapter(folder: Path, card: Card, factors: Factors) -> None:
    save_model(folder / WEIGHTS_FILE, card, {n: f.numpy() for n, f in factors.items()})


def stacked(first: Factors, second: Factors) -> Factors:
    """Join two adapters into one, so that a model tuned from another loads without it."""
    both = {
        name: torch.cat([first[name], second[name]], dim=int(name.endswith(".up")))
        for name in first.keys() & second.keys()
    }
    return first | second | both


def merge_factors(backbone: Backbone, factors: Factors) -> None:
    """Fold the adapter into the weights, after which it costs nothing to run."""
    layers, names = dict(backbone.named_modules()), adapted_layers(factors)
    trunk = {m for step in backbone.audio_steps[:-1] if step.layers for m in step.layers.modules()}
    for name in names:
        up, down, layer = factors[f"{name}.up"], factors[f"{name}.down"], layers.get(name)
        if not isinstance(layer, torch.nn.Linear) or layer.weight.shape != (len(up), down.shape[1]):
            raise HullsongError(
                f"The adapter is for another backbone: {name} does not fit this one."
            )
        layer.weight.data = layer.weight.data + (up.float() @ down.float()).to(layer.weight.device)
    arrays = {name: factor.numpy() for name, factor in factors.items()}
    adapts_trunk = any(layers[name] in trunk for name in names)
    backbone.adapters += (AdapterDigests.of(arrays, adapts_trunk),)


@contextmanager
def merged(backbone: Backbone, factors: Factors) -> Iterator[None]:
    """Fold the adapter in for the length of the block, and then restore the weights."""
    adapters = backbone.adapters
    weights = [(weight, weight.data) for weight in backbone.parameters()]
    merge_factors(backbone, factors)
    try:
        yield
    finally:
        backbone.adapters = adapters
        for weight, original in weights:
            weight.data = original
