"""The forward pass of a filter bank. Each lane of a vector is a row, and no filter's response is ever stored whole."""

import numpy as np

from zoo.engines.fused.simd import (
    VECTOR_BYTES,
    address,
    at,
    at_least,
    kernel,
    lanes,
    load,
    part,
    root,
    spread,
    store,
    zeros,
)
from zoo.engines.fused.tiles import Pointer
from zoo.networks.arrays import NUMPY
from zoo.networks.filter_bank import NO_RESPONSE, RAMP, ROOT_OFFSET, TAPS, VIEWS, BankNetwork, windows


def features(network: BankNetwork, weights: list[np.ndarray], x: np.ndarray) -> np.ndarray:
    """`BankNetwork.pooled`, on one thread."""
    (mixing, taps, bias), width = weights, VECTOR_BYTES // x.itemsize

    def in_lanes(array: np.ndarray) -> np.ndarray:
        """From `(rows, lines, positions)` to `(tiles, lines, positions, lanes)`."""
        return np.ascontiguousarray(array.reshape(-1, width, *array.shape[1:]).transpose(0, 2, 3, 1))

    pyramid, tiles = network.pyramid(np.pad(x, ((0, -len(x) % width), (0, 0))), NUMPY), -(-len(x) // width)
    levels = [(in_lanes(level.values), in_lanes(level.inside)) for level in pyramid]
    pooled = np.empty((len(network.scales), tiles, network.streams, network.stream_features, width), x.dtype)
    scratch = np.zeros((3, pyramid[0].values.shape[2], width), x.dtype)
    for scale, (halvings, dilation) in enumerate(network.scales):
        (views, inside), reach = levels[halvings], TAPS // 2 * dilation
        mixed = np.einsum("vmc,tvcn->tvmn", mixing[scale], views.reshape(tiles, VIEWS, network.channels, -1))
        streams = np.zeros((tiles, network.streams, views.shape[2] + 2 * reach, width), x.dtype)
        streams[:, :, reach:-reach] = mixed.reshape(tiles, network.streams, -1, width)
        weighing = in_lanes(windows(scale, pyramid[halvings]))
        _pool(streams, inside, taps[scale], bias[scale], dilation, network.normalize, weighing, scratch, pooled[scale])
    together = pooled[:, :, :, 1 - network.filters // 2 :]
    together[:] = np.sqrt(together + ROOT_OFFSET)
    result = pooled.transpose(1, 4, 0, 2, 3).reshape(tiles * width, -1)[: len(x)]
    return np.hstack([result, x]) if network.keep_samples else result


@part
def _at_most(a: Pointer, b: Pointer) -> Pointer:
    return 0.0 - at_least(0.0 - a, 0.0 - b)


@part
def _gains(stream: Pointer, step: int, count: int, gains: Pointer) -> None:
    """1/√(1 + the sum of a patch's squared deviations), for `count` numbers."""
    for i in range(0, count, lanes(stream)):
        mean, squares = zeros(stream), zeros(stream) + 1.0
        for j in range(TAPS):
            mean = mean + load(stream, i + j * step)
        for j in range(TAPS):
            deviation = load(stream, i + j * step) - mean * (1 / TAPS)
            squares = squares + deviation * deviation
        store(gains, i, 1.0 / root(squares))


@part
def _pair(
    stream: Pointer,
    step: int,
    count: int,
    taps: Pointer,
    bias: Pointer,
    half: int,
    weighing: Pointer,
    scratch: Pointer,
    means: Pointer,
    peaks: Pointer,
) -> Pointer:
    """A filter and the one `half` after it, along one stream. Returns the mean of the least of four ramps.

    `scratch` has `count` gains, as many offsets, and the lesser ramps of the pair before, which it replaces.
    """
    width, others = lanes(stream), at(taps, TAPS * half)
    a = b = c = d = e = f = together = zeros(stream)
    first = second = a - np.inf
    for i in range(0, count, width):
        y = z = zeros(stream)
        for j in range(TAPS):
            sample = load(stream, i + j * step)
            y, z = y + spread(taps, j) * sample, z + spread(others, j) * sample
        gain, offset = load(scratch, i), load(scratch, count + i)
        y, z = y * gain + (spread(bias, 0) + offset), z * gain + (spread(bias, half) + offset)
        first, second = at_least(y, first), at_least(z, second)
        y, z = _at_most(at_least(y, 0.0), RAMP), _at_most(at_least(z, 0.0), RAMP)
        flat, slow, fast = load(weighing, i), load(weighing, count + i), load(weighing, 2 * count + i)
        a, b, c, d, e, f = a + y * flat, b + y * slow, c + y * fast, d + z * flat, e + z * slow, f + z * fast
        both = _at_most(y, z)
        together = together + _at_most(both, load(scratch, 2 * count + i)) * flat
        store(scratch, 2 * count + i, both)
    for n, value in enumerate((a, b, c, d, e, f)):
        store(means, (n % 3 + n // 3 * 3 * half) * width, value)
    store(peaks, 0, first)
    store(peaks, half * width, second)
    return together


@kernel
def _pool(
    streams: np.ndarray,
    inside: np.ndarray,
    taps: np.ndarray,
    bias: np.ndarray,
    dilation: int,
    normalize: bool,
    weighing: np.ndarray,
    scratch: np.ndarray,
    results: np.ndarray,
) -> None:
    """From padded `streams (tiles, S, positions, lanes)` to `results (tiles, S, features, lanes)`, less the root."""
    own, filters = address(scratch), taps.shape[1]
    width = lanes(own)
    count = inside.shape[2] * width
    for line in range(streams.shape[0] * streams.shape[1]):
        stream, tile = at(address(streams), line * streams.shape[2] * width), line // len(taps)
        features, start = at(address(results), line * results.shape[2] * width), line % len(taps) * filters
        for i in range(0, count, width):
            store(own, i, zeros(own) + 1.0)
            store(own, count + i, (1.0 - load(address(inside), tile * count + i)) * NO_RESPONSE)
        if normalize:
            _gains(stream, dilation * width, count, own)
        for k in range(filters // 2):
            together = _pair(
                stream, dilation * width, count, at(address(taps), TAPS * (start + k)), at(address(bias), start + k),
                filters // 2, at(address(weighing), 3 * tile * count), own, at(features, 3 * k * width),
                at(features, (3 * filters + k) * width),
            )  # fmt: skip
            if k:
                store(features, (4 * filters + k - 1) * width, together)
