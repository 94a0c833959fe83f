"""The inside of one tanh-form subnetwork, row by row, for decisions that need more than an engine's summed gradient."""

import numpy as np

from zoo.networks import parallel
from zoo.networks.parallel import ParallelNetwork


class Activations:
    """`values` has the inputs of each layer, and last the heads."""

    def __init__(self, network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> None:
        layers, (self._outer,) = network.layers(weights)
        (self._layers,) = parallel.subnetworks(layers)
        self.values = parallel.layer_values(self._layers, x, np.tanh, np)

    @property
    def outputs(self) -> np.ndarray:
        return self.values[-1] @ self._outer

    def with_ones(self, layer: int) -> np.ndarray:
        """A layer's inputs, and a column of ones for its bias."""
        values = self.values[layer]
        return np.hstack([values, np.ones((len(values), 1), values.dtype)])

    def slopes(self, output: int | np.ndarray) -> list[np.ndarray]:
        """The derivative of one output, or of one for each row, by the inputs and then by each layer's sums."""
        return parallel.layer_slopes(self._layers, self.values, self._outer.T[output], np, tanh=True)

    def effects(self) -> list[np.ndarray]:
        """The mean size of the outputs' derivatives by each input, and by each first-layer neuron."""
        slopes = self.slopes(np.arange(len(self.values[0])) % self._outer.shape[1])
        return [np.nan_to_num(np.abs(each).mean(axis=0)) for each in (slopes[0], slopes[2] @ self._layers[1][0].T)]
