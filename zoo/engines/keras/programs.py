"""What the Keras engine runs on its devices: the networks on `keras.ops`, differentiated and looped over.

Rows arrive as `(tiles, tile, ...)`, and one tile's activations are all that is alive at a time. Each function here
returns a compiled program, and keeps it: training asks for the same few again and again.
"""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

from keras import ops

from zoo.engines.base import Statistic
from zoo.engines.devices import Backend, Function
from zoo.engines.keras.frame import Frame, Slots, Steps
from zoo.engines.keras.gpu_ops import GpuOps
from zoo.layers.namespace import KERAS
from zoo.networks import updates
from zoo.networks.base import Network
from zoo.networks.losses import Loss
from zoo.networks.parallel import ParallelNetwork

_kept = lru_cache(maxsize=32)
NAMESPACES = {"cpu": KERAS, "gpu": GpuOps(), "tpu": KERAS}
_INTO, _OUT_OF = "mij,mio->mjo", "mij,mjo->mio"


@_kept
def forward(backend: Backend, network: Network, apart: bool) -> Function:
    """`(x, weights)` to the outputs, or with `apart` to each subnetwork's part of them."""
    function = network.contributions if apart else network.forward  # type: ignore[attr-defined]
    own = NAMESPACES[backend.kind]
    return backend.compile(backend.joined(lambda x, weights: ops.map(lambda tile: function(weights, tile, own), x)))


@lru_cache(maxsize=1)
def summation(
    backend: Backend, networks: tuple[Network, ...], statistic: Statistic, shape: tuple[int, ...]
) -> Function:
    """`((x, y, row_weights), (weights, count))` to the statistic of each device's first `count` tiles."""

    def own_part(rows: Any, shared: Any) -> Any:
        def add(i: Any, total: Any) -> Any:
            x, y, row_weights = (array[i] for array in rows)
            features = [each.forward(own, x, KERAS) for each, own in zip(networks, shared[0], strict=True)]
            return total + statistic(ops.concatenate(features, axis=1), y, row_weights[:, 0], KERAS)

        return ops.fori_loop(0, shared[1], add, ops.zeros(shape, ops.dtype(rows[0])))

    return backend.compile(backend.summed(own_part))


@_kept
def descent(backend: Backend, network: Network, loss: Loss) -> Function:
    """`((x, y, shares), weights, step_sizes, count, ball)` to the weights after `count` steps, and the last gradient.

    The risk is the sum of each row's share times its loss. No ball is `()`.
    """
    slope = _gradient(backend, network, loss)

    def descend(rows: Any, start: Any, step_sizes: Any, count: Any, ball: Any) -> Any:
        def step(i: Any, state: Any) -> Any:
            gradient = ops.reshape(slope(rows, state[0]), start.shape)
            weights = updates.gradient_step(state[0], gradient, step_sizes[i])
            return updates.project(weights, ball[0], ball[1], ops) if ball else weights, gradient

        return ops.fori_loop(0, count, step, (start, start))

    return backend.compile(descend)


@_kept
def member_training(backend: Backend, frame: Frame) -> Function:
    """`((state, Slots, Steps, rate, decay, bases), (table, count, first))` to the next state, and its weights.

    The state is `(slots, 3, size)`: the weights and Adam's two moments. A line of the table is a row's inputs, targets
    and weight. It takes `count` steps, and `first` is 1 if they start a chunk. The devices divide the slots.
    """
    network, hidden = frame.network, frame.network.widths[:-1]
    spans = list(pairwise(accumulate([network.inputs, *hidden])))

    def train(own: tuple[Any, Slots, Steps, Any, Any, Any], shared: Any) -> Any:
        (state, slots, steps, rate, decay, matrices), (table, count, first) = own, shared
        bases, noise = dict(zip(frame.turned, matrices, strict=True)), ops.reshape(slots.noise, (-1,))
        places = ops.expand_dims(slots.draws, 2) + ops.arange(frame.batch, dtype="int32")
        places += ops.arange(network.num_subnetworks, dtype="int32")[:, None, None] * slots.noise.shape[1]

        def step(s: Any, state: Any) -> Any:
            # Not slices: TensorFlow would compile their start in as a constant, and so compile for every chunk.
            chosen, start, sizes = (ops.take(each, s, axis=1) for each in steps)
            rows, draws = _take(table, ops.transpose(chosen)), _take(noise, start[:, None, None] + places)
            x = rows[..., : network.inputs] + slots.jitter * ops.transpose(draws[:, : network.inputs], (2, 0, 1))

            def activation(layer: int, z: Any) -> Any:
                line, tanh, silu, dropout = (slots.activations[:, layer, i, None, None] for i in range(4))
                gate = ops.sigmoid((2 * tanh + silu) * z)
                dropped = silu + dropout * draws[:, slice(*spans[layer])]
                return line * z + tanh * (2 * gate - 1) + dropped * z * gate

            def risk(weights: Any) -> Any:
                outputs = network.terms(network.split(weights, KERAS), x, KERAS, activation) + slots.offset
                y, total = rows[..., network.inputs : -1], 0
                for i, loss in enumerate(frame.losses):  # another's loss sees zeros, at which its slope is finite
                    share = slots.losses[:, i]
                    total += ops.sum(share * rows[..., -1] * loss.rows(y, outputs * ops.sign(share)[:, None], ops))
                return total

            (weights, mean, square), (size, shrink, *constants) = state, ops.unstack(sizes[..., None], axis=1)
            slope = _turn(network, rate * backend.gradient(risk, weights), bases, _INTO)
            direction, mean, square = updates.adam_direction(mean, square, slope, constants, ops)
            direction = _turn(network, direction, bases, _OUT_OF)
            return updates.decayed_step(weights, direction, size * rate, shrink * decay), mean, square

        weights, mean, square = ops.unstack(state, axis=1)
        mean = _turn(network, mean, bases, _INTO)
        square = ops.maximum(square, first * slots.turned * mean * mean)
        weights, mean, square = ops.fori_loop(0, count, step, (weights, mean, square))
        return ops.stack([weights, _turn(network, mean, bases, _OUT_OF), square], axis=1), weights

    return backend.compile(backend.joined(train))


def _gradient(backend: Backend, network: Network, loss: Loss) -> Function:
    own = NAMESPACES[backend.kind]

    def own_part(rows: Any, weights: Any) -> Any:
        def add(i: Any, total: Any) -> Any:
            x, y, shares = (array[i] for array in rows)
            return total + backend.gradient(
                lambda weights: ops.sum(shares * loss.rows(y, network.forward(weights, x, own), ops)), weights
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
