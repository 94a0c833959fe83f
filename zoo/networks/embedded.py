"""Parallel subnetworks that begin with a learnt periodic embedding of each number.

The embedding is that of Gorishniy, Rubachev and Babenko (2022). As in RealMLP (Holzmüller, Grinsztajn and Steinwart,
2024), each input is kept beside it, with a learnt scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops
from zoo.networks.parallel import Layers, ParallelNetwork, layer_sums, rows_last, subnetworks, weighted_heads

Activation = Callable[[int, Array], Array]
"""From a hidden layer's number and its sums to its values."""


@dataclass(frozen=True)
class EmbeddedNetwork(ParallelNetwork):
    """K subnetworks with SiLU layers, z·σ(z), and tanh heads.

    The first layer reads scale[i]·x[i] for every input, and for each of the first `periodic` inputs the `channels`
    sums Σⱼ mixing[i, j, c]·sin(rate[i, j]·x[i] + phase[i, j]) over its `frequencies`. A subnetwork's weights are
    those four arrays, and then its layers. They train in this very form.
    """

    periodic: int = 0
    frequencies: int = 8
    channels: int = 4
    family: str = "embedded"

    @property
    def embedding(self) -> tuple[int, int, int, int]:
        return self.inputs, self.periodic, self.frequencies, self.channels

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return (self.inputs + self.periodic * self.channels, *self.widths)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        waves = self.periodic, self.frequencies
        return [(self.inputs,), waves, waves, (*waves, self.channels), *super().shapes]

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        return ops.sum(ops.transpose(self.contributions(weights, x, ops), (0, 2, 1)), axis=2)

    def contributions(self, weights: Array, x: Array, ops: Ops) -> Array:
        return self.terms(self.split(weights, ops), x, ops)

    def terms(self, parts: Sequence[Array], x: Array, ops: Ops, activation: Activation | None = None) -> Array:
        """`contributions`, with the weights as `split` gives them. In training, `activation` replaces SiLU."""
        if not ops.serving:
            return weighted_heads(
                self._pass(self._folded(parts, ops), self._each(x, ops), ops, activation)[-1], parts[-1], ops
            )
        pairs = zip(self._subnetworks(parts), parts[-1], strict=True)
        terms = ops.concatenate([ops.matmul(self._pass(own, x, ops)[-1], outer) for own, outer in pairs], axis=1)
        return ops.reshape(terms, (-1, self.num_subnetworks, self.outputs))

    def layer_inputs(self, weights: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        parts = self.split(weights)
        angles, *sums, _ = self._pass(self._subnetworks(parts)[0], x, NUMPY)
        waves = np.sin(angles if self.periodic else x[:, :0]).T.reshape(self.periodic, self.frequencies, len(x))
        embedded = (parts[3][0].swapaxes(1, 2) @ waves).reshape(-1, len(x)).T
        return [np.hstack([x * parts[0], embedded]), *(z * (1 + np.tanh(z / 2)) / 2 for z in sums)]

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        parts, found = self.split(weights), []
        for layers, outer in zip(self._subnetworks(parts), parts[-1], strict=True):
            angles, *sums, heads = self._pass(layers, x, ops)
            own = ops.matmul(ops.matmul(slopes, outer.T) * (1 - heads * heads), layers[-1][0].T)
            for z, (kernel, _) in zip(sums[::-1], layers[-2::-1], strict=False):
                gate = ops.sigmoid(z)
                own = ops.matmul(own * gate * (1 + z - z * gate), kernel.T)
            found.append(own[:, : self.inputs])
            if self.periodic:
                by_angles = own[:, self.inputs :] * ops.sin(angles + np.pi / 2)  # old runtimes have no float64 cosine
                found.append(ops.matmul(by_angles, np.pad(layers[0][0], ((0, self.inputs - self.periodic), (0, 0))).T))
        return sum(found[1:], found[0])

    def from_tanh(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights, np.zeros((len(weights), self.outputs), weights.dtype)

    def to_tanh(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.from_tanh(weights.reshape(-1, self.subnetwork_size).copy())

    def with_inputs(self, weights: np.ndarray, at: int, count: int) -> tuple[ParallelNetwork, np.ndarray]:
        parts = self.split(weights)
        parts[0], parts[4] = np.insert(parts[0], [at] * count, 1, 1), np.insert(parts[4], [at] * count, 0, 1)
        return replace(self, inputs=self.inputs + count), self.join(parts).ravel()

    def _folded(self, parts: Sequence[Array], ops: Ops) -> list[tuple[Array, Array]]:
        """Plain kernels and biases: one that gives the angles, and then the layers, reading x and the sines."""
        scale, rate, phase, mixing, *layers, _ = parts
        count, waves, width = scale.shape[0], self.periodic * self.frequencies, self.widths[0]
        diagonal = ops.expand_dims(rate, 2) * ops.constant(np.eye(self.periodic)[:, :, None], rate)
        by_channel = ops.reshape(layers[0][:, self.inputs : -1], (count, self.periodic, self.channels, width))
        by_wave = ops.reshape(ops.matmul(mixing, by_channel), (count, waves, width))
        kernel = ops.concatenate([layers[0][:, : self.inputs] * ops.expand_dims(scale, 2), by_wave], axis=1)
        angles = ops.reshape(diagonal, (count, self.periodic, waves)), ops.reshape(phase, (count, waves))
        return [angles, (kernel, layers[0][:, -1]), *((layer[:, :-1], layer[:, -1]) for layer in layers[1:])]

    def _subnetworks(self, parts: Sequence[np.ndarray]) -> list[Layers]:
        return subnetworks(self._folded(parts, NUMPY))

    def _each(self, x: Array, ops: Ops) -> Array:
        """The inputs as `(K, d, rows)`."""
        x = rows_last(x, ops)
        return x if len(x.shape) == 3 else ops.tile(ops.expand_dims(x, 0), (self.num_subnetworks, 1, 1))

    def _pass(self, layers: Layers, x: Array, ops: Ops, activation: Activation | None = None) -> list[Array]:
        """The angles, the sums of each hidden layer, and the heads."""
        found = [None]
        if self.periodic:
            found = [layer_sums(x[:, : self.periodic], *layers[0], ops)]
            x = ops.concatenate([x, ops.sin(found[0])], axis=1)
        for layer, (kernel, bias) in enumerate(layers[1:-1]):
            found.append(z := layer_sums(x, kernel, bias, ops))
            x = activation(layer, z) if activation else z * ops.sigmoid(z)
        return [*found, ops.tanh(layer_sums(x, *layers[-1], ops))]
