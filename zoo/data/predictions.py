"""Predicting for a source of any length, one chunk at a time."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from zoo.data.cells import from_values
from zoo.data.columns.reader import CellReader
from zoo.data.files.sources import Source, read_chunks, source_file
from zoo.data.files.writers import write_csv, write_parquet, write_workbook
from zoo.data.matrix import already_numeric, encode, encode_cuts, encode_table, name_columns, padded
from zoo.data.options import DEFAULT_OPTIONS, ReadOptions, Request
from zoo.data.recordings.channels import match_channels
from zoo.data.recordings.cuts import Cuts, Identities
from zoo.data.recordings.sources import read_signals
from zoo.data.schema import Schema
from zoo.data.table import Table, fold
from zoo.errors import ZooError
from zoo.system.files import staged

Notify = Callable[[str], object]

_CHUNK_CELLS = 1 << 20


def read_inputs(source: Source, schema: Schema, options: ReadOptions = DEFAULT_OPTIONS) -> tuple[np.ndarray, pd.Index]:
    """All of `read_batches` at once, with signals padded to one length."""
    matrices, indices = zip(*read_batches(source, schema, options), strict=True)
    if len(matrices) == 1:
        return matrices[0], indices[0]
    width = max(matrix.shape[1] for matrix in matrices)
    return np.concatenate([padded(matrix, width) for matrix in matrices]), indices[0].append(list(indices[1:]))


def read_batches(source: Source, schema: Schema, options: ReadOptions) -> Iterator[tuple[np.ndarray, pd.Index]]:
    """Numeric matrices for any source, and indices: a DataFrame's own, recordings and windows' starts, or 0, 1, 2...

    An infinite cell stays infinite, so that the model can flag its row and answer for the others.
    """
    data = source[0] if isinstance(source, tuple) and source else source
    own, done = data.index if isinstance(data, pd.DataFrame) else None, 0
    if not schema.shape:
        options.require_no_signals()
    if not isinstance(data, str | Path):
        matrix = already_numeric(data, schema, options) if schema.shape else encode(data, schema, options)
        if matrix is not None:
            yield matrix, pd.RangeIndex(len(matrix)) if own is None else own
            return
    reader = CellReader(options, schema.habits, finite=False)
    for table, matrix in _encoded(data, schema, reader, lambda notice: None):
        rows = pd.RangeIndex(done, done := done + len(matrix))
        if isinstance(table, Identities):
            yield matrix, table.index(CellReader(options, schema.habits)) if table.columns else rows
        else:
            yield matrix, rows if own is None else own[rows.start : rows.stop]


def write_predictions(
    source: Source,
    schema: Schema,
    predict: Callable[[np.ndarray], pd.DataFrame],
    out: Path | None,
    options: ReadOptions = DEFAULT_OPTIONS,
    notify: Notify = lambda notice: None,
) -> int:
    """Write the source's rows with the columns of `predict` added, and return how many there were.

    The ending of `out` gives the format; None writes CSV to standard output. `notify` hears of rows that were no
    part of the table, and of columns that had to be renamed.
    """
    count, reader = 0, CellReader(options, schema.habits, finite=False)
    measured = {fold(column.name) for column in schema.columns if column.kind == "number"}
    measured |= set(map(fold, schema.targets if schema.task == "regression" else ()))
    numeric: set[str] = set()
    notify_once = cache(lambda notice: notify(notice))

    def chunks() -> Iterator[pa.Table]:
        nonlocal count
        for table, matrix in _encoded(source, schema, reader, notify_once):
            added = predict(matrix)
            header = _headings(table, list(map(str, added.columns)), suffix in (".parquet", ".pq"), notify_once)
            if not table.typed and suffix == ".xlsx":  # beside decimal commas, 1.234 is no plain number
                plain = (name for at, name in enumerate(header) if reader.decimals.get(at, table.decimal) != ",")
                numeric.update(name for name in plain if fold(name) in measured)
            count += len(table)
            yield pa.Table.from_arrays([*table.columns, *(from_values(values) for _, values in added.items())], header)

    suffix = out.suffix.lower() if out else ""
    if out is None:
        write_csv(chunks(), _write_standard_output)
        return count
    if suffix not in (".csv", ".txt", "", ".parquet", ".pq", ".xlsx"):
        raise ZooError(f"Cannot write {out}: --out must end in .csv, .parquet or .xlsx.")
    if out.exists() and not out.is_file():
        raise ZooError(f"Cannot write {out}: it is a folder or a device. Name a file, or leave out --out.")
    if out.exists() and (given := source_file(source)) and given.exists() and out.samefile(given):
        raise ZooError(f"{out} is the input, which is never overwritten. Give another name to --out.")
    with staged(out) as draft:
        if suffix == ".xlsx":
            write_workbook(chunks(), draft, numeric)
        elif suffix in (".parquet", ".pq"):
            write_parquet(chunks(), draft)
        else:
            with draft.open("wb") as file:
                write_csv(chunks(), file.write)
    return count


def _encoded(source: Source, schema: Schema, reader: CellReader, notify: Notify) -> Iterator[tuple[Table, np.ndarray]]:
    """At least one chunk. It may be empty."""
    header, request = None, Request(reader.options, [column.name for column in schema.columns])
    if not schema.shape:
        reader.options.require_no_signals()
    for table in (
        read_signals(source, request, reader, schema.targets, schema=schema)
        if schema.shape
        else read_chunks(source, request)
    ):
        is_first = header is None
        if is_first and not table.named and not table.typed:
            notify("Found no header, so the columns are matched by position.")
        for notice in table.notices:
            notify(notice)
        if isinstance(table, Cuts):
            values = table.values(reader, match_channels(reader, table, schema))
            for cuts in table.batches(schema.num_channels):
                yield Identities.of(cuts), encode_cuts(cuts, values, schema)
            continue
        header = header or name_columns(table, schema).header
        step = max(1000, _CHUNK_CELLS // len(header))
        for start in range(0, max(len(table), is_first), step):
            part = table.slice(start, start + step)
            named = part if header is part.header else replace(part, header=header)
            yield part if part.named else named, encode_table(reader, named, schema)


def _headings(table: Table, added: list[str], unique: bool, notify: Notify) -> list[str]:
    """The output's header. Scripts rely on the added names, so it is the input's column that yields."""
    reserved = set(map(fold, added))
    taken = reserved | set(map(fold, table.header))
    header, seen = [], set()
    for heading, name in zip(table.header, table.names, strict=True):
        heading = heading or (name if unique else "")
        if fold(heading) in reserved or (unique and heading in seen):
            while fold(heading) in taken:
                heading += "_input"
            taken.add(fold(heading))
            notify(f"The input's column {name!r} is written as {heading!r}, since the output has that name twice.")
        header.append(heading)
        seen.add(heading)
    return header + added


def _write_standard_output(text: bytes) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    else:  # a notebook's stream takes only text
        sys.stdout.write(text.decode())
