"""CSV, TSV and whitespace tables, read in chunks with every cell kept as the text it is."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from zoo.data.files.bulk import read_in_bulk
from zoo.data.files.dialect import Dialect, detect_encoding, open_text, sniff_dialect
from zoo.data.files.header import SAMPLE_ROWS, find_layout, is_note, notes_notice, without_empty_rows
from zoo.data.options import WHITESPACE, ReadOptions
from zoo.data.table import Cells, Table, fold
from zoo.errors import ZooError
from zoo.system.memory import require_memory

_BLOCK = 1 << 22
"""Characters in a chunk."""

Row = tuple[int, list[str]]


def read_delimited(
    path: Path, origin: str, options: ReadOptions, expected: Sequence[str], whole: bool
) -> Iterator[Table]:
    encoding = options.encoding or detect_encoding(path, origin)
    size, names = path.stat().st_size, list(map(fold, expected))
    try:
        with open_text(path, encoding) as file:
            lines = [*islice(file, 20), *file.readlines(1 << 17)][:SAMPLE_ROWS]
        # A lone column has no delimiter to find, and its cells may hold commas and spaces.
        lone = not whole and [fold(line.strip().strip('"')) for line in lines[:1]] == names
        dialect = sniff_dialect(lines, options.delimiter or ("\t" if lone and "," not in lines[0] else None))
        layout = find_layout(_with_row_names(list(dialect.split(lines)), dialect), origin, options, expected)
        if whole:
            cells = len(layout.header) * len(lines) * size / sum(map(len, lines))
            require_memory(size + 20 * cells, f"Reading {origin}", "Use fewer rows or columns.")
        nothing = [pa.array([], pa.string())] * len(layout.header)
        frame = Table(origin, layout.header, nothing, np.arange(0), False, dialect.delimiter, notices=layout.notices)
        chunks = _chunks(path, encoding, dialect, frame, layout.start, options)
        head = next(chunks)
        if whole and size > _BLOCK:
            labels = {len(layout.header) - 1, *(at for at, name in enumerate(head.names) if fold(name) in names)}
            if (table := read_in_bulk(path, head, encoding, dialect, options, labels)) is not None:
                yield table
                return
        yield head
        yield from chunks
    except UnicodeError as error:
        raise ZooError(f"{origin} is not all {encoding} text. Name its encoding with --encoding.") from error
    except csv.Error as error:
        raise ZooError(f"Cannot read {origin} as a table: {error}.") from error


def _chunks(
    path: Path, encoding: str, dialect: Dialect, frame: Table, done: int, options: ReadOptions
) -> Iterator[Table]:
    """At least one chunk, from the rows after the first `done`."""
    with open_text(path, encoding) as file:
        for _ in islice(dialect.split(file), done):
            pass
        size = _BLOCK // 8  # the first chunk may serve only as a sample
        while text := file.read(size) + file.readline():
            if (columns := _even_columns(text, dialect, len(frame.header))) is None:
                break
            numbers = np.arange(done, done := done + len(columns[0])) + 1
            yield without_empty_rows(replace(frame, columns=columns, row_numbers=numbers))
            size = _BLOCK
        rest = chain(io.StringIO(text, newline=""), file)
        yield from _uneven_chunks(frame, _numbered_rows(rest, dialect, frame.origin, done), options)


def _with_row_names(rows: list[list[str]], dialect: Dialect) -> list[list[str]]:
    """R writes row numbers under no heading. Between commas, an extra cell is likelier to be a decimal comma."""
    body = [row for row in rows[1:] if row]
    longer = all(len(row) == len(rows[0]) + 1 > 2 for row in body) and any(row[-1] for row in body)
    counted = [row[0] for row in body[:3]] == ["1", "2", "3"]
    return [["", *rows[0]], *rows[1:]] if longer and counted and dialect.delimiter != "," else rows


def _even_columns(text: str, dialect: Dialect, width: int) -> list[Cells] | None:
    """Arrow's reading of whole lines, which is fast. None if they are not simply one full row each."""
    if dialect.padded:
        return None
    delimiter, block = dialect.delimiter, text.encode()
    if delimiter == WHITESPACE:
        if dialect.quote in text or "#" in text:
            return None
        block = block.replace(b"\t", b" ")
        if b"  " in block or b" \n" in block or b" \r" in block or b"\n " in block or block[:1] == b" ":
            block = b"\n".join(b" ".join(line.split()) for line in block.splitlines()) + b"\n"
    names = [str(position) for position in range(width)]
    try:
        columns = pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(block) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=dialect.quote, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None
    # Arrow forgives a stray quote, and would let it swallow the lines that follow.
    if dialect.quote in text and (
        len(columns[0]) != len(block.splitlines()) or columns[-1][-1].as_py()[-1:] in ("\n", "\r")
    ):
        return None
    ending = (list(row.values()) for row in reversed(pa.table(columns, names)[-5:].to_pylist()))
    return None if is_note(next((row for row in ending if any(row)), [])) else columns


def _numbered_rows(lines: Iterator[str], dialect: Dialect, origin: str, done: int) -> Iterator[Row]:
    try:
        for row in dialect.split(lines, strict=True):
            yield (done := done + 1), row
    except csv.Error as error:
        raise ZooError(f"{origin}, row {done + 1} has a stray quote ({error}). Close it or remove it.") from error


def _uneven_chunks(frame: Table, rows: Iterator[Row], options: ReadOptions) -> Iterator[Table]:
    """At least one chunk. These rows may span lines, end in extra delimiters, or be comments or footnotes."""
    width = len(frame.header)
    cells: list[str] = []
    numbers: list[int] = []
    notes: list[Row] = []

    def chunk() -> Table:
        flat = pa.array(cells, pa.string())
        columns = [flat.take(np.arange(position, len(flat), width)) for position in range(width)]
        return replace(frame, columns=columns, row_numbers=np.array(numbers, np.int64))

    for number, row in rows:
        if not any(map(str.strip, row)) or (row[0][:2] in ("#", "# ") and len(row) != width):
            continue
        if is_note(row) or (len(row) == 1 < width and not row[0].strip()[0].isdigit()):
            notes.append((number, row))
            continue
        for held_number, held in (*notes, (number, row)):  # what has rows after it is no footnote
            cells += held if len(held) == width else _to_width(frame, held_number, held, options.pad_rows)
            numbers.append(held_number)
        notes.clear()
        if len(cells) > _BLOCK // 16:
            yield chunk()
            cells, numbers = [], []
    if notes:
        frame = replace(frame, notices=(*frame.notices, notes_notice(notes[0][0])))
    yield chunk()


def _to_width(frame: Table, number: int, row: list[str], pad: bool) -> list[str]:
    width = len(frame.header)
    if any(cell.strip() for cell in row[width:]):
        fix = "Put quotes around a cell that holds the delimiter"
    elif not pad and len(row) < width and (not frame.named or any(name.strip() for name in frame.header[len(row) :])):
        fix = "If it only leaves out its last blanks, use --pad-rows"
    else:
        return (row + [""] * width)[:width]
    raise ZooError(
        f"{frame.origin}, row {number} has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width}. "
        f"{fix}. If {frame.delimiter!r} is not the delimiter, use --delimiter."
    )
