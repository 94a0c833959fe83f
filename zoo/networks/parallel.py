"""Kohler's parallel logistic networks (equations 8-10): their forward pass, its chain rule, and their weights' layout.

One subnetwork has kernels `(fan_in, fan_out)` and values `(rows, neurons)`. K of them at once have kernels
`(K, fan_in, fan_out)` and values `(K, neurons, rows)`, so that products vectorise over the long axis.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from zoo.networks.arrays import Array, Ops
from zoo.networks.base import Network

Layers = Sequence[tuple[Array, Array]]
"""The kernel and the bias of each layer."""

_FEW, _WIDE = 64, 16


def product(values: Array, kernel: Array, ops: Ops) -> Array:
    """Values times kernel, in either layout. K subnetworks may share their inputs `(d, rows)`."""
    if len(kernel.shape) == 2:
        return ops.matmul(values, kernel)
    count, fan_in, fan_out = kernel.shape
    kernel = ops.transpose(kernel, (0, 2, 1))
    if len(values.shape) == 3:
        return ops.matmul(kernel, values)
    return ops.reshape(ops.matmul(ops.reshape(kernel, (-1, fan_in)), values), (count, fan_out, -1))


def layer_sums(values: Array, kernel: Array, bias: Array, ops: Ops) -> Array:
    return product(values, kernel, ops) + (bias if len(kernel.shape) == 2 else ops.expand_dims(bias, 2))


def layer_values(layers: Layers, x: Array, activation: Callable[[Array], Array], ops: Ops) -> list[Array]:
    """The forward pass: the inputs, then the values of each layer."""
    values = [x]
    for kernel, bias in layers:
        values.append(activation(layer_sums(values[-1], kernel, bias, ops)))
    return values


def layer_slopes(layers: Layers, values: list[Array], slopes: Array, ops: Ops, tanh: bool = False) -> list[Array]:
    """From the slopes of a number by the last values, its slopes by the inputs and then by each layer's sums."""
    found = [slopes]
    for (kernel, _), value in zip(layers[::-1], values[::-1], strict=False):
        found[0] = found[0] * (1 - value * value if tanh else value * (1 - value))
        found.insert(0, product(found[0], np.swapaxes(kernel, -1, -2), ops))
    return found


def rows_last(x: Array, ops: Ops) -> Array:
    """Shared inputs `(rows, d)`, or each subnetwork's own `(rows, K, d)`, in the layout for K at once."""
    return ops.transpose(x, (1, 0) if len(x.shape) == 2 else (1, 2, 0))


def weighted_sum(heads: Array, outer: Array, ops: Ops) -> Array:
    """Σₖ aₖ·gₖ: from `(K, heads, rows)` and the outer weights `(K·heads, outputs)` to `(rows, outputs)`."""
    sums = ops.matmul(ops.transpose(outer, (1, 0)), ops.reshape(heads, (outer.shape[0], -1)))
    return ops.transpose(sums, (1, 0))


def weighted_heads(heads: Array, outer: Array, ops: Ops) -> Array:
    """Each aₖ·gₖ: from `(K, heads, rows)` and the outer weights `(K, heads, outputs)` to `(rows, K, outputs)`."""
    return ops.transpose(product(heads, outer, ops), (2, 0, 1))


