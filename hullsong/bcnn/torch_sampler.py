"""Sample a network in torch, as training does for all of them and inference for the paper's."""

import threading
import zlib
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hullsong.audio.sound import Samples
from hullsong.bcnn.card import Card
from hullsong.bcnn.lines_sampler import Weights
from hullsong.bcnn.networks import Network, build_network
from hullsong.bcnn.settings import Training
from hullsong.learning.device import best_device, mixed_precision, turn_on


class TorchSampler:
    def __init__(self, card: Card, weights: Weights) -> None:
        self._settings, size = card.settings, card.trunk.size if card.trunk else 0
        self.network = build_network(card.settings, len(card.outputs.classes), size)
        self.network.load_state_dict({name: torch.tensor(w) for name, w in weights.items()})
        self.network.to(best_device()).eval()
        # The network's layers share one random generator, so clips must take turns.
        self._lock = threading.Lock()

    def logits(self, features: NDArray[np.float16], embedding: NDArray[np.float16]) -> Samples:
        inputs = torch.tensor(features), torch.tensor(embedding)
        with self._lock, turn_on(self.network.device):
            return sample_logits(self.network, *inputs, self._settings).numpy()


def weights_of(network: nn.Module) -> Weights:
    return {name: each.cpu().contiguous().numpy() for name, each in network.state_dict().items()}


@torch.no_grad()
def sample_logits(
    network: Network, features: Tensor, embedding: Tensor, settings: Training
) -> Tensor:
    """Return (samples, classes). The clip's features seed the draws, so its answer is fixed."""
    network.seed(zlib.crc32(features.contiguous().numpy().tobytes()))
    inputs = features[None].to(network.device), embedding[None].to(network.device)
    with mixed_precision(network.device) if network.device.type == "cuda" else nullcontext():
        return network(*inputs, settings.sample_count)[0].float().cpu()
