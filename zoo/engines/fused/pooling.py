"""The forward pass of a network for signals, in shards of rows that fit the cache."""

import numpy as np

from zoo.engines.fused import filter_bank
from zoo.engines.fused.simd import VECTOR_BYTES
from zoo.networks.arrays import NUMPY
from zoo.networks.filter_bank import BankNetwork
from zoo.networks.pooling import PoolingNetwork
from zoo.system.threads import share_out

_SHARD_NUMBERS = 50_000
_MOST_TILES = 8


def outputs(network: PoolingNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    parts, width = network.split(np.array(weights, x.dtype)), VECTOR_BYTES // x.itemsize
    own, size = (
        parts[: len(network.feature_shapes)],
        width * np.clip(_SHARD_NUMBERS // x.shape[1] // width, 1, _MOST_TILES),
    )
    results = np.empty((len(x), network.outputs), x.dtype)

    def shard(number: int, worker: int) -> None:
        rows = x[number * size : (number + 1) * size]
        last = np.flatnonzero(~np.isnan(rows).all(axis=0)).max(initial=0)
        rows = rows[:, : (last // network.channels + 1) * network.channels]
        if isinstance(network, BankNetwork):
            features = filter_bank.features(network, own, rows)
        else:
            features = network.pooled(own, rows, NUMPY)
        if network.read_outs:  # row by row, since a matrix product rounds differently for each number of rows
            features = np.vecmat(np.ascontiguousarray(features), parts[-2]) + parts[-1]
        results[number * size : (number + 1) * size] = features

    share_out(shard, int(-(-len(x) // size)))
    return results
