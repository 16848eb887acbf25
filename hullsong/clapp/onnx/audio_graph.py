"""CLAP's audio tower, a Swin transformer (Liu et al. 2021), in 8-bit arithmetic.

Tokens are kept in the order of the last block's windows. Shifting, cutting into windows and merging
neighbours then each come down to one gathering of rows. A head or a hidden unit that no weight
reads is left out, which is how a pruned tower saves its time.
"""

import numpy as np

from hullsong.clapp.onnx.graph import Graph
from hullsong.clapp.onnx.weights import Affine, Array, Weights

_TRUNK = "audio_model.audio_encoder"
_DEPTHS = (2, 2, 6, 2)
_STRIPS, _PATCH, _WINDOW, _FIRST_SIDE, _FIRST_WIDTH, _HEAD_WIDTH = 4, 4, 8, 64, 96, 24
_MASKED = -100


def write_audio_graph(weights: Weights, is_exact: bool) -> bytes:
    """The graph maps one window to the trunk's output and the projection's."""
    graph = Graph(is_exact)
    state = _Trunk(graph, weights).build()
    hidden = graph.linear(state, weights.layer("audio_projection.linear1"))
    vector = graph.linear(graph.add("Relu", hidden), weights.layer("audio_projection.linear2"))
    return graph.serialised({"window": np.float32}, [state, vector])


