"""Write a network for ONNX Runtime, which picks the integer instructions that the CPU has."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from hullsong.clapp.onnx.weights import Affine, Array

_RUNTIME_OPERATORS = {"FusedMatMul", "MatMulIntegerToFloat", "MultiHeadAttention"}
# AVX2 adds pairs of products in 16 bits, which full 8-bit weights would overflow. Keeping to 7 on
# every CPU means that all of them compute the same sums.
_LARGEST_WEIGHT = 64


class Graph:
    """Values are known by name. With `is_exact`, nothing is rounded to integers."""

    def __init__(self, is_exact: bool = False) -> None:
        self._is_exact = is_exact
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._rounded: dict[str, list[str]] = {}

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        """Add a node and return the name of its output. An input of "" is left out."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, values: Array) -> str:
        self._constants.append(numpy_helper.from_array(values, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def reshaped(self, value: str, *shape: int) -> str:
        return self.add("Reshape", value, np.array(shape))

    def normalised(self, value: str, width: int) -> str:
        return self.add("LayerNormalization", value, np.ones(width, np.float32))

    def layer_norm(self, value: str, norm: Affine) -> str:
        return self.add("LayerNormalization", value, norm.weight, norm.bias)

    def linear(self, value: str, layer: Affine) -> str:
        return self.add("Add", self.add("MatMul", value, layer.weight.T), layer.bias)

    def integer_linear(self, value: str, layer: Affine) -> str:
        """Add a quantised layer. Each output has a weight scale; inputs are scaled at run time."""
        if self._is_exact:
            return self.linear(value, layer)
        scales = np.abs(layer.weight).max(axis=1).clip(1e-12) / _LARGEST_WEIGHT
        weights = np.rint(layer.weight / scales[:, None]).astype(np.int8)
        inputs, scale, zero = self._in_eight_bits(value)
        return self.add(
            "MatMulIntegerToFloat", inputs, weights.T, scale, scales, zero, "", layer.bias
        )

    def _in_eight_bits(self, value: str) -> list[str]:
        """Return the integers, their scale and their zero. Layers with one input share them."""
        if value not in self._rounded:
            self._rounded[value] = [f"{value}.{part}" for part in ("integers", "scale", "zero")]
            node = helper.make_node("DynamicQuantizeLinear", [value], self._rounded[value])
            self._nodes.append(node)
        return self._rounded[value]

    def serialised(self, inputs: Mapping[str, type], outputs: list[str]) -> bytes:
        """Return the ONNX file. `inputs` maps the name of each input to its NumPy type."""
        described = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(of)), None)
            for name, of in inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self._nodes, "tower", described, results, self._constants)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(graph, opset_imports=operators, ir_version=9)
        return model.SerializeToString()
