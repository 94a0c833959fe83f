"""The array namespace for training on a GPU, where short sums are written out term by term.

cuBLAS and cuDNN are made for wide layers and many channels. XLA fuses a few elementwise products into one kernel, which
is several times as fast on the papers' narrow networks. On a CPU it is slower.
"""

from keras import ops

from zoo.layers.namespace import KerasOps
from zoo.networks.arrays import Array, shifted_sum

_MOST_INPUTS = 16
_MOST_TAPS = 33


class GpuOps(KerasOps):
    def matmul(self, left: Array, right: Array) -> Array:
        if len(left.shape) != 3 or len(right.shape) != 3 or max(left.shape[1:]) > _MOST_INPUTS:
            return ops.matmul(left, right)
        return sum(left[:, :, i : i + 1] * right[:, i : i + 1] for i in range(left.shape[2]))

    def correlate(self, signals: Array, taps: Array) -> Array:
        return shifted_sum(signals, taps) if taps.shape[0] <= _MOST_TAPS else super().correlate(signals, taps)
