"""Run by TensorFlow Probability's own interpreter: reads arrays from one file, writes another."""

import sys

import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

given, found = np.load(sys.argv[1]), {}
tf.random.set_seed(0)
layers = {
    "dense": tfp.layers.DenseFlipout(3),
    "conv": tfp.layers.Convolution2DFlipout(3, (4, 2), strides=2),
}
for name, layer in layers.items():
    inputs = tf.constant(given[f"{name}/inputs"])
    layer(inputs)
    for variable in layer.trainable_variables:
        variable.assign(given[f"{name}/{variable.name.split('/')[-1].removesuffix(':0')}"])
    draw = tf.function(lambda layer=layer, inputs=inputs: layer(inputs))
    outputs = np.stack([draw() for _ in range(int(given["draws"]))])
    found[f"{name}/mean"], found[f"{name}/variance"] = outputs.mean(axis=0), outputs.var(axis=0)
    found[f"{name}/divergence"] = layer.kernel_divergence_fn(
        layer.kernel_posterior, layer.kernel_prior, None
    ).numpy()
for name in ("softmax", "sigmoid"):
    found[name] = tfp.stats.expected_calibration_error(
        int(given["bins"]), logits=given[f"{name}/logits"], labels_true=given[f"{name}/labels"]
    ).numpy()
np.savez(sys.argv[2], **found)
