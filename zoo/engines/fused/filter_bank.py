"""The forward pass of a filter bank. Each lane of a vector is a row, and no filter's response is ever stored whole."""

import numpy as np

from zoo.engines.fused.simd import VECTOR_BYTES, address, at, at_least, kernel, lanes, load, part, spread, store, zeros
from zoo.engines.fused.tiles import Pointer
from zoo.networks.filter_bank import RAMP, ROOT_OFFSET, TAPS, BankNetwork, windows
from zoo.system.threads import share_out

_SHARD_NUMBERS = 50_000
_MOST_TILES = 8


def outputs(network: BankNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    mixing, taps, bias, *read_out = network.split(np.array(weights, x.dtype))
    width = VECTOR_BYTES // x.itemsize
    size = width * int(np.clip(_SHARD_NUMBERS // (width * network.inputs), 1, _MOST_TILES))
    lengths = [-(-network.length // 2**halvings) for halvings, _ in network.scales]
    weighings = [windows(scale, length).astype(x.dtype) for scale, length in enumerate(lengths)]
    results = np.empty((len(x), network.outputs), x.dtype)

    def shard(number: int, worker: int) -> None:
        rows = x[number * size : (number + 1) * size]
        tiles = np.pad(rows, ((0, -len(rows) % width), (0, 0))).reshape(-1, width, network.length, network.channels)
        pyramid = _pyramid(network, tiles.transpose(0, 3, 2, 1))
        pooled = np.empty((len(network.scales), len(tiles), network.streams, network.stream_features, width), x.dtype)
        scratch = np.zeros((3, network.length, width), x.dtype)
        for scale, (halvings, dilation) in enumerate(network.scales):
            streams = _padded_streams(pyramid[halvings], mixing[scale], dilation)
            _pool(streams, taps[scale], bias[scale], dilation, weighings[scale], scratch, pooled[scale])
        together = pooled[:, :, :, 1 - network.filters // 2 :]
        together[:] = np.sqrt(together + ROOT_OFFSET)
        features = pooled.transpose(1, 4, 0, 2, 3).reshape(len(tiles) * width, -1)[: len(rows)]
        features = np.ascontiguousarray(np.hstack([features, rows]) if network.keep_samples else features)
        # Row by row, since a matrix product rounds differently for each number of rows.
        scores = np.vecmat(features, read_out[0]) + read_out[1] if read_out else features
        results[number * size : (number + 1) * size] = scores

    share_out(shard, -(-len(x) // size))
    return results


def _pyramid(network: BankNetwork, signals: np.ndarray) -> list[np.ndarray]:
    """From `(tiles, channels, length, rows)`, the views `(tiles, 3, channels, positions, rows)` at each halving."""
    signals = np.ascontiguousarray(signals)
    differences = np.diff(signals, axis=2, prepend=signals[:, :, :1])
    levels = [np.stack([signals, differences, np.abs(differences)], axis=1)]
    for _ in range(max(halvings for halvings, _ in network.scales)):
        padded = _padded(levels[-1], 1)
        levels.append((padded[..., :-2:2, :] + padded[..., 2::2, :]) * 0.25 + padded[..., 1:-1:2, :] * 0.5)
    return levels


def _padded_streams(views: np.ndarray, mixing: np.ndarray, dilation: int) -> np.ndarray:
    """One scale's `(tiles, streams, positions, rows)`, with the zeros that its filters reach at both ends."""
    streams = np.einsum("vmc,tvcn->tvmn", mixing, views.reshape(*views.shape[:3], -1))
    return _padded(streams.reshape(len(views), -1, *views.shape[3:]), TAPS // 2 * dilation)


def _padded(signals: np.ndarray, margin: int) -> np.ndarray:
    zeros = np.zeros((*signals.shape[:-2], margin, signals.shape[-1]), signals.dtype)
    return np.concatenate([zeros, signals, zeros], axis=-2)


@part
def _at_most(a: Pointer, b: Pointer) -> Pointer:
    return 0.0 - at_least(0.0 - a, 0.0 - b)


@part
def _filter(
    stream: Pointer,
    step: int,
    taps: Pointer,
    bias: Pointer,
    weighing: np.ndarray,
    ramps: Pointer,
    means: Pointer,
    peak: Pointer,
) -> None:
    """One filter along one stream: its ramps, their three means, and its largest response."""
    width, window, offset = lanes(stream), address(weighing), spread(bias, 0)
    a = b = c = zeros(stream)
    largest, top = a - np.inf, a + RAMP
    for t in range(len(weighing)):
        z = offset
        for j in range(TAPS):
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
    weighing: np.ndarray,
    scratch: np.ndarray,
    results: np.ndarray,
) -> None:
    """From padded `streams (tiles, S, positions, lanes)` to `results (tiles, S, features, lanes)`, less the root."""
    first, filters, positions = address(scratch), taps.shape[1], len(weighing)
    width = lanes(first)
    second, previous = at(first, positions * width), at(first, 2 * positions * width)
    for line in range(streams.shape[0] * streams.shape[1]):
        stream = at(address(streams), line * streams.shape[2] * width)
        features, start = at(address(results), line * results.shape[2] * width), line % len(taps) * filters
        for pair in range(filters // 2):
            for half in range(2):
                k = pair + half * (filters // 2)
                _filter(
                    stream, dilation * width, at(address(taps), TAPS * (start + k)), at(address(bias), start + k),
                    weighing, second if half else first, at(features, 3 * k * width),
                    at(features, (3 * filters + k) * width),
                )  # fmt: skip
            together = zeros(first)
            for t in range(positions):
                both = _at_most(load(first, t * width), load(second, t * width))
                together = together + _at_most(both, load(previous, t * width))
                store(previous, t * width, both)
            if pair:
                store(features, (4 * filters + pair - 1) * width, together / positions)