class _Trunk:
    def __init__(self, graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights
        self._side, self._width = _FIRST_SIDE, _FIRST_WIDTH
        # This holds each token's place in the picture, counted row by row.
        self._places = np.arange(self._side**2)

    def build(self) -> str:
        tokens = self._patches()
        for stage, depth in enumerate(_DEPTHS):
            for block in range(depth):
                shift = _WINDOW // 2 if block % 2 and self._side > _WINDOW else 0
                name = f"{_TRUNK}.layers.{stage}.blocks.{block}"
                tokens = self._feed_forward(self._attend(tokens, name, shift), name)
            if stage < len(_DEPTHS) - 1:
                tokens = self._merge(tokens, f"{_TRUNK}.layers.{stage}.downsample")
        tokens = self._graph.layer_norm(tokens, self._weights.layer(f"{_TRUNK}.norm"))
        return self._graph.add("ReduceMean", tokens, np.array([0]), keepdims=0)

    def _patches(self) -> str:
        """Stack the strips, with time across, and embed their patches as (tokens, width)."""
        graph, weights = self._graph, self._weights
        norm = weights.layer(f"{_TRUNK}.batch_norm")
        gain = norm.weight / np.sqrt(weights.tensor(f"{_TRUNK}.batch_norm.running_var") + 1e-5)
        offset = norm.bias - gain * weights.tensor(f"{_TRUNK}.batch_norm.running_mean")
        picture = graph.add("Add", graph.add("Mul", "window", gain), offset)
        picture = graph.reshaped(picture, _STRIPS, self._side, _PATCH, -1, _PATCH)
        patches = graph.add("Transpose", picture, perm=[0, 3, 1, 4, 2])
        kernel, bias = weights.layer(f"{_TRUNK}.patch_embed.proj")
        tokens = graph.linear(
            graph.reshaped(patches, -1, _PATCH**2), Affine(kernel.reshape(len(kernel), -1), bias)
        )
        return graph.layer_norm(tokens, weights.layer(f"{_TRUNK}.patch_embed.norm"))

    def _gathered(self, tokens: str, places: Array) -> str:
        """Reorder the tokens to (rows, columns, width), given a table of their places."""
        rows = np.argsort(self._places)[places]
        self._places = places.ravel()
        return self._graph.add("Gather", self._graph.reshaped(tokens, -1, self._width), rows)

    def _attend(self, tokens: str, name: str, shift: int) -> str:
        graph, weights = self._graph, self._weights
        picture = np.arange(self._side**2).reshape(self._side, -1)
        windows = _tiles(np.roll(picture, (-shift, -shift), (0, 1)), _WINDOW)
        tokens = self._gathered(tokens, windows.T)
        normal = graph.normalised(tokens, self._width)
        norm = weights.layer(f"{name}.layernorm_before")
        output = weights.layer(f"{name}.attention.output.dense")
        is_head_used = output.weight.any(axis=0).reshape(-1, _HEAD_WIDTH).any(axis=1)
        is_used = is_head_used.repeat(_HEAD_WIDTH)
        query, key, value = (
            self._heads(normal, weights.layer(f"{name}.attention.self.{part}").after(norm), is_used)
            for part in ("query", "key", "value")
        )
        # For heads as small as these, ONNX Runtime's own attention is slower. `transBatch` reads
        # the members as the last axis but one, with no copy.
        in_place = {"transBatchA": 1, "transBatchB": 1}
        scores = graph.add("FusedMatMul", query, key, transB=1, alpha=_HEAD_WIDTH**-0.5, **in_place)
        scores = graph.add("Add", scores, self._attention_bias(name, shift)[:, is_head_used])
        mixed = graph.add("FusedMatMul", graph.add("Softmax", scores), value, transBatchB=1)
        mixed = graph.reshaped(graph.add("Transpose", mixed, perm=[2, 0, 1, 3]), 0, 0, -1)
        return graph.add("Add", tokens, graph.integer_linear(mixed, output.inputs(is_used)))

    def _heads(self, tokens: str, layer: Affine, is_used: Array) -> str:
        """Map (members, windows, width) to (members, windows, heads, a head's width)."""
        joined = self._graph.integer_linear(tokens, layer.outputs(is_used))
        return self._graph.reshaped(joined, 0, 0, -1, _HEAD_WIDTH)

    def _attention_bias(self, name: str, shift: int) -> Array:
        """Return (windows, heads, members, members), masked where a shift joins far edges."""
        table = self._weights.tensor(f"{name}.attention.self.relative_position_bias_table")
        offsets = self._weights.tensor(f"{name}.attention.self.relative_position_index")
        bias = table[offsets].transpose(2, 0, 1)[None]
        if not shift:
            return bias
        has_wrapped = np.arange(self._side) >= self._side - shift
        regions = _tiles(2 * has_wrapped[:, None] + has_wrapped, _WINDOW)
        is_apart = regions[:, None, :, None] != regions[:, None, None, :]
        return bias + np.float32(_MASKED) * is_apart

    def _feed_forward(self, tokens: str, name: str) -> str:
        graph, weights = self._graph, self._weights
        output = weights.layer(f"{name}.output.dense")
        is_used = np.count_nonzero(output.weight, axis=0) > 0
        first = weights.layer(f"{name}.intermediate.dense").outputs(is_used)
        first = first.after(weights.layer(f"{name}.layernorm_after"))
        hidden = graph.add(
            "Gelu", graph.integer_linear(graph.normalised(tokens, self._width), first)
        )
        return graph.add("Add", tokens, graph.integer_linear(hidden, output.inputs(is_used)))

    def _merge(self, tokens: str, name: str) -> str:
        """Each square of four tokens, column by column, becomes one of twice the width."""
        graph, weights = self._graph, self._weights
        squares = _tiles(np.arange(self._side**2).reshape(self._side, -1), 2)[:, [0, 2, 1, 3]]
        joined = graph.reshaped(self._gathered(tokens, squares), -1, 4 * self._width)
        layer = weights.layer(f"{name}.reduction").after(weights.layer(f"{name}.norm"))
        merged = graph.integer_linear(graph.normalised(joined, 4 * self._width), layer)
        self._side, self._width = self._side // 2, 2 * self._width
        self._places = np.arange(self._side**2)
        return merged


def _tiles(picture: Array, size: int) -> Array:
    """Cut a square picture into (tiles, size²), row by row."""
    count = len(picture) // size
    return picture.reshape(count, size, count, size).swapaxes(1, 2).reshape(count**2, -1)
