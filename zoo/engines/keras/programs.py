"""What the Keras engine runs on its devices: the networks on `keras.ops`, differentiated and looped over.

Rows arrive as `(tiles, tile, ...)`, and one tile's activations are all that is alive at a time. Each function here
returns a compiled program, and keeps it: training asks for the same few again and again.
"""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from keras import ops

from zoo.engines.devices import Backend, Function
from zoo.layers.namespace import KERAS
from zoo.networks import updates
from zoo.networks.base import Network
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

_kept = lru_cache(maxsize=32)


@_kept
def forward(backend: Backend, network: Network, apart: bool) -> Function:
    """`(x, weights)` to the outputs, or with `apart` to each subnetwork's part of them."""
    function = network.contributions if apart else network.forward  # type: ignore[attr-defined]
    return backend.compile(backend.joined(lambda x, weights: ops.map(lambda tile: function(weights, tile, KERAS), x)))


@_kept
def gradient(backend: Backend, network: Network, loss: Loss) -> Function:
    """`((x, y, shares), weights)` to the gradient of the sum of each row's share times its loss."""
    return backend.compile(_gradient(backend, network, loss))


@_kept
def descent(backend: Backend, network: Network, loss: Loss) -> Function:
    """`(rows, weights, step_sizes, count, ball)` to the weights after `count` steps. No ball is `()`."""
    slope = _gradient(backend, network, loss)

    def descend(rows: Any, start: Any, step_sizes: Any, count: Any, ball: Any) -> Any:
        def step(i: Any, weights: Any) -> Any:
            weights = updates.gradient_step(weights, ops.reshape(slope(rows, weights), start.shape), step_sizes[i])
            return updates.project(weights, ball[0], ball[1], ops) if ball else weights

        return ops.fori_loop(0, count, step, start)

    return backend.compile(descend)


@_kept
def member_forward(backend: Backend, network: ParallelNetwork) -> Function:
    """`((weights, rows (M, tiles, tile)), x)` to `(M, tiles, tile, outputs)`. `network` holds one device's members."""

    def outputs(own: Any, x: Any) -> Any:
        weights, rows = own
        tiles = ops.map(
            lambda tile: network.member_outputs(weights, _take(x, tile), KERAS), ops.transpose(rows, (1, 2, 0))
        )
        return ops.transpose(tiles, (2, 0, 1, 3))

    return backend.compile(backend.joined(outputs))


@_kept
def member_training(
    backend: Backend, network: ParallelNetwork, loss: Loss, turned: tuple[int, ...], drops: bool
) -> Function:
    """The new weights and moments of `Members` after `Batches`. Members share nothing, so the devices divide them."""

    def train(own: Any, shared: Any) -> Any:
        start, (rate, decay, offset, jitter, rows, *matrices) = own[:3], own[3:]
        bases = dict(zip(turned, matrices, strict=True))
        x, y, row_weights, noise, positions, steps, shrinks, noise_starts, count, constants, dropout = shared
        batch, rows = positions.shape[1], ops.transpose(rows)
        ends = list(accumulate([network.inputs, *network.widths[:-1] * drops]))

        def step(s: Any, state: Any) -> Any:
            chosen = _take(rows, positions[s])
            # Not a slice: TensorFlow would compile its start in as a constant, and so compile for every chunk.
            draws = _take(noise, noise_starts[s] + ops.arange(ends[-1] * batch, dtype="int32"))
            draws = ops.reshape(draws, (-1, batch))
            inputs = _take(x, chosen) + jitter * ops.expand_dims(ops.transpose(draws[: network.inputs]), 1)
            factors = [1 + dropout * draws[start:end] for start, end in pairwise(ends)]

            def risk(weights: Any) -> Any:
                losses = loss.rows(
                    _take(y, chosen), network.member_outputs(weights, inputs, KERAS, factors) + offset, ops
                )
                return ops.sum(_take(row_weights, chosen) * losses) / batch

            weights, mean, square = state
            slope = _turn(network, rate * backend.gradient(risk, weights), bases, "mij,mio->mjo")
            direction, mean, square = updates.adam_direction(mean, square, slope, ops.unstack(constants), ops)
            direction = _turn(network, direction, bases, "mij,mjo->mio")
            return updates.decayed_step(weights, direction, steps[s] * rate, shrinks[s] * decay), mean, square

        return ops.stack(ops.fori_loop(0, count, step, tuple(start)), axis=1)

    return backend.compile(backend.joined(train))


def _gradient(backend: Backend, network: Network, loss: Loss) -> Function:
    def own_part(rows: Any, weights: Any) -> Any:
        def add(i: Any, total: Any) -> Any:
            x, y, shares = (array[i] for array in rows)
            return total + backend.gradient(
                lambda weights: ops.sum(shares * loss.rows(y, network.forward(weights, x, KERAS), ops)), weights
            )

        tiles, zero = rows[0].shape[0], ops.zeros_like(weights)
        return add(0, zero) if tiles == 1 else ops.fori_loop(0, tiles, add, zero)

    return backend.summed(own_part)


def _turn(network: ParallelNetwork, blocks: Any, bases: dict[int, Any], equation: str) -> Any:
    parts = network.split(blocks, ops)
    for layer, basis in bases.items():
        place = layer - len(network.widths) - 1
        parts[place] = ops.einsum(equation, basis, parts[place])
    return network.join(parts, ops)


def _take(array: Any, rows: Any) -> Any:
    return ops.take(array, rows, axis=0)
