"""One column's cells as an Arrow array: made from Python values, asked for their type, and written as text."""

import datetime
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zoo.errors import ZooError

Cells: TypeAlias = pa.Array | pa.ChunkedArray


def is_text(cells: Cells) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def is_numeric(cells: Cells) -> bool:
    kinds = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal)
    return any(is_kind(cells.type) for is_kind in kinds)


def is_moment(cells: Cells) -> bool:
    return pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)


def is_empty(cells: Cells) -> np.ndarray:
    if is_text(cells):
        return flags(pc.fill_null(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)), True))
    return flags(pc.is_null(cells, nan_is_null=True))


def flags(cells: Cells) -> np.ndarray:
    """Booleans as a NumPy array, in which a null is false."""
    return pc.fill_null(cells, False).to_numpy(zero_copy_only=False)


def matches(texts: Cells, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(texts, pattern))


def as_floats(cells: Cells) -> np.ndarray:
    """Numbers, texts that are plain numbers, or dates as Unix seconds, with NaN for a null."""
    if is_moment(cells):
        return (cells.to_numpy(zero_copy_only=False).astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def stack(columns: Sequence[Cells]) -> np.ndarray:
    """Arrow or NumPy columns of floats side by side in C order, copied in blocks of rows that stay in cache."""
    matrix = np.empty((len(columns[0]), len(columns)))
    blocks = pa.table(columns, [""] * len(columns)).to_batches(max(256, 2**17 // len(columns)))
    parts = np.split(matrix, np.cumsum([len(block) for block in blocks], dtype=int))
    in_parallel(lambda rows, part: np.copyto(part, rows.to_tensor(True, row_major=False).to_numpy()), blocks, parts)
    return matrix


def in_parallel(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """`map`, on all cores if there are several calls to make."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list((pool.map if len(arguments[0]) > 1 else map)(function, *arguments))


def as_text(cells: Cells) -> Cells:
    """Cells of any type as text, with nulls for blanks."""
    if is_text(cells):
        return cells
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy(zero_copy_only=False)
        whole = (np.abs(values) < 1e15) & (values == np.floor(values))
        # Arrow would write a long whole number with an exponent.
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(pa.string())
        return pc.if_else(whole, digits, pa.array(values, from_pandas=True).cast(pa.string()))
    if pa.types.is_integer(cells.type) or pa.types.is_date(cells.type):
        return cells.cast(pa.string())
    return pa.array([None if value is None else cell_text(value) for value in cells.to_pylist()], pa.string())


def cell_text(value: Any) -> str:
    """A value as a spreadsheet shows it, where a whole number has no decimals."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def from_values(values: Sequence[Any] | np.ndarray | pd.Series) -> Cells:
    """One column. Values of one type keep it, and a mixture becomes text."""
    dtype = getattr(values, "dtype", np.dtype(object))
    if dtype.kind == "c":
        raise ZooError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if isinstance(values, np.ndarray) and dtype.kind in "Mm":
        values = pd.Series(values)
    try:
        if dtype != np.dtype(object) or not _is_mixed(values):
            return plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array([None if pd.isna(value) is True else cell_text(value) for value in values], pa.string())


def plain(cells: Cells) -> Cells:
    """The same values, without the storage types that Arrow's functions do not all take."""
    if pa.types.is_dictionary(cells.type):
        chunks = getattr(cells, "chunks", [cells]) or [cells.combine_chunks()]
        return pa.concat_arrays([plain(chunk.dictionary).take(chunk.indices) for chunk in chunks])
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    if pa.types.is_null(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    if isinstance(cells.type, pa.BaseExtensionType):  # periods, intervals, UUIDs
        return pa.array([None if pd.isna(value) else str(value) for value in cells.to_pandas()], pa.string())
    return cells


def _is_mixed(values: Any) -> bool:
    """Arrow would silently read True among floats as 1 and 5 among dates as microseconds, or cut a time to its day."""
    is_blend = pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer")
    return is_blend or {datetime.date, datetime.datetime} <= set(map(type, values))
