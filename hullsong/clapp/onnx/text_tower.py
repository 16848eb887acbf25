"""CLAP's text tower, RoBERTa (Liu et al. 2019), in 8-bit arithmetic.

The texts of a call are joined into one sequence, with no padding, and a mask keeps them apart.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from hullsong.clapp.hub import clap_tokenizer
from hullsong.clapp.onnx.sessions import cached_network, open_session
from hullsong.clapp.onnx.weights import Array, Weights

_LAYERS, _HEADS, _WIDTH = 12, 12, 768
_FIRST_POSITION = 2
_MASKED = -1e4
_INPUTS = {"tokens": np.float32, "mask": np.float32, "firsts": np.int64}


class TextTower:
    def __init__(
        self, weights: Weights, threads: int, is_exact: bool = False, identity: str | None = None
    ) -> None:
        """With the weights' `identity`, the network is cached on disk."""
        self._weights, self._tokenizer = weights, clap_tokenizer()
        self._positions = weights.tensor("text_model.embeddings.position_embeddings.weight")[
            _FIRST_POSITION:
        ] + weights.tensor("text_model.embeddings.token_type_embeddings.weight")
        write = partial(_write, weights, is_exact)
        network = cached_network(f"{identity} {is_exact}", write) if identity else write()
        self._session = open_session(network, threads)

    def run(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions), not normalised."""
        ids = [self._tokenizer.encode(text).ids for text in texts]
        lengths = list(map(len, ids))
        words = self._weights.rows("text_model.embeddings.word_embeddings.weight", chain(*ids))
        tokens = words + np.concatenate([self._positions[:length] for length in lengths])
        owners = np.repeat(np.arange(len(texts)), lengths)
        inputs = {
            "tokens": tokens[None],
            "mask": np.float32(_MASKED) * (owners[:, None] != owners)[None, None],
            "firsts": np.cumsum([0, *lengths[:-1]]),
        }
        return self._session.run(None, inputs)[0][0]


def _write(weights: Weights, is_exact: bool) -> bytes:
    """Write the graph. `tokens` is kept without its layer norm, which is folded into weights."""
    from hullsong.clapp.onnx.graph import Graph  # onnx takes seconds to import.

    graph = Graph(is_exact)
    tokens, norm = "tokens", weights.layer("text_model.embeddings.LayerNorm")
    for number in range(_LAYERS):
        name = f"text_model.encoder.layer.{number}"
        normal = graph.normalised(tokens, _WIDTH)
        query, key, value = (
            graph.integer_linear(normal, weights.layer(f"{name}.attention.self.{part}").after(norm))
            for part in ("query", "key", "value")
        )
        mixed = graph.add("MultiHeadAttention", query, key, value, "", "", "mask", num_heads=_HEADS)
        if number == _LAYERS - 1:  # Only each text's first token is read.
            mixed, tokens = (graph.add("Gather", v, "firsts", axis=1) for v in (mixed, tokens))
        change = graph.integer_linear(mixed, weights.layer(f"{name}.attention.output.dense"))
        tokens = graph.add("Add", graph.layer_norm(tokens, norm), change)

        norm = weights.layer(f"{name}.attention.output.LayerNorm")
        first = weights.layer(f"{name}.intermediate.dense").after(norm)
        hidden = graph.add("Gelu", graph.integer_linear(graph.normalised(tokens, _WIDTH), first))
        change = graph.integer_linear(hidden, weights.layer(f"{name}.output.dense"))
        tokens = graph.add("Add", graph.layer_norm(tokens, norm), change)
        norm = weights.layer(f"{name}.output.LayerNorm")
    pooled = graph.linear(graph.layer_norm(tokens, norm), weights.layer("text_model.pooler.dense"))
    hidden = graph.linear(graph.add("Tanh", pooled), weights.layer("text_projection.linear1"))
    output = graph.linear(graph.add("Relu", hidden), weights.layer("text_projection.linear2"))
    return graph.serialised(_INPUTS, [output])
