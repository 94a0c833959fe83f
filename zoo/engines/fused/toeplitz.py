"""The forward and backward pass of Toeplitz CNNs, on tiles of one vector pair of rows.

Here a tile's lines are the positions of a signal. Each layer's tile has `margin` lines of zeros on either side,
so that a full convolution needs no special case at the ends.
"""

import numpy as np

from zoo.engines.fused.simd import (
    address,
    at,
    at_least,
    kernel,
    lanes,
    load,
    part,
    spread,
    store,
    total,
    where_positive,
    zeros,
)
from zoo.engines.fused.tiles import Pointer, add_line_sums, add_products, gather, multiply, to_slopes

SLACK = 4
"""Lines past a tile's end that a block of four may read or write."""


def scratch_lines(lengths: list[int], margin: int, outputs: int) -> int:
    return margin + sum(length + margin for length in lengths) + 2 * (max(lengths) + margin) + outputs


@part
def _filter(taps: Pointer, count: int, step: int, source: Pointer, result: Pointer, length: int) -> None:
    """result[i] = Σⱼ taps[j]·source[i + j·step], four positions at a time."""
    width = lanes(source)
    for i in range(0, length, 4):
        a = b = c = d = e = f = g = h = zeros(source)
        line = at(source, 2 * width * i)
        for j in range(count):
            tap = spread(taps, j)
            a, b = a + tap * load(line, 0), b + tap * load(line, width)
            c, d = c + tap * load(line, 2 * width), d + tap * load(line, 3 * width)
            e, f = e + tap * load(line, 4 * width), f + tap * load(line, 5 * width)
            g, h = g + tap * load(line, 6 * width), h + tap * load(line, 7 * width)
            line = at(line, 2 * width * step)
        place = at(result, 2 * width * i)
        for n, value in enumerate((a, b, c, d, e, f, g, h)):
            store(place, n * width, value)


@part
def _add_tap_gradients(source: Pointer, slopes: Pointer, length: int, sums: Pointer, count: int) -> None:
    """sums[j] += Σᵢ source[i]·slopes[i + j], three taps at a time."""
    width = lanes(source)
    for j in range(0, count, 3):
        a = b = c = d = e = f = zeros(source)
        line, above = source, at(slopes, 2 * width * j)
        for _ in range(length):
            left, right = load(line, 0), load(line, width)
            a, b = a + left * load(above, 0), b + right * load(above, width)
            c, d = c + left * load(above, 2 * width), d + right * load(above, 3 * width)
            e, f = e + left * load(above, 4 * width), f + right * load(above, 5 * width)
            line, above = at(line, 2 * width), at(above, 2 * width)
        for n, value in enumerate((a + b, c + d, e + f)):
            if j + n < count:
                sums[j + n] += total(value)


@part
def _copy_lines(source: Pointer, source_step: int, result: Pointer, result_step: int, count: int) -> None:
    width = lanes(source)
    for i in range(count):
        store(result, 2 * width * i * result_step, load(source, 2 * width * i * source_step))
        store(result, 2 * width * i * result_step + width, load(source, 2 * width * i * source_step + width))


@kernel
def sweep(
    weights: np.ndarray,
    stages: np.ndarray,
    lengths: np.ndarray,
    margin: int,
    x: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    rows: np.ndarray,
    loss: tuple[int, float, float, float],
    scratch: np.ndarray,
    results: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Visit `rows` of x. An empty `gradient` asks for `results (rows, 1, outputs)`; otherwise it is added to.

    `stages` holds s for a convolution and -m for a downsampling. `scratch` starts as zeros.
    """
    zero = address(scratch)
    width, outputs = lanes(zero), results.shape[2]
    pair, longest, lines = np.intp(2 * width), 0, margin
    for length in lengths:
        longest, lines = max(longest, length), lines + length + margin
    slopes = at(zero, lines * pair)
    spare = at(slopes, (longest + margin) * pair)
    scores = at(spare, (longest + margin) * pair)
    nil, one = np.intp(0), np.intp(1)  # a literal would make Numba compile another copy of the function it is passed to

    for start in range(0, len(rows), pair):
        used, chosen = min(pair, len(rows) - start), at(address(rows), start)
        values, place = at(zero, margin * pair), 0
        gather(address(x), lengths[0], chosen, used, values, pair, pair)
        for layer in range(len(stages)):
            size, length, source = stages[layer], lengths[layer + 1], values
            values = at(source, (lengths[layer] + margin) * pair)
            if size < 0:
                _copy_lines(at(source, (-size - 1) * pair), -size, values, one, length)
                continue
            _filter(at(address(weights), place), size + 1, -one, source, values, length)
            for i in range(length):
                bias = spread(address(weights), place + size + 1 + i)
                store(values, i * pair, at_least(load(values, i * pair) + bias, 0.0))
                store(values, i * pair + width, at_least(load(values, i * pair + width) + bias, 0.0))
            _copy_lines(zero, nil, at(values, length * pair), one, np.intp(SLACK))
            place += size + 1 + length
        length, matrix = lengths[len(stages)], at(address(weights), place)
        multiply(matrix, outputs, one, length, outputs, at(matrix, length * outputs), one, values, scores, pair, pair)
        if gradient.size == 0:
            for t in range(used):
                for o in range(outputs):
                    results[start + t, 0, o] = scores[o * pair + t]
            continue

        sums = address(gradient)
        to_slopes(scores, outputs, address(y), address(row_weights), chosen, used, loss, pair, pair)
        add_products(values, length, scores, outputs, at(sums, place), pair, pair)
        add_line_sums(scores, outputs, at(sums, place + length * outputs), pair, pair)
        multiply(matrix, one, outputs, outputs, length, zero, nil, scores, slopes, pair, pair)
        for layer in range(len(stages) - 1, -1, -1):
            size, length, shorter = stages[layer], lengths[layer + 1], lengths[layer]
            source = at(values, -(shorter + margin) * pair)
            if size < 0:
                _copy_lines(zero, nil, spare, one, shorter)
                _copy_lines(slopes, one, at(spare, (-size - 1) * pair), -size, length)
            else:
                place -= size + 1 + length
                for i in range(length):
                    left = where_positive(load(values, i * pair), load(slopes, i * pair))
                    right = where_positive(load(values, i * pair + width), load(slopes, i * pair + width))
                    store(slopes, i * pair, left)
                    store(slopes, i * pair + width, right)
                    sums[place + size + 1 + i] += total(left + right)
                _add_tap_gradients(source, slopes, shorter, at(sums, place), size + 1)
                if layer:
                    _filter(at(address(weights), place), size + 1, one, slopes, spare, shorter)
            values, slopes, spare = source, spare, slopes
