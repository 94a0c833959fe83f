"""DataFrames, arrays and Python values as tables."""

import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.table import Cells, Table, fold, require_width
from zoo.errors import ZooError
from zoo.system.memory import require_memory


def from_memory(source: Any, origin: str | None = None) -> Table:
    """A table from a DataFrame, an array, or a tuple of inputs, targets and perhaps row weights."""
    origin = origin or ("a DataFrame" if isinstance(source, pd.DataFrame) else "arrays")
    if isinstance(source, tuple) and not 2 <= len(source) <= 3:
        raise ZooError(f"Give (X, y) or (X, y, weights); got a tuple of {len(source)} items.")
    x, y, weights = (*source, None)[:3] if isinstance(source, tuple) else (source, None, None)
    x = _as_array(x, "The inputs")
    if x.ndim < 2:
        raise ZooError(
            f"The inputs must have a row for each case and a column for each input; got shape {x.shape}. "
            "Reshape your data with x.reshape(-1, 1) for one input, or x.reshape(1, -1) for one row."
        )
    header, columns = _columns(x, origin)
    num_inputs = len(columns)
    for part, default in ((y, "target"), (weights, "weight")):
        if part is None:
            continue
        part = _as_array(part, f"The {default}s")
        if not 1 <= part.ndim <= 2 or len(part) != len(x) or (default == "weight" and part.size != len(x)):
            raise ZooError(f"The inputs have {len(x):,} rows, but the {default}s have shape {part.shape}.")
        names, more = _columns(part, origin)
        for number, name in enumerate(names, 1):
            if name in ("", str(number - 1)):
                name = f"{default}_{number}" if len(names) > 1 else default
            while fold(name) in map(fold, header):
                name = f"{name}_{default}"
            header.append(name)
        columns += more
    return Table(
        origin,
        header,
        columns,
        np.arange(1, len(x) + 1),
        shape=x.shape[1:] if x.ndim > 2 else None,
        num_targets=len(columns) - num_inputs - (weights is not None),
        has_weights=weights is not None,
        categorical=frozenset(at for at, kind in enumerate(getattr(x, "dtypes", ())) if kind.name == "category"),
    )


def from_values(values: Sequence[Any] | np.ndarray | pd.Series) -> Cells:
    """One column. Values of one type keep it, and a mixture becomes text."""
    if getattr(values, "dtype", np.dtype(object)).kind == "c":
        raise ZooError("Complex data not supported. Give the real and imaginary parts as two columns.")
    if isinstance(values, np.ndarray) and values.dtype.kind == "M":
        values = pd.Series(values)
    # Arrow would silently read True among floats as 1, and cut a time among dates down to its day.
    mixed = getattr(values, "dtype", object) == np.dtype(object) and _is_mixed(values)
    try:
        if not mixed:
            return plain(pa.array(values, from_pandas=True))
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    return pa.array([None if pd.isna(value) is True else cell_text(value) for value in values], pa.string())


def plain(cells: Cells) -> Cells:
    """The same values, without the storage types that Arrow's functions do not all take."""
    if pa.types.is_dictionary(cells.type):
        return plain(cells.cast(cells.type.value_type))
    if pa.types.is_float16(cells.type):
        return cells.cast(pa.float32())
    if pa.types.is_null(cells.type) or pa.types.is_string_view(cells.type):
        return cells.cast(pa.string())
    if isinstance(cells.type, pa.BaseExtensionType):  # periods, intervals, UUIDs
        return pa.array([None if pd.isna(value) else str(value) for value in cells.to_pandas()], pa.string())
    return cells


def cell_text(value: Any) -> str:
    """A value as a spreadsheet shows it, where a whole number has no decimals."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e15:
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def _is_mixed(values: Any) -> bool:
    types = set(map(type, values))
    if {datetime.date, datetime.datetime} <= types:
        return True
    return {bool, float} <= types and pd.api.types.infer_dtype(values) != "boolean"


def _as_array(data: Any, what: str) -> Any:
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if hasattr(data, "toarray"):
        raise ZooError(f"{what} are a sparse matrix, which is not supported. Convert it with .toarray().")
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        return pa.table(data).to_pandas()
    if isinstance(data, np.ma.MaskedArray):
        return np.array(data.tolist(), object)
    try:
        array = np.asarray(data)
    except ValueError:
        raise ZooError(f"{what} have rows of different lengths. Give every row the same length.") from None
    if array.dtype.names:
        return pd.DataFrame(array)
    # NumPy turns a list of numbers and texts into texts alone.
    return np.asarray(data, object) if array.dtype.kind == "U" and isinstance(data, list) else array


def _columns(data: Any, origin: str) -> tuple[list[str], list[Cells]]:
    if isinstance(data, pd.Series):
        return [data.name if isinstance(data.name, str) else ""], [from_values(data)]
    width = math.prod(data.shape[1:])
    require_width(width, origin)
    if isinstance(data, pd.DataFrame):
        labels = [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in data.columns]
        return labels, [from_values(values) for _, values in data.items()]
    require_memory(data.nbytes, f"Reading {origin}", "Use fewer rows.")
    by_column = np.ascontiguousarray(data.reshape(len(data), width).T, data.dtype.newbyteorder("="))
    return [""] * width, [from_values(values) for values in by_column]
