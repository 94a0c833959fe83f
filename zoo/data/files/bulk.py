"""A shortcut for training on a large, clean text file: pandas parses its numbers, on several cores.

Training needs no cell's text, only its value. Whatever pandas would forgive, such as a short row or a stray quote,
sends the file back to the chunked reader, which names the fault.
"""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.columns.numbers import parse_plain, shows_decimal_point
from zoo.data.files.dialect import Dialect
from zoo.data.files.header import without_empty_rows
from zoo.data.options import WHITESPACE, ReadOptions
from zoo.data.schema import BLANK_TEXTS
from zoo.data.table import Cells, Table, is_empty, is_text


def read_in_bulk(
    path: Path, head: Table, encoding: str, dialect: Dialect, options: ReadOptions, labels: Collection[int]
) -> Table | None:
    """The whole file, given its first rows as text. Whole numbers at the positions `labels` stay text."""
    samples = [_filled(cells[:2000]) for cells in head.columns]
    decimal = options.decimal or ("," if any(_is_measured(cells, ",") for cells in samples) else ".")
    if not len(head) or options.blank or dialect.padded or decimal == dialect.delimiter:
        return None
    forced = {head.locate(name, "--categorical") for name in options.categorical}
    measured = {at for at, cells in enumerate(samples) if _is_measured(cells, decimal)}
    whole = {at for at, cells in enumerate(samples) if at not in labels and _is_whole(cells)}
    numeric = (measured | whole) - forced
    skip = int(head.row_numbers[0]) - 1
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                path,
                sep=r"\s+" if dialect.delimiter == WHITESPACE else dialect.delimiter,
                quotechar=dialect.quote,
                decimal=decimal,
                encoding=encoding,
                header=None,
                names=range(len(samples)),
                index_col=False,
                skiprows=skip,
                skip_blank_lines=False,
                dtype={at: float if at in numeric else pd.ArrowDtype(pa.string()) for at in range(len(samples))},
                keep_default_na=False,
                na_values=dict.fromkeys(numeric, BLANK_TEXTS),
            )
    except (ValueError, pd.errors.ParserWarning):
        return None
    columns = [pa.array(values.to_numpy() if at in numeric else values.array) for at, values in frame.items()]
    if any(_spans_lines(cells) for cells in columns if is_text(cells)):
        return None
    table = replace(head, columns=columns, row_numbers=np.arange(len(frame)) + skip + 1)
    table = without_empty_rows(replace(table, decimal=decimal if measured else None))
    if is_empty(table.columns[-1]).any() and not _has_every_delimiter(path, table, len(frame), skip):
        return None
    return table


def _filled(cells: Cells) -> Cells:
    cells = pc.utf8_trim_whitespace(cells)
    return cells.filter(pc.invert(pc.is_in(cells, pa.array(BLANK_TEXTS))))


def _is_measured(texts: Cells, decimal: str) -> bool:
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return False
        texts = pc.replace_substring(texts, ",", ".")
    return parse_plain(texts) is not None and shows_decimal_point(texts)


def _is_whole(texts: Cells) -> bool:
    return bool(pc.all(pc.match_substring_regex(texts, r"^-?(0|[1-9]\d{0,14})$")).as_py())


def _spans_lines(cells: Cells) -> bool:
    chunks = getattr(cells, "chunks", [cells])
    return any(b"\n" in (text := bytes(chunk.buffers()[2] or b"")) or b"\r" in text for chunk in chunks)


def _has_every_delimiter(path: Path, table: Table, num_lines: int, skip: int) -> bool:
    """Whether the blanks in the last column were written, and not made up by pandas for a short row."""
    if table.delimiter is None or table.delimiter == WHITESPACE:
        return False
    with path.open("rb") as file:
        for _ in range(skip):
            file.readline()
        blocks = iter(lambda: file.read(1 << 20), b"")
        count = sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(table.delimiter))) for block in blocks)
    count -= sum(pc.sum(pc.count_substring(c, table.delimiter)).as_py() or 0 for c in table.columns if is_text(c))
    return count in [rows * (len(table.columns) - 1) for rows in (len(table), num_lines)]
