"""The forward and backward pass of parallel networks, a tile of rows at a time."""

import math

import numpy as np

from zoo.engines.fused.embedding import Shape, add_embedding_gradient, embed, embedding_size
from zoo.engines.fused.simd import address, at, kernel, lanes, load, part, power_of_two, spread, store
from zoo.engines.fused.tiles import Pointer, add_line_sums, add_products, gather, multiply, to_slopes
from zoo.networks import updates

_adam_direction = part(updates.adam_direction)
_decayed_step = part(updates.decayed_step)
_LOG2_E = math.log2(math.e)


def scratch_lines(inputs: int, sizes: tuple[int, ...], outputs: int, kept: int, shape: Shape) -> int:
    """The lines of scratch that `sweep` needs in order to keep the activations of `kept` subnetworks."""
    lines = 1 + inputs + 2 * outputs + sizes[0] + 2 * max(sizes[1:]) + kept * sum(sizes[1:])
    return lines + (shape[0] + 3 * shape[2] + 2 * max(sizes) + sum(sizes[1:]) if shape[0] else 0)


@part
def _gate(
    tile: Pointer, slopes: Pointer, lines: int, dropout: Pointer, noise: Pointer, step: int, span: int, stride: int
) -> None:
    """Replace z by the SiLU z·σ(z), and write its derivative to `slopes`. Both are multiplied by 1 + dropout·noise."""
    for line in range(lines):
        for t in range(0, span, lanes(tile)):
            z, factor = load(tile, line * stride + t), 1.0 + spread(dropout, 0) * load(noise, line * step + t)
            gate = 1.0 / (power_of_two(z * -_LOG2_E) + 1.0)
            store(tile, line * stride + t, z * gate * factor)
            store(slopes, line * stride + t, gate * factor * (1.0 + z - z * gate))


@part
def _scale(tile: Pointer, factors: Pointer, lines: int, span: int, stride: int) -> None:
    for line in range(lines):
        for t in range(line * stride, line * stride + span, lanes(tile)):
            store(tile, t, load(tile, t) * load(factors, t))


