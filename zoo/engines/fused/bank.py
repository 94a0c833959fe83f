"""The forward pass of a filter bank. Each lane of a vector is a row, and no filter's response is ever stored whole."""

import numpy as np

from zoo.engines.fused.simd import VECTOR_BYTES, address, at, at_least, kernel, lanes, load, part, spread, store, zeros
from zoo.engines.fused.tiles import Pointer
from zoo.networks import BankNetwork
from zoo.system.threads import share_out

_SHARD_NUMBERS = 50_000
_MOST_TILES = 8
_ROOT_OFFSET = 0.03


def outputs(network: BankNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    mixing, taps, bias, *read_out = network.split(np.array(weights, x.dtype))
    width = VECTOR_BYTES // x.itemsize
    size = width * int(np.clip(_SHARD_NUMBERS // (width * network.inputs), 1, _MOST_TILES))
    lengths = [-(-network.length // 2**halvings) for halvings, _ in network.scales]
    windows = [_windows(scale, length).astype(x.dtype) for scale, length in enumerate(lengths)]
    results = np.empty((len(x), network.outputs), x.dtype)

    def shard(number: int, worker: int) -> None:
        rows = x[number * size : (number + 1) * size]
        tiles = np.pad(rows, ((0, -len(rows) % width), (0, 0))).reshape(-1, width, network.length, network.channels)
        pyramid = network.pyramid(tiles.transpose(0, 3, 2, 1))
        pooled = np.empty((len(network.scales), len(tiles), network.streams, network.stream_features, width), x.dtype)
        scratch = np.zeros((3, network.length, width), x.dtype)
        for scale, (halvings, dilation) in enumerate(network.scales):
            streams = network.padded_streams(pyramid[halvings], mixing[scale], dilation)
            _pool(streams, taps[scale], bias[scale], dilation, windows[scale], scratch, pooled[scale])
        together = pooled[:, :, :, 1 - network.filters // 2 :]
        together[:] = np.sqrt(together + _ROOT_OFFSET)
        features = pooled.transpose(1, 4, 0, 2, 3).reshape(len(tiles) * width, -1)[: len(rows)]
        features = np.ascontiguousarray(np.hstack([features, rows]) if network.keep_samples else features)
        # Row by row, since a matrix product rounds differently for each number of rows.
        scores = np.vecmat(features, read_out[0]) + read_out[1] if read_out else features
        results[number * size : (number + 1) * size] = scores

    share_out(shard, -(-len(x) // size))
    return results


def _windows(scale: int, positions: int) -> np.ndarray:
    frequencies = [0, 1 + scale % 3, 4 + 3 * scale % 7]
    return np.cos(np.pi * np.outer(np.arange(positions) + 0.5, frequencies) / positions) / positions


@part
def _at_most(a: Pointer, b: Pointer) -> Pointer:
    return 0.0 - at_least(0.0 - a, 0.0 - b)


@part
def _filter(
    stream: Pointer,
    step: int,
    taps: Pointer,
    bias: Pointer,
    windows: np.ndarray,
    ramps: Pointer,
    means: Pointer,
    peak: Pointer,
) -> None:
    """One filter along one stream: its ramps, their three means, and its largest response."""
    width, window, offset = lanes(stream), address(windows), spread(bias, 0)
    a = b = c = zeros(stream)
    largest, top = a - np.inf, a + 6.0
    for t in range(len(windows)):
        z = offset
        for j in range(9):
            z = z + spread(taps, j) * load(stream, t * width + j * step)
        largest, ramp = at_least(z, largest), _at_most(at_least(z, 0.0), top)
        store(ramps, t * width, ramp)
        a, b = a + ramp * spread(window, 3 * t), b + ramp * spread(window, 3 * t + 1)
        c = c + ramp * spread(window, 3 * t + 2)
    for n, value in enumerate((a, b, c)):
        store(means, n * width, value)
    store(peak, 0, largest)


@kernel
def _pool(
    streams: np.ndarray,
    taps: np.ndarray,
    bias: np.ndarray,
    dilation: int,
    windows: np.ndarray,
    scratch: np.ndarray,
    results: np.ndarray,
) -> None:
    """From padded `streams (tiles, S, positions, lanes)` to `results (tiles, S, features, lanes)`, less the root."""
    first, filters, positions = address(scratch), taps.shape[1], len(windows)
    width = lanes(first)
    second, previous = at(first, positions * width), at(first, 2 * positions * width)
    for line in range(streams.shape[0] * streams.shape[1]):
        stream = at(address(streams), line * streams.shape[2] * width)
        features, start = at(address(results), line * results.shape[2] * width), line % len(taps) * filters
        for pair in range(filters // 2):
            for half in range(2):
                k = pair + half * (filters // 2)
                _filter(
                    stream, dilation * width, at(address(taps), 9 * (start + k)), at(address(bias), start + k), windows,
                    second if half else first, at(features, 3 * k * width), at(features, (3 * filters + k) * width),
                )  # fmt: skip
            together = zeros(first)
            for t in range(positions):
                both = _at_most(load(first, t * width), load(second, t * width))
                together = together + _at_most(both, load(previous, t * width))
                store(previous, t * width, both)
            if pair:
                store(features, (4 * filters + pair - 1) * width, together / positions)
