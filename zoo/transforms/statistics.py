"""Looking up the statistics of a category, or of a pair of categories, at a cost that is the same for any number."""

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops


def keys_of(tables: np.ndarray, x: Array, ops: Ops = NUMPY) -> Array:
    """`(rows, tables)`: a + radix·b, where a and b are 0 for a blank, 1 for an unseen category, and then the codes."""
    first, second, radix = tables[:, 0].astype(np.int32), tables[:, 1].astype(np.int32), tables[:, 2]

    def levels(columns: np.ndarray) -> Array:
        codes = ops.take(x, columns, axis=1)
        return ops.where(ops.less(ops.abs(codes), 1e9), ops.floor(ops.abs(codes + 2)), ops.constant(0, x))

    a = levels(first)
    a = ops.where(ops.less(a, ops.constant(radix, x)), a, ops.constant(1, x))
    return a + levels(second) * ops.constant(radix * (first != second), x)


def look_up(
    tables: np.ndarray, slots: np.ndarray, cell_keys: np.ndarray, cell_values: np.ndarray, x: Array, ops: Ops
) -> Array:
    """The values of each row's cell in each hash table, side by side.

    A line of `tables` has two columns, which are the same for a single category; the radix of their key; and the start
    and the length of its run of `slots`. A slot names a cell. A key that is not that cell's gets cell t in table t.
    """
    keys, start, length = keys_of(tables, x, ops), ops.constant(tables[:, 3], x), ops.constant(tables[:, 4], x)
    places = ops.minimum(ops.maximum(keys - length * ops.floor(keys / length), ops.constant(0, x)), length - 1)
    cells = ops.take(slots.astype(np.int32, copy=False), ops.cast(start + places, "int32"), axis=0)
    known = ops.equal(ops.take(ops.constant(cell_keys, x), cells, axis=0), keys)
    cells = ops.where(known, cells, np.arange(len(tables), dtype=np.int32))
    return ops.reshape(
        ops.cast(ops.take(cell_values, cells, axis=0), ops.dtype(x)), (-1, len(tables) * cell_values.shape[1])
    )