@part
def _activate(tile: Pointer, lines: int, tanh: bool, span: int, stride: int) -> None:
    width = lanes(tile)
    slope, top, shift = (-2 * _LOG2_E, 2.0, 1.0) if tanh else (-_LOG2_E, 1.0, 0.0)
    for line in range(lines):
        place = at(tile, line * stride)
        for _ in range(span // (2 * width)):
            left, right = power_of_two(load(place, 0) * slope), power_of_two(load(place, width) * slope)
            store(place, 0, top / (left + 1.0) - shift)
            store(place, width, top / (right + 1.0) - shift)
            place = at(place, 2 * width)


@part
def _through_activation(slopes: Pointer, values: Pointer, lines: int, tanh: bool, span: int, stride: int) -> None:
    width = lanes(slopes)
    shift = 1.0 if tanh else 0.0  # the derivative is (1 - h)·(1 + h) for tanh, and (1 - h)·h for σ
    for line in range(lines):
        t = line * stride
        for _ in range(span // width):
            value = load(values, t)
            store(slopes, t, load(slopes, t) * ((1.0 - value) * (value + shift)))
            t += width


@part
def _select(x: Pointer, subset: Pointer, count: int, own: Pointer, span: int, stride: int) -> None:
    for i in range(count):
        for t in range(0, span, lanes(x)):
            store(own, i * stride + t, load(x, subset[i] * stride + t))


@kernel
def sweep(
    weights: np.ndarray,
    sizes: np.ndarray,
    subsets: np.ndarray,
    shape: Shape,
    tanh: bool,
    offset: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    rows: np.ndarray,
    loss: tuple[int, float, float, float],
    jitter: np.ndarray,
    dropout: np.ndarray,
    noise: np.ndarray,
    scratch: np.ndarray,
    tile: int,
    results: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Visit `rows` of x with the subnetworks `weights (K, block)`.

    An empty `gradient` asks for outputs: `results` is `(rows, 1, outputs)` for the subnetworks' sum, or
    `(rows, K, outputs)` for each alone. Otherwise the loss's gradient is added to `gradient (K, block)`.
    `subsets`, `jitter` and `dropout` may be empty. `shape` is that of an embedding, or zeros; a network with one
    trains a subnetwork at a time. The first line of `scratch` is zero, and stays so.
    """
    (count, block), depth, inputs, outputs = weights.shape, len(sizes) - 1, x.shape[1], len(offset)
    stride, training, separate = scratch.shape[1], gradient.size > 0, results.shape[1] > 1
    neurons = widest = 0
    for layer in range(depth):
        neurons, widest = neurons + sizes[layer + 1], max(widest, sizes[layer + 1])
    embedded, skipped = shape[0] > 0, embedding_size(shape)
    chosen_inputs, widest = (shape[0], max(widest, sizes[0])) if embedded else (sizes[0], widest)
    zero = address(scratch)
    shared = at(zero, stride)
    own = at(shared, inputs * stride)
    embedding = at(own, shape[0] * stride)
    room = at(embedding, sizes[0] * stride)
    summed = at(room, 3 * shape[2] * stride)
    alone = at(summed, outputs * stride)
    slopes = at(alone, outputs * stride)
    spare = at(slopes, widest * stride)
    kept = at(spare, widest * stride)
    raw, gates = own if subsets.size else shared, neurons * stride  # a SiLU's derivative lies this far after its value
    first = embedding if embedded else raw
    width, heads = lanes(zero), sizes[depth]
    nil, one = np.intp(0), np.intp(1)  # a literal would make Numba compile another copy of the function it is passed to

    for start in range(0, len(rows), tile):
        used, chosen = min(tile, len(rows) - start), at(address(rows), start)
        span = (used + 2 * width - 1) // (2 * width) * (2 * width)
        gather(address(x), inputs, chosen, used, shared, span, stride)
        for i in range(len(jitter)):
            line, draws = at(shared, i * stride), at(address(noise), i * len(rows) + start)
            for t in range(0, span, width):
                store(line, t, load(line, t) + spread(address(jitter), i) * load(draws, t))
        for o in range(outputs):
            for t in range(0, span, width):
                store(summed, o * stride + t, spread(address(offset), o))

        for k in range(count):
            if subsets.size:
                _select(shared, at(address(subsets), k * chosen_inputs), chosen_inputs, own, span, stride)
            if embedded:
                embed(at(address(weights), k * block), shape, raw, embedding, zero, room, span, stride)
            matrix, source, drawn = at(address(weights), k * block + skipped), first, inputs
            values = at(kept, k * neurons * stride if training else 0)
            for layer in range(depth):
                ins, outs = sizes[layer], sizes[layer + 1]
                multiply(matrix, outs, one, ins, outs, at(matrix, ins * outs), one, source, values, span, stride)
                if embedded and layer == depth - 1 and not training:  # a wide head needs tanh's last digits near 0
                    for o in range(outs):
                        for t in range(o * stride, o * stride + used):
                            values[t] = math.tanh(values[t])
                elif not embedded or layer == depth - 1:
                    _activate(values, outs, tanh or embedded, span, stride)
                elif dropout.size:
                    draws = at(address(noise), drawn * len(rows) + start)
                    _gate(values, at(values, gates), outs, address(dropout), draws, len(rows), span, stride)
                else:
                    _gate(values, at(values, gates), outs, zero, zero, nil, span, stride)
                drawn += outs
                matrix, source, values = at(matrix, (ins + 1) * outs), values, at(values, outs * stride)
            multiply(matrix, outputs, one, heads, outputs, zero, nil, source, alone, span, stride)
            for o in range(outputs):
                for t in range(o * stride, o * stride + span, width):
                    store(summed, t, load(summed, t) + load(alone, t))
                if not training and (separate or k == count - 1):
                    line = at(alone if separate else summed, o * stride)
                    for t in range(used):
                        results[start + t, k if separate else 0, o] = line[t]
        if not training:
            continue

        to_slopes(summed, outputs, address(y), address(row_weights), chosen, used, loss, span, stride)
        for k in range(count - 1, -1, -1):  # backwards, because the last activations are still in the cache
            if subsets.size:
                _select(shared, at(address(subsets), k * chosen_inputs), chosen_inputs, own, span, stride)
            place, values = (k + 1) * block - heads * outputs, at(kept, ((k + 1) * neurons - heads) * stride)
            above, outs = summed, outputs
            add_products(values, heads, above, outs, at(address(gradient), place), span, stride)
            for layer in range(depth - 1, -1, -1):
                ins = sizes[layer + 1]
                multiply(at(address(weights), place), one, outs, outs, ins, zero, nil, above, slopes, span, stride)
                if not embedded or layer == depth - 1:
                    _through_activation(slopes, values, ins, tanh or embedded, span, stride)
                else:
                    _scale(slopes, at(values, gates), ins, span, stride)
                above, slopes, spare = slopes, spare, slopes
                ins, outs = sizes[layer], ins
                place, values = place - (ins + 1) * outs, at(values, -ins * stride) if layer else first
                add_products(values, ins, above, outs, at(address(gradient), place), span, stride)
                add_line_sums(above, outs, at(address(gradient), place + ins * outs), span, stride)
            if embedded:
                multiply(at(address(weights), place), one, outs, outs, sizes[0], zero, nil, above, slopes, span, stride)
                add_embedding_gradient(
                    address(weights), shape, raw, slopes, address(gradient), zero, room, span, stride
                )


@part
def _turn(block: Pointer, sizes: np.ndarray, turned: np.ndarray, basis: Pointer, back: bool, room: np.ndarray) -> None:
    """Replace each turned layer's matrix G by QᵀG, or going `back` by QG. The first line of `room` is zero."""
    zero, stride, width = address(room), room.shape[1], lanes(block)
    for layer in range(len(turned)):
        ins, outs = sizes[layer] + 1, sizes[layer + 1]
        if turned[layer]:
            source, result = at(zero, stride), at(zero, (1 + ins) * stride)
            for i in range(ins):
                for o in range(outs):
                    source[i * stride + o] = block[i * outs + o]
            span, steps = (outs + 2 * width - 1) // (2 * width) * (2 * width), ((1, ins) if back else (ins, 1))
            multiply(basis, steps[0], steps[1], ins, ins, zero, np.intp(0), source, result, span, stride)
            for i in range(ins):
                for o in range(outs):
                    block[i * outs + o] = result[i * stride + o]
            basis = at(basis, ins * ins)
        block = at(block, ins * outs)


@kernel
def run_member(
    state: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    turning: tuple[np.ndarray, np.ndarray, np.ndarray],
    sizes: np.ndarray,
    subsets: np.ndarray,
    shape: Shape,
    offset: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    batches: np.ndarray,
    loss: tuple[int, float, float, float],
    jitter: np.ndarray,
    dropout: np.ndarray,
    noise: np.ndarray,
    noise_starts: np.ndarray,
    steps: np.ndarray,
    shrinks: np.ndarray,
    constants: tuple[float, float, float, float],
    scratch: np.ndarray,
    tile: int,
    results: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """One Adam step on each line of `batches` for one member, whose `state` is five arrays of shape `(1, block)`.

    `turning` says which layers have a basis, and holds those bases end to end, and room for `_turn` to work in.
    """
    weights, mean, square, rate, decay = state
    turned, bases, room = turning
    layers = at(address(gradient), embedding_size(shape))
    yes, no = len(batches) > 0, len(batches) < 0  # literals would make Numba compile more copies of the callees
    for s in range(len(batches)):
        rows, draws, step, shrink = batches[s], noise[noise_starts[s] :], steps[s], shrinks[s]
        sweep(
            weights, sizes, subsets, shape, yes, offset, x, y, row_weights, rows, loss, jitter, dropout, draws, scratch,
            tile, results, gradient,
        )  # fmt: skip
        for j in range(weights.shape[1]):
            gradient[0, j] *= rate[0, j]
        _turn(layers, sizes, turned, address(bases), no, room)
        for j in range(weights.shape[1]):
            moved = _adam_direction(mean[0, j], square[0, j], gradient[0, j], constants, np)
            gradient[0, j], mean[0, j], square[0, j] = moved
        _turn(layers, sizes, turned, address(bases), yes, room)
        for j in range(weights.shape[1]):
            weights[0, j] = _decayed_step(weights[0, j], gradient[0, j], step * rate[0, j], shrink * decay[0, j])
            gradient[0, j] = 0.0
