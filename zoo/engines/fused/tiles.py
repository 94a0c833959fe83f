"""Arithmetic on tiles, which both families' kernels are made of.

A tile holds one line for each neuron and one column for each data row, so that a vector spans rows. Lines are
`stride` numbers apart, and `span` columns are in use: a whole number of vector pairs.
"""

import math
from typing import Any, get_args

from zoo.engines.fused.simd import add_totals, at, lanes, load, part, spread, store, total, zeros
from zoo.networks.losses import Kind

Pointer = Any

LOSS_KINDS = get_args(Kind)
SQUARED, HUBER, SOFTMAX, SPREAD, HINGE, CROSS_ENTROPY, LOGISTIC, EXPONENTIAL, LEAST_SQUARES, TWEEDIE = range(
    len(LOSS_KINDS)
)


@part
def gather(x: Pointer, inputs: int, rows: Pointer, count: int, tile: Pointer, span: int, stride: int) -> None:
    """Copy `count` rows of x into a tile. The last row fills the spare columns, which get no gradient."""
    for t in range(span):
        row = at(x, rows[min(t, count - 1)] * inputs)
        for i in range(inputs):
            tile[i * stride + t] = row[i]


@part
def multiply(
    matrix: Pointer,
    in_step: int,
    out_step: int,
    ins: int,
    outs: int,
    bias: Pointer,
    bias_step: int,
    source: Pointer,
    result: Pointer,
    span: int,
    stride: int,
) -> None:
    """result[o] = bias[o·bias_step] + Σᵢ matrix[i·in_step + o·out_step]·source[i], four lines at a time."""
    width = lanes(source)
    o = 0
    while o + 4 <= outs:
        t = 0
        while t < span:
            a0 = a1 = spread(bias, o * bias_step)
            b0 = b1 = spread(bias, (o + 1) * bias_step)
            c0 = c1 = spread(bias, (o + 2) * bias_step)
            d0 = d1 = spread(bias, (o + 3) * bias_step)
            line, weights = at(source, t), at(matrix, o * out_step)
            for _ in range(ins):
                left, right = load(line, 0), load(line, width)
                a, b = spread(weights, 0), spread(weights, out_step)
                c, d = spread(weights, 2 * out_step), spread(weights, 3 * out_step)
                a0, a1, b0, b1 = a0 + a * left, a1 + a * right, b0 + b * left, b1 + b * right
                c0, c1, d0, d1 = c0 + c * left, c1 + c * right, d0 + d * left, d1 + d * right
                line, weights = at(line, stride), at(weights, in_step)
            place = at(result, o * stride + t)
            _store_pair(place, a0, a1)
            _store_pair(at(place, stride), b0, b1)
            _store_pair(at(place, 2 * stride), c0, c1)
            _store_pair(at(place, 3 * stride), d0, d1)
            t += 2 * width
        o += 4
    while o < outs:
        t = 0
        while t < span:
            a0 = a1 = spread(bias, o * bias_step)
            line, weights = at(source, t), at(matrix, o * out_step)
            for _ in range(ins):
                a = spread(weights, 0)
                a0, a1 = a0 + a * load(line, 0), a1 + a * load(line, width)
                line, weights = at(line, stride), at(weights, in_step)
            _store_pair(at(result, o * stride + t), a0, a1)
            t += 2 * width
        o += 1


@part
def _store_pair(place: Pointer, left: Any, right: Any) -> None:
    store(place, 0, left)
    store(place, lanes(place), right)