@dataclass(frozen=True)
class ParallelNetwork(Network):
    """K logistic subnetworks and their outer weights.

    `widths` has an entry for each of the L layers; the paper's last is 1. With `subsets`, subnetwork k sees only
    the inputs `subsets[k]`. The flat vector holds each subnetwork in turn: its layers, then its outer weights.
    """

    inputs: int
    num_subnetworks: int
    widths: tuple[int, ...]
    outputs: int = 1
    subsets: tuple[tuple[int, ...], ...] = ()
    family: str = "parallel"

    def __post_init__(self) -> None:
        self._require_size("Lower num_subnetworks, depth or width.")

    @property
    def embedding(self) -> tuple[int, int, int, int]:
        """The sizes of the stage that comes before the layers of an `EmbeddedNetwork`."""
        return 0, 0, 0, 0

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return (len(self.subsets[0]) if self.subsets else self.inputs, *self.widths)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Those of one subnetwork's weights."""
        return [*((a + 1, b) for a, b in pairwise(self.sizes)), (self.widths[-1], self.outputs)]

    @cached_property
    def subnetwork_size(self) -> int:
        return sum(map(math.prod, self.shapes))

    @property
    def size(self) -> int:
        return self.num_subnetworks * self.subnetwork_size

    @property
    def work(self) -> int:
        return self.size + 5 * self.num_subnetworks * sum(self.widths)  # a logistic function costs about five

    @property
    def row_width(self) -> int:
        return self.num_subnetworks * sum(self.sizes)

    def sizes_as_settings(self) -> dict[str, Any]:
        """K, L, and r as one number or as a list for the first L-1 layers."""
        hidden = list(self.widths[:-1])
        width = hidden[0] if len(set(hidden)) == 1 else hidden
        return {"num_subnetworks": self.num_subnetworks, "depth": len(self.widths), "width": width}

    def split(self, weights: Array, ops: Ops = np) -> list[Array]:
        """Each layer as `(K, fan_in + 1, fan_out)` with the bias last, then the outer `(K, heads, outputs)`."""
        reshape = np.reshape if isinstance(weights, np.ndarray) else ops.reshape
        lines, parts, start = reshape(weights, (-1, self.subnetwork_size)), [], 0
        for shape in self.shapes:
            parts.append(reshape(lines[:, start : (start := start + math.prod(shape))], (lines.shape[0], *shape)))
        return parts

    def join(self, parts: Sequence[Array], ops: Ops = np) -> Array:
        """The inverse of `split`, as `(K, subnetwork_size)`."""
        return ops.concatenate(
            [ops.reshape(part, (part.shape[0], math.prod(part.shape[1:]))) for part in parts], axis=1
        )

    def dense(self, weights: np.ndarray) -> list[np.ndarray]:
        """The last parts of `split`: the layers and the outer weights."""
        return self.split(weights)[-len(self.widths) - 1 :]

    def with_inputs(self, weights: np.ndarray, at: int, count: int) -> tuple["ParallelNetwork", np.ndarray]:
        """The same function with `count` more inputs before input `at`, which it ignores."""
        first, *rest = self.split(weights)
        wider = self.join([np.insert(first, [at] * count, 0, axis=1), *rest])
        return replace(self, inputs=self.inputs + count), wider.ravel()

    def layers(self, weights: Array, ops: Ops = np) -> tuple[Layers, Array]:
        """The kernels and biases, and the outer weights."""
        *layers, outer = self.split(weights, ops)
        return [(layer[:, :-1], layer[:, -1]) for layer in layers], outer

    def forward(self, weights: Array, x: Array, ops: Ops) -> Array:
        layers, outer = self.layers(weights, ops)
        outer = ops.reshape(outer, (-1, self.outputs))
        if self._one_by_one(ops):
            return ops.matmul(_heads_side_by_side(layers, x, ops), outer)
        return weighted_sum(self._values(layers, x, ops)[-1], outer, ops)

    def contributions(self, weights: Array, x: Array, ops: Ops) -> Array:
        """What each subnetwork adds to the outputs, `(rows, K, outputs)`. x may be `(rows, K, d)`."""
        layers, outer = self.layers(weights, ops)
        if not self._one_by_one(ops):
            return weighted_heads(self._values(layers, x, ops)[-1], outer, ops)
        heads = ops.reshape(_heads_side_by_side(layers, x, ops), (-1, *outer.shape[:2]))
        return heads * outer[:, 0] if self.widths[-1] == 1 else weighted_heads(rows_last(heads, ops), outer, ops)

    def layer_inputs(self, weights: np.ndarray, x: np.ndarray) -> list[np.ndarray]:
        """What each layer of one tanh-form subnetwork reads."""
        return layer_values(subnetworks(self.layers(weights)[0])[0][:-1], x, np.tanh, np)

    def pull_back(self, weights: np.ndarray, x: Array, slopes: Array, ops: Ops) -> Array:
        layers, outer = self.layers(weights)
        if self._one_by_one(ops):
            first, *rest = (
                layer_slopes(own, layer_values(own, x, ops.sigmoid, ops), ops.matmul(slopes, a.T), ops)[0]
                for own, a in zip(subnetworks(layers), outer, strict=True)
            )
            return sum(rest, first)
        by_heads = product(rows_last(slopes, ops), outer.swapaxes(1, 2), ops)
        by_own = layer_slopes(layers, self._values(layers, x, ops), by_heads, ops)[0]
        if not self.subsets:
            return ops.transpose(ops.sum(by_own, axis=0), (1, 0))
        return weighted_sum(by_own, np.eye(self.inputs, dtype=weights.dtype)[np.ravel(self.subsets)], ops)

    def _values(self, layers: Layers, x: Array, ops: Ops) -> list[Array]:
        x = rows_last(x, ops)
        x = ops.take(x, np.array(self.subsets, np.int32), axis=0) if self.subsets else x
        return layer_values(layers, x, ops.sigmoid, ops)

    def _one_by_one(self, ops: Ops) -> bool:
        """A runtime packs a plain product's weights ahead of time and fuses it with σ, which pays for wide layers."""
        return ops.serving and not self.subsets and self.num_subnetworks <= _FEW and self.widths[0] >= _WIDE

    def from_tanh(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logistic weights `(K, size)` of subnetworks written with tanh, and the `(K, outputs)` to add to them.

        tanh z = 2σ(2z) - 1, so this is an exact change of variables.
        """
        first, *hidden, outer = self.split(weights)
        parts = [2 * first]
        for layer in hidden:
            kernel, bias = layer[:, :-1], layer[:, -1:]
            parts.append(np.concatenate([4 * kernel, 2 * (bias - kernel.sum(axis=1, keepdims=True))], axis=1))
        return self.join([*parts, 2 * outer]), -outer.sum(axis=1)

    def to_tanh(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `from_tanh`."""
        centred = np.reshape(weights, (-1, self.subnetwork_size)) / 2
        _, *hidden, outer = self.split(centred)
        for layer in hidden:
            layer[:, :-1] /= 2
            layer[:, -1] += layer[:, :-1].sum(axis=1)
        return centred, outer.sum(axis=1)


def _heads_side_by_side(layers: Layers, x: Array, ops: Ops) -> Array:
    """`(rows, K·heads)`, from one subnetwork at a time."""
    return ops.concatenate([layer_values(own, x, ops.sigmoid, ops)[-1] for own in subnetworks(layers)], axis=1)


def subnetworks(layers: Layers) -> list[Layers]:
    """The layers of each subnetwork alone."""
    return [[(kernel[k], bias[k]) for kernel, bias in layers] for k in range(len(layers[0][0]))]
