"""The paper's custom network and ResNets, and the smaller default, each in three variants."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from hullsong.bcnn.features import LINE_BINS, LINE_CHANNELS, MEL_BANDS, MEL_FRAMES
from hullsong.bcnn.layers import PAPER_RAW_SCALE, Flipout, MonteCarloDropout, Sampling, Weighted
from hullsong.bcnn.lines_sampler import (
    CONVOLUTION_DROPOUT_SHARE,
    DROPOUT_SHARE,
    LINES_PLACES,
    MOST_CONVOLUTION_DRAWS,
)
from hullsong.bcnn.settings import Training, Variant

_L2_WEIGHT = 0.001
# At its full weight, the KL term of so many weights drowns the few clips that there are to learn
# from, as soon as the scales are free to move.
_KL_WEIGHT = 0.02
_SCALE_RATE_FACTOR = 10
# This is a scale of 0.007, or about a fifth of a fresh weight.
_LINES_RAW_SCALE = -5.0
_CUSTOM_FILTERS = (16, 32, 48, 64, 80)
_RESNET_FILTERS = (16, 32, 64)
_LINES_FILTERS = (32, 48, 64, 64)
_LINES_FEATURES = 128


class Network(nn.Module, ABC):
    """A `trunk`, which is drawn at most `trunk_draws` times, and then the `sampled` layers."""

    trunk_draws = 1
    sampled: nn.Module
    # L2 regularises the weights of these layers, unless they have a prior.
    decayed: tuple[type[nn.Module], ...] = (nn.Conv2d,)

    @abstractmethod
    def trunk(self, features: Tensor, embedding: Tensor) -> Tensor: ...

    def forward(self, features: Tensor, embedding: Tensor, samples: int = 1) -> Tensor:
        """Return logits, (clips, samples, classes). `embedding` is (clips, 0) if it is not used."""
        draws = min(samples, self.trunk_draws)
        inputs = (each.float().repeat_interleave(draws, dim=0) for each in (features, embedding))
        shared = self.trunk(*inputs).unflatten(0, (-1, draws))[:, torch.arange(samples) % draws]
        return self.sampled(shared.flatten(0, 1)).unflatten(0, (-1, samples))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def seed(self, seed: int | None) -> None:
        """Seed the sampling layers. With None, they give their means."""
        generator = None if seed is None else torch.Generator(self.device).manual_seed(seed)
        for layer in self.modules():
            if isinstance(layer, Sampling):
                layer.generator = generator

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Return the means and Flipout's scales apart, each with a factor for its learning rate.

        Adam moves a parameter by about the rate at each step. A raw scale has several units to go,
        and at the rate of the means it would end where it began.
        """
        scales = [layer.raw_scale for layer in self.modules() if isinstance(layer, Flipout)]
        means = [each for each in self.parameters() if each not in set(scales)]
        return [{"params": means, "factor": 1}, {"params": scales, "factor": _SCALE_RATE_FACTOR}]

    def penalty(self, training_clips: int) -> Tensor:
        """Return the prior's part of a clip's loss: Flipout's KL per training clip, or else L2."""
        bayesian = [layer for layer in self.modules() if isinstance(layer, Flipout)]
        plain = set(self.modules()) - {layer.mean for layer in bayesian}
        terms = [_KL_WEIGHT * layer.divergence() / training_clips for layer in bayesian] + [
            _L2_WEIGHT * layer.get_parameter("weight").square().sum()
            for layer in self.modules()
            if layer in plain and isinstance(layer, self.decayed)
        ]
        return torch.stack(terms).sum()


