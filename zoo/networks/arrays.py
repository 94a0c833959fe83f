"""The array namespace that all of a model's arithmetic is written against, and NumPy's version of it.

A namespace has the functions of `keras.ops`, and the few that `NumpyOps` documents. The other two are
`zoo.layers.namespace` and `zoo.export.onnx_graph`. Only -1 may stand for the number of rows in a shape.
"""

from typing import Any

import numpy as np

Array = Any
Ops = Any


class NumpyOps:
    serving = False
    """Whether the operations become a graph whose weights are constants."""

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, function := getattr(np, name))
        return function

    def constant(self, value: Any, like: Array) -> Array:
        """Numbers in the precision of the array `like`."""
        return np.asarray(value, like.dtype)

    def correlate(self, signals: Array, taps: Array) -> Array:
        """out[:, i] = Σⱼ taps[j]·signals[:, i + j], from `(rows, d)` to `(rows, d - len(taps) + 1)`."""
        return shifted_sum(signals, taps)

    def extent(self, x: Array, axis: int) -> Array:
        """The length of an axis. Where a graph leaves that open it is a tensor, which a shape may hold."""
        return np.int64(x.shape[axis])

    def sums_at(self, values: Array, indices: Array, like: Array) -> Array:
        """The transpose of `take(like, indices, axis=0)`: each line of `values`, added to zeros at its index."""
        np.add.at(sums := np.zeros_like(like), indices, values)
        return sums

    def dtype(self, x: Array) -> str:
        return x.dtype.type.__name__  # a tenth of the time of `dtype.name`

    def sum(self, x: Array, axis: Any = None, keepdims: Any = False) -> Array:
        return np.add.reduce(x, axis, keepdims=keepdims)  # on one row, `np.sum` takes longer to get there than this

    def max(self, x: Array, axis: Any = None, keepdims: Any = False) -> Array:
        return np.maximum.reduce(x, axis, keepdims=keepdims)

    def cast(self, x: Array, dtype: Any) -> Array:
        return x.astype(dtype, copy=False)

    def sigmoid(self, x: Array) -> Array:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-x))

    def softmax(self, x: Array) -> Array:
        odds = np.exp(x - x.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def relu6(self, x: Array) -> Array:
        return np.clip(x, 0, 6)


NUMPY = NumpyOps()


def shifted_sum(signals: Array, taps: Array) -> Array:
    """`correlate` without a convolution, which NumPy lacks for a batch and ONNX Runtime lacks in float64."""
    length = signals.shape[1] - taps.shape[0] + 1
    return sum((signals[:, j : j + length] * taps[j] for j in range(1, taps.shape[0])), signals[:, :length] * taps[0])


def pad_last(x: Array, before: int, after: int, ops: Ops) -> Array:
    return ops.pad(x, ((0, 0),) * (len(x.shape) - 1) + ((before, after),))


def indicator(condition: Array, like: Array, ops: Ops) -> Array:
    """1 where the condition holds and 0 elsewhere, in the precision of `like`."""
    return ops.cast(condition, ops.dtype(like))


def clip(x: Array, bound: float, ops: Ops) -> Array:
    """The truncation operator of both papers."""
    return ops.minimum(ops.maximum(x, ops.constant(-bound, x)), ops.constant(bound, x))
