"""The inside of one tanh-form subnetwork, row by row, for decisions that need more than an engine's summed gradient."""

import numpy as np

from zoo.networks import ParallelNetwork


def layer_inputs(network: ParallelNetwork, block: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """The inputs of each layer, and last the heads. Each has one more column, of ones."""
    values = [np.ones((len(x), size + 1), x.dtype) for size in network.sizes]
    values[0][:, :-1] = x
    for i, (layer,) in enumerate(network.split(block)[:-1]):
        values[i + 1][:, :-1] = np.tanh(values[i] @ layer)
    return values


def layer_slopes(
    network: ParallelNetwork, block: np.ndarray, inputs: list[np.ndarray], output: int | np.ndarray
) -> list[np.ndarray]:
    """The derivative of one output, or of one for each row, by the inputs and then by each layer's sums."""
    *layers, (outer,) = network.split(block)
    slopes = [outer.T[output]]
    for (layer,), values in zip(layers[::-1], inputs[::-1], strict=False):
        slopes[0] = slopes[0] * (1 - values[:, :-1] ** 2)
        slopes.insert(0, slopes[0] @ layer[:-1].T)
    return slopes


def effects(network: ParallelNetwork, block: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
    """The mean size of the outputs' derivatives by each input, and by each first-layer neuron."""
    slopes = layer_slopes(network, block, layer_inputs(network, block, x), np.arange(len(x)) % network.outputs)
    by_neurons = slopes[2] @ network.split(block)[1][0, :-1].T
    return [np.nan_to_num(np.abs(each).mean(axis=0)) for each in (slopes[0], by_neurons)]