class LayerFactory:
    """A maker of the layers that differ between variants."""

    def __init__(self, variant: Variant, raw_scale: float = PAPER_RAW_SCALE) -> None:
        self._variant, self._raw_scale = variant, raw_scale

    def weighted(self, layer: Weighted) -> nn.Module:
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
        return Flipout(layer, self._raw_scale) if self._variant == "flipout" else layer

    def dropout(self, share: float = DROPOUT_SHARE) -> nn.Module:
        return MonteCarloDropout(share) if self._variant == "dropout" else nn.Identity()

    def convolution(
        self, inputs: int, outputs: int, size: tuple[int, int], stride: int = 1
    ) -> nn.Sequential:
        """The convolution is padded to keep the shape, and is followed by batch norm."""
        frames, bands = size
        return nn.Sequential(
            nn.ZeroPad2d(((bands - 1) // 2, bands // 2, (frames - 1) // 2, frames // 2)),
            self.weighted(nn.Conv2d(inputs, outputs, size, stride, bias=False)),
            nn.BatchNorm2d(outputs),
        )


class PaperNetwork(Network):
    """Every layer after the input's batch norm is sampled."""

    def __init__(self, settings: Training, classes: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.AvgPool2d((settings.time_pooling, 1)), nn.BatchNorm2d(1))
        build = _custom_layers if settings.network == "custom" else _resnet_layers
        self.sampled = nn.Sequential(*build(settings, LayerFactory(settings.variant), classes))

    def trunk(self, features: Tensor, embedding: Tensor) -> Tensor:
        return self.stem(features[:, None]).contiguous(memory_format=torch.channels_last)


def _custom_layers(settings: Training, factory: LayerFactory, classes: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    channels, frames, bands = 1, MEL_FRAMES // settings.time_pooling, MEL_BANDS
    for full in _CUSTOM_FILTERS:
        filters = round(full * settings.width)
        for inputs in (channels, filters):
            layers += [factory.convolution(inputs, filters, (10, 5)), nn.ReLU()]
        if full != _CUSTOM_FILTERS[-1]:
            layers.append(nn.MaxPool2d((min(2, frames), 2)))
            frames, bands = max(1, frames // 2), bands // 2
        layers.append(factory.dropout())
        channels = filters
    dense = factory.weighted(nn.Linear(channels * frames * bands, 32))
    return [*layers, nn.Flatten(), dense, nn.ReLU(), factory.weighted(nn.Linear(32, classes))]


def _resnet_layers(settings: Training, factory: LayerFactory, classes: int) -> list[nn.Module]:
    """He et al. 2016: three stages of n blocks, for a depth of 6n + 2."""
    blocks = (int(settings.network.removeprefix("resnet")) - 2) // 6
    widths = [round(full * settings.width) for full in _RESNET_FILTERS]
    layers: list[nn.Module] = [factory.convolution(1, widths[0], (3, 3)), nn.ReLU()]
    for inputs, filters in zip([widths[0], *widths], widths, strict=False):
        for block in range(blocks):
            layers += [_Residual(factory, filters if block else inputs, filters), factory.dropout()]
    output = factory.weighted(nn.Linear(widths[-1], classes))
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), output]


class _Residual(nn.Module):
    """A residual block, which halves the resolution if it adds filters."""

    def __init__(self, factory: LayerFactory, inputs: int, outputs: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            factory.convolution(inputs, outputs, (3, 3), stride=1 + (inputs != outputs)),
            nn.ReLU(),
            factory.convolution(outputs, outputs, (3, 3)),
        )
        self.shortcut: nn.Module = nn.Identity()
        if inputs != outputs:
            self.shortcut = factory.weighted(nn.Conv2d(inputs, outputs, 1, stride=2))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.relu(self.path(inputs) + self.shortcut(inputs))


class LinesNetwork(Network):
    """Convolutions along frequency, beside the embedding.

    Every layer is sampled, unless the settings keep that to the head, which is the last two.
    `LinesSampler` runs the trained network, and must change with it.
    """

    decayed = (nn.Conv1d, nn.Linear)

    def __init__(self, settings: Training, classes: int, embedding_size: int) -> None:
        super().__init__()
        factory = LayerFactory(settings.variant, _LINES_RAW_SCALE)
        early = factory if settings.sampled == "all" else LayerFactory("deterministic")
        self.trunk_draws = MOST_CONVOLUTION_DRAWS if early is factory else 1
        layers: list[nn.Module] = []
        for inputs, filters in zip((LINE_CHANNELS, *_LINES_FILTERS), _LINES_FILTERS, strict=False):
            convolution = early.weighted(nn.Conv1d(inputs, filters, 5, padding=2, bias=False))
            # Stored weights are named by their place, so the dropout shares that of the ReLU.
            activation = nn.Sequential(nn.ReLU(), early.dropout(CONVOLUTION_DROPOUT_SHARE))
            layers += [convolution, nn.MaxPool1d(2), nn.BatchNorm1d(filters), activation]
        self.spectra = nn.Sequential(
            *layers,
            nn.AdaptiveMaxPool1d(LINES_PLACES),
            nn.Flatten(),
            nn.Dropout(DROPOUT_SHARE),
            early.weighted(nn.Linear(_LINES_FILTERS[-1] * LINES_PLACES, _LINES_FEATURES)),
        )
        self.embedding = _embedding_branch(embedding_size, early) if embedding_size else None
        # This linear path from the embedding to the outputs is not trained with the rest.
        self.bypass: Tensor
        self.register_buffer("bypass", torch.zeros(embedding_size, classes))
        self.sampled = nn.Sequential(
            factory.dropout(),
            factory.weighted(nn.Linear(_LINES_FEATURES, 64)),
            nn.ReLU(),
            factory.dropout(),
            factory.weighted(nn.Linear(64, classes)),
        )

    def trunk(self, features: Tensor, embedding: Tensor) -> Tensor:
        state = self.spectra(_jittered(features) if self.training else features)
        return torch.relu(state + self.embedding(embedding) if self.embedding else state)

    def forward(self, features: Tensor, embedding: Tensor, samples: int = 1) -> Tensor:
        bypassed = embedding.float() @ self.bypass
        return super().forward(features, embedding, samples) + bypassed[:, None]

    @torch.no_grad()
    def blend_last_output(self, own_share: float, weights: Tensor, bias: float) -> None:
        """Scale the last logit by `own_share`, and add a linear function of the embedding."""
        *_, output = (layer for layer in self.sampled.modules() if isinstance(layer, nn.Linear))
        output.weight[-1] *= own_share
        output.bias[-1] = own_share * output.bias[-1] + bias
        self.bypass[:, -1] = weights


def _jittered(spectra: Tensor) -> Tensor:
    """Augment a batch of line spectra with a slightly different speed and another recorder."""
    count, device = len(spectra), spectra.device
    shifts = torch.randint(-6, 7, (count, 1, 1), device=device)
    bins = (torch.arange(LINE_BINS, device=device) + shifts).clamp(0, LINE_BINS - 1)
    moved = torch.cat([spectra[:, :-1].take_along_dim(bins, dim=2), spectra[:, -1:]], dim=1)
    colour = torch.randn(count, 1, 12, device=device) * 2.5 / 15
    moved[:, :1] += nn.functional.interpolate(colour, LINE_BINS, mode="linear")
    return moved


def _embedding_branch(size: int, factory: LayerFactory) -> nn.Sequential:
    return nn.Sequential(
        nn.BatchNorm1d(size, affine=False),
        nn.Dropout(DROPOUT_SHARE),
        factory.weighted(nn.Linear(size, _LINES_FEATURES)),
        # Half of the clips lose their embedding, or the network would learn to ignore the spectra.
        nn.Dropout1d(0.5),
    )


def build_network(settings: Training, classes: int, embedding_size: int) -> Network:
    if settings.network == "lines":
        return LinesNetwork(settings, classes, embedding_size)
    return PaperNetwork(settings, classes)


class GroupNetwork(Network):
    """Two Flipout layers on the embedding alone, with a sigmoid for each broad group."""

    def __init__(self, groups: int, embedding_size: int) -> None:
        super().__init__()
        factory = LayerFactory("flipout", _LINES_RAW_SCALE)
        self.stem = nn.Sequential(
            nn.BatchNorm1d(embedding_size, affine=False), nn.Dropout(DROPOUT_SHARE)
        )
        self.sampled = nn.Sequential(
            factory.weighted(nn.Linear(embedding_size, _LINES_FEATURES)),
            nn.ReLU(),
            factory.weighted(nn.Linear(_LINES_FEATURES, groups)),
        )

    def trunk(self, features: Tensor, embedding: Tensor) -> Tensor:
        return self.stem(embedding)
