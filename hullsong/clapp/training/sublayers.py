"""CLAP's audio trunk as a chain of residual sublayers, whose heads and hidden units can be cut."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

from hullsong.clapp.backbones.laion import MosaicClap

_HEAD_WIDTH, _WINDOW = 24, 8
# Besides its products, a head and a hidden unit take as long as this many more for each token.
_HEAD_OVERHEAD, _UNIT_OVERHEAD = 30_000, 250


class Sublayer(nn.Module, ABC):
    """It adds `output(features(tokens))` to the tokens, which are (clips, tokens, width).

    A unit is a head or a hidden unit. It has `unit_width` features, and takes the time of
    `unit_cost` products. `name` is that of `output` in the backbone, and `kept` lists the features
    that are left. `after` ends a stage.
    """

    unit_width: int
    unit_cost: float

    def __init__(self, name: str, norm: nn.Module, first: nn.Linear, output: nn.Linear) -> None:
        super().__init__()
        self.name, self.norm, self.first, self.output = name, norm, first, output
        self.kept = torch.arange(output.in_features)
        self.after: nn.Module = nn.Identity()

    @abstractmethod
    def features(self, tokens: Tensor) -> Tensor: ...

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.output(self.features(tokens))

    def keeping(self, units: Tensor) -> Self:
        """Return a copy with only these units. Its `output` has still to be fitted."""
        cut = deepcopy(self)
        cut.kept = (units[:, None] * self.unit_width + torch.arange(self.unit_width)).flatten()
        for values in (cut.first.weight, cut.first.bias):
            values.data = values.unflatten(0, (-1, len(self.kept)))[:, cut.kept].flatten(0, 1)
        cut.output.weight.data = self.output.weight[:, cut.kept]
        return cut


class FeedForward(Sublayer):
    unit_width = 1

    def __init__(self, name: str, block: Any) -> None:
        super().__init__(f"{name}.mlp.fc2", block.norm2, block.mlp.fc1, block.mlp.fc2)
        self.unit_cost = block.input_resolution[0] ** 2 * (2 * block.dim + _UNIT_OVERHEAD)

    def features(self, tokens: Tensor) -> Tensor:
        return gelu(self.first(self.norm(tokens)))


class Attention(Sublayer):
    unit_width = _HEAD_WIDTH

    def __init__(self, name: str, block: Any) -> None:
        own, side, shift = block.attn, block.input_resolution[0], block.shift_size
        super().__init__(f"{name}.attn.proj", block.norm1, own.qkv, own.proj)
        self.unit_cost = side**2 * (4 * _HEAD_WIDTH * block.dim + _HEAD_OVERHEAD)
        picture = torch.arange(side**2).view(side, side).roll((-shift, -shift), (0, 1))
        self._windows = picture.unfold(0, _WINDOW, _WINDOW).unfold(1, _WINDOW, _WINDOW).flatten()
        self._bias = own.relative_position_bias_table[own.relative_position_index].permute(2, 0, 1)
        self._mask = block.attn_mask[:, None] if shift else torch.zeros(side**2 // 64, 1, 1, 1)

    def features(self, tokens: Tensor) -> Tensor:
        heads = self.kept[::_HEAD_WIDTH] // _HEAD_WIDTH
        joined = self.first(self.norm(tokens)[:, self._windows])
        parts = joined.view(-1, _WINDOW**2, 3, len(heads), _HEAD_WIDTH)
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        bias = (self._bias[heads] + self._mask).repeat(len(tokens), 1, 1, 1)
        mixed = scaled_dot_product_attention(query, key, value, bias)
        return mixed.transpose(1, 2).reshape(*tokens.shape[:2], -1)[:, self._windows.argsort()]


def sublayers_of(backbone: MosaicClap) -> list[Sublayer]:
    trunk, chain = backbone.audio.encoder, list[Sublayer]()
    for number, stage in enumerate(trunk.layers):
        for place, block in enumerate(stage.blocks):
            name = f"audio.encoder.layers.{number}.blocks.{place}"
            chain += [Attention(name, block), FeedForward(name, block)]
        chain[-1].after = stage.downsample or trunk.norm
    return chain


def run_chain(chain: list[Sublayer], tokens: Tensor) -> Tensor:
    """Map the stem's tokens to the trunk's last, (clips, 64, 768), whose mean is its output."""
    for sublayer in chain:
        tokens = sublayer.after(sublayer(tokens)).float()
    return tokens
