"""Writing chunks of rows as CSV, Parquet or a workbook, so that text stays text."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_text, cell_text, is_numeric, is_text, matches
from zoo.data.columns.numbers import is_number
from zoo.errors import ZooError

_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_TIME_FORMATS = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def write_csv(chunks: Iterable[pa.Table], write: Callable[[bytes], object]) -> None:
    """UTF-8 with commas. Arrow's own writer would put quotes around every cell that we hold as text."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            write((",".join(_csv_cells(pa.array(chunk.column_names)).to_pylist()) + "\n").encode())
        if len(chunk):
            lines = pc.binary_join_element_wise(*map(_csv_cells, chunk.columns), ",")
            write(("\n".join(lines.to_pylist()) + "\n").encode())


def write_parquet(chunks: Iterator[pa.Table], path: Path) -> None:
    from pyarrow import parquet

    first = next(chunks)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for chunk in chain([first], chunks):
            writer.write_table(chunk.cast(first.schema))


def write_workbook(chunks: Iterable[pa.Table], path: Path, numeric: set[str]) -> None:
    """In the columns named in `numeric`, text that is a plain number becomes a number."""
    import xlsxwriter

    settings = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, settings) as workbook:
            sheet = workbook.add_worksheet("predictions")
            formats = {kind: workbook.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()}
            for row, values in enumerate(_sheet_rows(chunks, numeric)):
                for position, value in enumerate(values):
                    _write_cell(sheet, row, position, value, formats)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _sheet_rows(chunks: Iterable[pa.Table], numeric: set[str]) -> Iterator[Sequence[Any]]:
    rows = 1
    for number, chunk in enumerate(chunks):
        if (rows := rows + len(chunk)) > _SHEET_ROWS or chunk.num_columns > _SHEET_COLUMNS:
            raise ZooError(f"A sheet holds {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} columns. Write CSV or Parquet.")
        if number == 0:
            yield chunk.column_names
        named = zip(chunk.column_names, chunk.columns, strict=True)
        yield from zip(*(_sheet_cells(cells, name in numeric) for name, cells in named), strict=True)


def _write_cell(sheet: Any, row: int, position: int, value: Any, formats: dict[type, Any]) -> None:
    """The general call is not for texts, which it would turn into formulas and links."""
    moment = next((form for kind, form in formats.items() if isinstance(value, kind)), None)
    largest = math.inf if isinstance(value, float) else 1e15
    if isinstance(value, float | int | Decimal) and abs(float(value)) < largest:
        sheet.write(row, position, value)
    elif moment and _fits_a_sheet(value):
        sheet.write_datetime(row, position, value, moment)
    elif text := cell_text(value):
        if len(text) > _CELL_LENGTH:
            raise ZooError(f"Row {row + 1} has a text too long for a sheet's cell. Write CSV or Parquet.")
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
            sheet.write_rich_string(row, position, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, position, text)


def _fits_a_sheet(value: Any) -> bool:
    """A sheet has no zones, no negative durations, nothing finer than milliseconds, and its 1900 is a leap year."""
    is_fine = getattr(value, "microsecond", getattr(value, "microseconds", 0)) % 1000
    is_early = getattr(value, "days", 0) < 0 or getattr(value, "year", 1901) <= 1900
    return not (is_fine or is_early or getattr(value, "tzinfo", None))


def _csv_cells(cells: Cells) -> Cells:
    texts = as_text(cells).cast(pa.string()).fill_null("")
    # Most columns hold plain numbers, which one quick look rules out.
    if is_numeric(cells) or not matches(texts, r'^[=+@\s]|^-.*[^\d.]|[",;\t\r\n]').any():
        return texts
    runs = matches(texts, r"^[\t\r]|^\s*[=+@-]\s*\S") & ~is_number(pc.utf8_trim_whitespace(texts))
    texts = pc.if_else(runs, pc.binary_join_element_wise("'", texts, ""), texts)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    # Where a spreadsheet splits at semicolons or tabs, what follows one must not become a cell of its own.
    return pc.if_else(pc.match_substring_regex(texts, r'[",;\t\r\n]'), quoted, texts)


def _sheet_cells(cells: Cells, numeric: bool) -> list[object]:
    values = cells.to_pylist()
    if not numeric or not is_text(cells):
        return [None if isinstance(value, float) and math.isnan(value) else value for value in values]
    plain = matches(cells, r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?$")
    return [float(value) if is_plain else value for value, is_plain in zip(values, plain, strict=True)]
