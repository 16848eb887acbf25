"""Run CLAP's audio tower in ONNX Runtime."""

from functools import partial

import numpy as np

from hullsong.clapp.onnx.sessions import cached_network, open_session
from hullsong.clapp.onnx.weights import Array, Weights


class AudioTower:
    """Each call takes one core, and any number may run at once."""

    def __init__(
        self, weights: Weights, is_exact: bool = False, identity: str | None = None
    ) -> None:
        """With the weights' `identity`, the network is cached on disk."""
        write = partial(_write, weights, is_exact)
        network = cached_network(f"{identity} {is_exact}", write) if identity else write()
        self._session = open_session(network)

    def run(self, windows: Array) -> tuple[Array, Array]:
        """Map (windows, 1024 frames, 64 bands) to the trunk's and the projection's outputs."""
        results = [self._session.run(None, {"window": window}) for window in windows]
        states, vectors = map(np.concatenate, zip(*results, strict=True))
        return states, vectors


def _write(weights: Weights, is_exact: bool) -> bytes:
    from hullsong.clapp.onnx.audio_graph import write_audio_graph  # onnx is slow to import.

    return write_audio_graph(weights, is_exact)
