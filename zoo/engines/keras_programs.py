"""What the Keras engine runs on its devices: the Keras layers themselves, differentiated and looped over.

Rows arrive as `(tiles, tile, ...)`, and one tile's activations are all that is alive at a time. Each function here
returns a compiled program, and keeps it: training asks for the same few again and again.
"""

from functools import lru_cache
from typing import Any

import keras
from keras import ops

from zoo import updates
from zoo.engines.devices import Backend, Function
from zoo.keras_form import keras_weights, network_layers
from zoo.networks import Network, ParallelNetwork
from zoo.risks import Loss

_kept = lru_cache(maxsize=32)


class Definition:
    """A network's Keras layers, as functions of its flat weights."""

    def __init__(self, network: Network, dtype: str) -> None:
        self.network, self.layers = network, network_layers(network, dtype)
        shape = (None, network.inputs)
        for layer in self.layers:
            layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def outputs(self, weights: Any, x: Any) -> Any:
        with self._using(weights):
            for layer in self.layers:
                x = layer(x)
        return x

    def contributions(self, weights: Any, x: Any) -> Any:
        """`(rows, K, outputs)`, from inputs `(rows, d)`, or from `(rows, K, d)` to give each subnetwork its own."""
        *subsets, body = self.layers
        with self._using(weights):
            heads = body.subnetworks(subsets[0](x) if subsets else x)
        return ops.einsum("bkh,kho->bko", heads, self.network.split(weights, ops)[-1])

    def _using(self, weights: Any) -> keras.StatelessScope:
        variables = [variable for layer in self.layers for variable in layer.weights]
        return keras.StatelessScope(list(zip(variables, keras_weights(self.network, weights, ops), strict=True)))


@_kept
def forward(backend: Backend, network: Network, dtype: str, apart: bool) -> Function:
    """`(x, weights)` to the outputs, or with `apart` to each subnetwork's part of them."""
    definition = Definition(network, dtype)
    function = definition.contributions if apart else definition.outputs
    return backend.compile(backend.joined(lambda x, weights: ops.map(lambda tile: function(weights, tile), x)))


@_kept
def gradient(backend: Backend, network: Network, dtype: str, loss: Loss) -> Function:
    """`((x, y, shares), weights)` to the gradient of the sum of each row's share times its loss."""
    return backend.compile(_gradient(backend, network, dtype, loss))


@_kept
def descent(backend: Backend, network: Network, dtype: str, loss: Loss) -> Function:
    """`(rows, weights, step_sizes, count, ball)` to the weights after `count` steps. No ball is `()`."""
    slope = _gradient(backend, network, dtype, loss)

    def descend(rows: Any, start: Any, step_sizes: Any, count: Any, ball: Any) -> Any:
        def step(i: Any, weights: Any) -> Any:
            weights = updates.gradient_step(weights, ops.reshape(slope(rows, weights), start.shape), step_sizes[i])
            return updates.project(weights, ball[0], ball[1], ops) if ball else weights

        return ops.fori_loop(0, count, step, start)

    return backend.compile(descend)


@_kept
def member_forward(backend: Backend, network: ParallelNetwork, dtype: str) -> Function:
    """`((weights, rows (M, tiles, tile)), x)` to `(M, tiles, tile, outputs)`. `network` holds one device's members."""
    definition = Definition(network, dtype)

    def outputs(own: Any, x: Any) -> Any:
        weights, rows = own
        tiles = ops.map(lambda tile: _members(definition, weights, _take(x, tile)), ops.transpose(rows, (1, 2, 0)))
        return ops.transpose(tiles, (2, 0, 1, 3))

    return backend.compile(backend.joined(outputs))


@_kept
def member_training(
    backend: Backend, network: ParallelNetwork, dtype: str, loss: Loss, turned: tuple[int, ...]
) -> Function:
    """The new weights and moments of `Members` after `Batches`. Members share nothing, so the devices divide them."""
    definition = Definition(network, dtype)

    def train(own: Any, shared: Any) -> Any:
        start, (rate, decay, offset, jitter, rows, *matrices) = own[:3], own[3:]
        bases = dict(zip(turned, matrices, strict=True))
        x, y, row_weights, noise, positions, steps, shrinks, noise_starts, count, constants = shared
        batch, rows = positions.shape[1], ops.transpose(rows)

        def step(s: Any, state: Any) -> Any:
            chosen = _take(rows, positions[s])
            # Not a slice: TensorFlow would compile its start in as a constant, and so compile for every chunk.
            draws = _take(noise, noise_starts[s] + ops.arange(network.inputs * batch, dtype="int32"))
            inputs = _take(x, chosen) + jitter * ops.transpose(ops.reshape(draws, (-1, 1, batch)))

            def risk(weights: Any) -> Any:
                losses = loss.rows(_take(y, chosen), _members(definition, weights, inputs) + offset, ops)
                return ops.sum(_take(row_weights, chosen) * losses) / batch

            weights, mean, square = state
            slope = _turn(network, rate * backend.gradient(risk, weights), bases, "mij,mio->mjo")
            direction, mean, square = updates.adam_direction(mean, square, slope, ops.unstack(constants), ops)
            direction = _turn(network, direction, bases, "mij,mjo->mio")
            return updates.decayed_step(weights, direction, steps[s] * rate, shrinks[s] * decay), mean, square

        return ops.stack(ops.fori_loop(0, count, step, tuple(start)), axis=1)

    return backend.compile(backend.joined(train))


def _gradient(backend: Backend, network: Network, dtype: str, loss: Loss) -> Function:
    definition = Definition(network, dtype)

    def own_part(rows: Any, weights: Any) -> Any:
        def add(i: Any, total: Any) -> Any:
            x, y, shares = (array[i] for array in rows)
            return total + backend.gradient(
                lambda weights: ops.sum(shares * loss.rows(y, definition.outputs(weights, x), ops)), weights
            )

        tiles, zero = rows[0].shape[0], ops.zeros_like(weights)
        return add(0, zero) if tiles == 1 else ops.fori_loop(0, tiles, add, zero)

    return backend.summed(own_part)


def _members(definition: Definition, weights: Any, x: Any) -> Any:
    """The outputs `(rows, M, outputs)` of tanh-form blocks, each on its own inputs `(rows, M, d)`."""
    logistic, offsets = definition.network.from_tanh(weights, ops)  # type: ignore[union-attr]
    return definition.contributions(logistic, x) + offsets


def _turn(network: ParallelNetwork, blocks: Any, bases: dict[int, Any], equation: str) -> Any:
    parts = network.split(blocks, ops)
    parts = [ops.einsum(equation, bases[i], part) if i in bases else part for i, part in enumerate(parts)]
    return ops.concatenate([ops.reshape(part, (-1, part.shape[1] * part.shape[2])) for part in parts], axis=1)


def _take(array: Any, rows: Any) -> Any:
    return ops.take(array, rows, axis=0)
