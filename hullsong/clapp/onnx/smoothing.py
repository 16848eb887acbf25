"""Even out a layer's inputs before they are rounded to 8 bits (SmoothQuant, Xiao et al. 2023).

All inputs share one scale, so a few large channels would leave the rest with hardly a bit each.
"""

import numpy as np

from hullsong.clapp.onnx.weights import Affine, Array


def smoothed(layer: Affine, examples: Array) -> tuple[Array, Array, Affine]:
    """Return a shift, a gain, and the layer that gives the same for `(inputs - shift) * gain`.

    `examples` are typical inputs, (rows, width). Each channel's spread is shared equally between
    the inputs and the weights.
    """
    shift, spread = examples.mean(axis=0), examples.std(axis=0)
    # A channel that the examples leave quiet may be loud for other inputs.
    spread = (spread + np.median(spread) / 2).clip(1e-6)
    gain = np.sqrt(np.sqrt(np.square(layer.weight).mean(axis=0)).clip(1e-6) / spread)
    return shift, gain, Affine(layer.weight / gain, layer.bias + layer.weight @ shift)
