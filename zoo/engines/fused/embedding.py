"""The first stage of an `EmbeddedNetwork` on a tile, forwards and backwards.

`shape` is the number of inputs, of periodic ones, of frequencies and of channels. `room` has three lines a frequency.
"""

import numpy as np

from zoo.engines.fused.simd import at, lanes, load, part, sine, spread, store, total, zeros
from zoo.engines.fused.tiles import Pointer, add_products, multiply

Shape = tuple[int, int, int, int]


@part
def embedding_size(shape: Shape) -> int:
    inputs, periodic, frequencies, channels = shape
    return inputs + periodic * frequencies * (2 + channels)


@part
def _waves(
    x: Pointer, rates: Pointer, phases: Pointer, count: int, lead: float, lines: Pointer, span: int, stride: int
) -> None:
    for f in range(count):
        rate, phase, line = spread(rates, f), spread(phases, f) + lead, at(lines, f * stride)
        for t in range(0, span, 2 * lanes(x)):
            left, right = sine(load(x, t) * rate + phase), sine(load(x, t + lanes(x)) * rate + phase)
            store(line, t, left)
            store(line, t + lanes(x), right)


@part
def embed(
    weights: Pointer, shape: Shape, x: Pointer, result: Pointer, zero: Pointer, room: Pointer, span: int, stride: int
) -> None:
    inputs, periodic, frequencies, channels = shape
    for i in range(inputs):
        for t in range(i * stride, i * stride + span, lanes(x)):
            store(result, t, load(x, t) * spread(weights, i))
    for i in range(periodic):
        rates = at(weights, inputs + i * frequencies)
        mixing = at(weights, inputs + frequencies * (2 * periodic + i * channels))
        _waves(at(x, i * stride), rates, at(rates, periodic * frequencies), frequencies, 0.0, room, span, stride)
        own = at(result, (inputs + i * channels) * stride)
        multiply(mixing, channels, np.intp(1), frequencies, channels, zero, np.intp(0), room, own, span, stride)


@part
def add_embedding_gradient(
    weights: Pointer,
    shape: Shape,
    x: Pointer,
    slopes: Pointer,
    sums: Pointer,
    zero: Pointer,
    room: Pointer,
    span: int,
    stride: int,
) -> None:
    inputs, periodic, frequencies, channels = shape
    for i in range(inputs):
        by_scale = zeros(x)
        for t in range(i * stride, i * stride + span, lanes(x)):
            by_scale += load(x, t) * load(slopes, t)
        sums[i] += total(by_scale)
    cosines, by_waves = at(room, frequencies * stride), at(room, 2 * frequencies * stride)
    for i in range(periodic):
        rates, mixing = inputs + i * frequencies, inputs + frequencies * (2 * periodic + i * channels)
        phases, line, own = (
            rates + periodic * frequencies,
            at(x, i * stride),
            at(slopes, (inputs + i * channels) * stride),
        )
        _waves(line, at(weights, rates), at(weights, phases), frequencies, 0.0, room, span, stride)
        _waves(line, at(weights, rates), at(weights, phases), frequencies, np.pi / 2, cosines, span, stride)
        add_products(room, frequencies, own, channels, at(sums, mixing), span, stride)
        multiply(
            at(weights, mixing),
            np.intp(1),
            channels,
            channels,
            frequencies,
            zero,
            np.intp(0),
            own,
            by_waves,
            span,
            stride,
        )
        for f in range(frequencies):
            by_rate = by_phase = zeros(x)
            for t in range(0, span, lanes(x)):
                slope = load(by_waves, f * stride + t) * load(cosines, f * stride + t)
                by_rate, by_phase = by_rate + slope * load(line, t), by_phase + slope
            sums[rates + f] += total(by_rate)
            sums[phases + f] += total(by_phase)
