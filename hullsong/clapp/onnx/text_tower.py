"""CLAP's text tower, RoBERTa (Liu et al. 2019), in 8-bit arithmetic.

The texts of a call are joined into one sequence, with no padding, and a mask keeps them apart.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from hullsong.clapp.hub import clap_tokenizer
from hullsong.clapp.onnx.sessions import cached_network, open_session
from hullsong.clapp.onnx.smoothing import smoothed
from hullsong.clapp.onnx.weights import Affine, Array, Weights

if TYPE_CHECKING:
    from hullsong.clapp.onnx.graph import Graph

_LAYERS, _HEADS, _WIDTH = 12, 12, 768
_FIRST_POSITION = 2
_MASKED = -1e4
_INPUTS = {"tokens": np.float32, "mask": np.float32, "firsts": np.int64}
# Each layer's inputs are smoothed by what it receives for these.
_CALIBRATION_TEXTS = [
    template.format(phrase)
    for template in ("{}", "the sound of {}", "an underwater recording of {}")
    for phrase in (
        "anchor chain",
        "dripping",
        "a baby crying",
        "hissing",
        "a trumpet",
        "frogs",
        "a falling sweep",
        "slow knocks that repeat every 2 seconds, far away",
    )
]


class TextTower:
    def __init__(
        self, weights: Weights, is_exact: bool = False, identity: str | None = None
    ) -> None:
        """With the weights' `identity`, the network is cached on disk."""
        self._weights, self._tokenizer = weights, clap_tokenizer()
        self._positions = weights.tensor("text_model.embeddings.position_embeddings.weight")[
            _FIRST_POSITION:
        ] + weights.tensor("text_model.embeddings.token_type_embeddings.weight")
        write = partial(self._write, is_exact)
        network = cached_network(f"{identity} {is_exact}", write) if identity else write()
        self._session = open_session(network)

    def run(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions), not normalised."""
        return self._session.run(None, self._inputs(texts))[0][0]

    def _inputs(self, texts: Sequence[str]) -> dict[str, Array]:
        ids = [self._tokenizer.encode(text).ids for text in texts]
        lengths = list(map(len, ids))
        words = self._weights.rows("text_model.embeddings.word_embeddings.weight", chain(*ids))
        tokens = words + np.concatenate([self._positions[:length] for length in lengths])
        owners = np.repeat(np.arange(len(texts)), lengths)
        return {
            "tokens": tokens[None],
            "mask": np.float32(_MASKED) * (owners[:, None] != owners)[None, None],
            "firsts": np.cumsum([0, *lengths[:-1]]),
        }

    def _write(self, is_exact: bool) -> bytes:
        from hullsong.clapp.onnx.graph import Graph  # onnx takes seconds to import.

        graph = Graph(is_exact)
        examples = iter([] if is_exact else self._layer_inputs(Graph()))

        def smooth_linear(value: str, layer: Affine) -> str:
            shift, gain, layer = smoothed(layer, next(examples))
            value = graph.add("Mul", graph.add("Sub", value, shift), gain)
            return graph.integer_linear(value, layer)

        output = _add_tower(graph, self._weights, graph.linear if is_exact else smooth_linear)
        return graph.serialised(_INPUTS, [output])

    def _layer_inputs(self, graph: "Graph") -> list[Array]:
        """Run the tower unsmoothed, and return the (tokens, width) input of each 8-bit layer."""
        names = []

        def noted_linear(value: str, layer: Affine) -> str:
            names.append(value)
            return graph.integer_linear(value, layer)

        _add_tower(graph, self._weights, noted_linear)
        session = open_session(graph.serialised(_INPUTS, names))
        return [each[0] for each in session.run(names, self._inputs(_CALIBRATION_TEXTS))]


def _add_tower(graph: "Graph", weights: Weights, linear: Callable[[str, Affine], str]) -> str:
    """Return the output. `tokens` is kept without its layer norm, which is folded into weights."""
    tokens, norm = "tokens", weights.layer("text_model.embeddings.LayerNorm")
    for number in range(_LAYERS):
        name = f"text_model.encoder.layer.{number}"
        parts = [weights.layer(f"{name}.attention.self.{p}") for p in ("query", "key", "value")]
        joined = Affine(*map(np.concatenate, zip(*parts, strict=True))).after(norm)
        projected = linear(graph.normalised(tokens, _WIDTH), joined)
        query, key, value = (
            graph.add("Slice", projected, *np.array([[at], [at + _WIDTH], [2]]))
            for at in range(0, 3 * _WIDTH, _WIDTH)
        )
        mixed = graph.add("MultiHeadAttention", query, key, value, "", "", "mask", num_heads=_HEADS)
        if number == _LAYERS - 1:  # Only each text's first token is read.
            mixed, tokens = (graph.add("Gather", v, "firsts", axis=1) for v in (mixed, tokens))
        change = linear(mixed, weights.layer(f"{name}.attention.output.dense"))
        tokens = graph.add("Add", graph.layer_norm(tokens, norm), change)

        norm = weights.layer(f"{name}.attention.output.LayerNorm")
        first = weights.layer(f"{name}.intermediate.dense").after(norm)
        hidden = graph.add("Gelu", linear(graph.normalised(tokens, _WIDTH), first))
        change = linear(hidden, weights.layer(f"{name}.output.dense"))
        tokens = graph.add("Add", graph.layer_norm(tokens, norm), change)
        norm = weights.layer(f"{name}.output.LayerNorm")
    pooled = graph.linear(graph.layer_norm(tokens, norm), weights.layer("text_model.pooler.dense"))
    hidden = graph.linear(graph.add("Tanh", pooled), weights.layer("text_projection.linear1"))
    return graph.linear(graph.add("Relu", hidden), weights.layer("text_projection.linear2"))
