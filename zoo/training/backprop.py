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
    network: ParallelNetwork, block: np.ndarray, inputs: list[np.ndarray], output: int
) -> list[np.ndarray]:
    """The derivative of one output by the network's inputs, and then by each layer's sums."""
    *layers, (outer,) = network.split(block)
    slopes = [outer[:, output]]
    for (layer,), values in zip(layers[::-1], inputs[::-1], strict=False):
        slopes[0] = slopes[0] * (1 - values[:, :-1] ** 2)
        slopes.insert(0, slopes[0] @ layer[:-1].T)
    return slopes


def relevance(network: ParallelNetwork, block: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The root mean square of the outputs' derivatives by each input, as a share of the largest."""
    inputs = layer_inputs(network, block, x)
    squares = sum((layer_slopes(network, block, inputs, o)[0] ** 2).mean(axis=0) for o in range(network.outputs))
    return np.sqrt((np.nan_to_num(squares) + 1e-30) / (np.nan_to_num(squares).max() + 1e-30))
