"""Frames of any library, dicts and arrays as tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.cells import Cells, from_values, plain
from zoo.data.table import Table, fold, require_width
from zoo.errors import ZooError
from zoo.system.memory import require_memory


def is_frame(data: Any) -> bool:
    """Whether `data` has named columns: a dict, or a frame of pandas, polars or any library that exports to Arrow."""
    exports = hasattr(data, "__arrow_c_stream__") and any(hasattr(type(data), name) for name in ("schema", "columns"))
    return exports or isinstance(data, pd.DataFrame | Mapping)


def column_names(frame: Any) -> list[str]:
    """The headings of anything that `is_frame`, as the reader sees them."""
    if isinstance(frame, pd.DataFrame | Mapping):
        return [" ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame]
    schema = pa.RecordBatchReader.from_stream(frame).schema
    return [schema.names[at] for at in _order(schema)]


def from_memory(source: Any, origin: str | None = None) -> Table:
    """A table from a frame, an array, or a tuple of inputs, targets and perhaps row weights."""
    origin = origin or ("a DataFrame" if is_frame(source) else "arrays")
    if isinstance(source, tuple) and not 2 <= len(source) <= 3:
        raise ZooError(f"Give (X, y) or (X, y, weights); got a tuple of {len(source)} items.")
    x, y, weights = (*source, None)[:3] if isinstance(source, tuple) else (source, None, None)
    x = _as_array(x, "The inputs")
    if len(x.shape) < 2:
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
        axes = part.shape[1:]
        if part.shape[:1] != (len(x),) or len(axes) > 1 or (default == "weight" and math.prod(axes) != 1):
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
        shape=x.shape[1:] if len(x.shape) > 2 else None,
        num_targets=len(columns) - num_inputs - (weights is not None),
        has_weights=weights is not None,
        categorical=_declared(x),
    )


def _order(schema: pa.Schema) -> list[int]:
    """pandas stores its index last. In front, it is not taken for the target; without a name, it is no column."""
    index, names = (schema.pandas_metadata or {}).get("index_columns", []), schema.names
    named = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    return sorted(named, key=lambda at: names[at] not in index)


def _declared(x: Any) -> frozenset[int]:
    if not isinstance(x, pa.Table):
        return frozenset(at for at, kind in enumerate(getattr(x, "dtypes", ())) if kind.name == "category")
    # Parquet keeps the type of a categorical of texts, but of one of numbers only pandas' own record.
    record = (x.schema.pandas_metadata or {}).get("columns", [])
    named = {column["name"] for column in record if column["pandas_type"] == "categorical"}
    return frozenset(at for at, each in enumerate(x.schema) if each.name in named or pa.types.is_dictionary(each.type))


def _as_array(data: Any, what: str) -> Any:
    """A NumPy array, a pandas frame or series, or an Arrow table."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data
    if isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values())):
        data = [data]
    if isinstance(data, Mapping) or (isinstance(data, list) and data and isinstance(data[0], Mapping)):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise ZooError(f"{what} must be a dict of values, or of lists of one length: {error}.") from None
    if is_frame(data):
        table = data if isinstance(data, pa.Table) else pa.table(data)
        return table.select(_order(table.schema))
    if hasattr(data, "__arrow_c_stream__"):  # one column
        return pa.table([pa.chunked_array(data)], [getattr(data, "name", "")])
    if hasattr(data, "toarray"):
        raise ZooError(f"{what} are a sparse matrix, which is not supported. Convert it with .toarray().")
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
        return column_names(data), [from_values(values) for _, values in data.items()]
    if isinstance(data, pa.Table):
        return data.column_names, [plain(cells) for cells in data.columns]
    require_memory(data.nbytes, f"Reading {origin}", "Use fewer rows.")
    by_column = np.ascontiguousarray(data.reshape(len(data), width).T, data.dtype.newbyteorder("="))
    return [""] * width, [from_values(values) for values in by_column]