@part
def add_products(source: Pointer, ins: int, slopes: Pointer, outs: int, sums: Pointer, span: int, stride: int) -> None:
    """sums[i·outs + o] += Σₜ source[i, t]·slopes[o, t]: a kernel's gradient, in blocks of two by four."""
    width = lanes(source)
    if outs == 1:  # the same sums with the roles swapped, so that they still come in fours
        source, slopes, ins, outs = slopes, source, outs, ins
    whole = outs - outs % 4
    o = 0
    while o < whole:
        i = 0
        while i < ins:
            a0 = b0 = c0 = d0 = a1 = b1 = c1 = d1 = zeros(source)
            line, lines, place = at(source, i * stride), at(slopes, o * stride), at(sums, i * outs + o)
            if i + 1 < ins:
                for _ in range(span // width):
                    first, second = load(line, 0), load(line, stride)
                    a, b, c, d = load(lines, 0), load(lines, stride), load(lines, 2 * stride), load(lines, 3 * stride)
                    a0, b0, c0, d0 = a0 + a * first, b0 + b * first, c0 + c * first, d0 + d * first
                    a1, b1, c1, d1 = a1 + a * second, b1 + b * second, c1 + c * second, d1 + d * second
                    line, lines = at(line, width), at(lines, width)
                add_totals(at(place, outs), a1, b1, c1, d1)
            else:
                for _ in range(span // width):
                    first = load(line, 0)
                    a, b, c, d = load(lines, 0), load(lines, stride), load(lines, 2 * stride), load(lines, 3 * stride)
                    a0, b0, c0, d0 = a0 + a * first, b0 + b * first, c0 + c * first, d0 + d * first
                    line, lines = at(line, width), at(lines, width)
            add_totals(place, a0, b0, c0, d0)
            i += 2
        o += 4
    for o in range(whole, outs):
        for i in range(ins):
            a0 = a1 = zeros(source)
            line, lines = at(source, i * stride), at(slopes, o * stride)
            for _ in range(span // (2 * width)):
                a0, a1 = a0 + load(line, 0) * load(lines, 0), a1 + load(line, width) * load(lines, width)
                line, lines = at(line, 2 * width), at(lines, 2 * width)
            sums[i * outs + o] += total(a0 + a1)


@part
def add_line_sums(slopes: Pointer, outs: int, sums: Pointer, span: int, stride: int) -> None:
    """sums[o] += Σₜ slopes[o, t]: a bias's gradient."""
    width = lanes(slopes)
    for o in range(outs):
        left = right = zeros(slopes)
        line = at(slopes, o * stride)
        for _ in range(span // (2 * width)):
            left, right = left + load(line, 0), right + load(line, width)
            line = at(line, 2 * width)
        sums[o] += total(left + right)


@part
def to_slopes(
    tile: Pointer,
    outputs: int,
    y: Pointer,
    row_weights: Pointer,
    rows: Pointer,
    count: int,
    loss: tuple[int, float, float, float],
    span: int,
    stride: int,
) -> None:
    """Replace the network's outputs by the derivative of `risks.Loss` by each, times the row's weight and a scale."""
    kind, low, high, scale = loss
    for t in range(count):
        f, targets, weight = at(tile, t), at(y, rows[t] * outputs), scale * row_weights[rows[t]]
        normaliser = 0.0
        if kind == SOFTMAX:
            top = f[0]
            for o in range(outputs):
                top = max(top, f[o * stride])
            for o in range(outputs):
                f[o * stride] = math.exp(f[o * stride] - top)
                normaliser += f[o * stride]
        for o in range(outputs):
            value, target = f[o * stride], targets[o]
            if math.isnan(target):
                slope = 0.0
            elif kind == SQUARED:
                slope = 2.0 * (value - target)
            elif kind == HUBER:
                slope = 2.0 * min(max(value - target, -high), high)
            elif kind == SOFTMAX:
                slope = value / normaliser - (target + 1.0) / 2.0
            elif kind == TWEEDIE:
                slope = 2.0 * (math.exp((2.0 - high) * value) - target * math.exp((1.0 - high) * value))
            elif kind == SPREAD:
                slope = 1.0 - target * math.exp(-value)
            else:
                slope = 0.0 if target * value > high else target * _margin_slope(kind, max(target * value, low))
            f[o * stride] = weight * slope
    for o in range(outputs):
        for t in range(count, span):
            tile[o * stride + t] = 0.0


@part
def _margin_slope(kind: int, margin: float) -> float:
    if kind == HINGE:
        return -1.0 if margin < 1.0 else 0.0
    if kind == CROSS_ENTROPY:
        return -1.0 / (0.5 + margin)
    if kind == LOGISTIC:
        return -1.0 / (1.0 + math.exp(margin))
    if kind == EXPONENTIAL:
        return -math.exp(-margin)
    return -2.0 * (1.0 - margin)
