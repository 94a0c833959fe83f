"""CSV, TSV and whitespace tables, streamed in blocks. Arrow splits a regular block, and `csv` any other."""

import csv
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from zoo.data.cells import Cells, flags, is_text, matches
from zoo.data.columns.numbers import decimal_evidence, has_leading_zeros, parse_plain
from zoo.data.files.dialect import Dialect, sniff_dialect
from zoo.data.files.layout import NOTE, SAMPLE_ROWS, Layout, blank_rows, find_layout, notes_notice, table_rows
from zoo.data.files.text import read_blocks
from zoo.data.options import WHITESPACE, Request
from zoo.data.schema import BLANK_TEXTS
from zoo.data.table import Table, fold
from zoo.errors import ZooError

_BLOCK = 1 << 22
"""Bytes in a block, unless its rows are so long that it would hold only a few."""
_BLANKS = pa.array(BLANK_TEXTS)

Parsed = tuple[bytes, Future[Table | None]]
Row = tuple[int, list[str]]


def read_delimited(path: Path, origin: str, request: Request) -> Iterator[Table]:
    options, lines = request.options, list[str]()
    for block in read_blocks(path, origin, options.encoding, 1 << 17):
        if len(lines := (lines + _lines(block))[:SAMPLE_ROWS]) >= 20:
            break
    # A lone column has no delimiter to find, and its cells may hold commas and spaces.
    lone = not request.whole and [fold(line.strip().strip('"')) for line in lines[:1]] == [*map(fold, request.expected)]
    dialect = sniff_dialect(lines, options.delimiter or ("\t" if lone and "," not in lines[0] else None))
    try:
        layout = find_layout(_with_row_names(list(dialect.split(lines)), dialect), origin, request)
    except csv.Error as error:
        raise ZooError(f"Cannot read {origin} as a table: {error}. Check its quotes and --encoding.") from error
    above = dialect.split(lines)
    deque(islice(above, layout.start), 0)
    skip = len("".join(lines[: above.line_num]).encode())
    parser = _Parser(layout, dialect, origin, request)
    blocks = read_blocks(path, origin, options.encoding, max(_BLOCK, 2048 * len(layout.header)))
    yield from map(parser.with_numbers, table_rows(parser.chunks(parser.ahead(blocks, skip)), layout, request))


class _Parser:
    """Where all rows are held, the columns that begin as `fractional` or `whole` numbers are kept as floats.

    That only saves time and memory: a block with any other cell keeps its text, and then so does the column.
    """

    def __init__(self, layout: Layout, dialect: Dialect, origin: str, request: Request) -> None:
        self.layout, self.dialect, self.request, self.width = layout, dialect, request, len(layout.header)
        texts = pa.array(layout.sample[:50].ravel(), pa.string())
        points, commas, _ = decimal_evidence(texts[:20_000])
        decimal = request.options.decimal or (None if bool(points) == bool(commas) else "." if points else ",")
        none = [pa.array([], pa.string())] * self.width
        self.frame = Table(origin, layout.header, none, np.arange(0), False, dialect.delimiter, decimal, layout.notices)
        verbatim = {self.frame.find(name) for name in (*request.options.categorical, *request.verbatim)}

        def columns(every: str, some: str) -> set[int]:
            if not request.whole or None in verbatim:
                return set()
            fits = (matches(texts, every) | flags(pc.is_in(texts, _BLANKS))).reshape(-1, self.width).all(axis=0)
            shows = matches(texts, some).reshape(-1, self.width).any(axis=0)
            return set(np.flatnonzero(fits & shows).tolist()) - verbatim

        plain, sure = rf"^-?\d*[{decimal}]?\d+([eE][+-]?\d+)?$", rf"[{decimal}](\d\d?$|\d{{4}})|^-?0[{decimal}]"
        self.fractional, self.whole = columns(plain, sure) if decimal else set(), columns(r"^-?\d+$", r"\d")

    def ahead(self, blocks: Iterator[bytes], skip: int) -> Iterator[Parsed]:
        """The blocks after `skip` bytes, each with its table if it is regular. A few are under way on other cores."""
        pending, workers = deque[Parsed](), min(4, pa.cpu_count())
        with ThreadPoolExecutor(workers) as pool:
            for block in blocks:
                if body := block[skip:]:
                    pending.append((body, pool.submit(self._regular, body)))
                skip = max(0, skip - len(block))
                if len(pending) > workers:
                    yield pending.popleft()
            yield from pending

    def chunks(self, blocks: Iterator[Parsed]) -> Iterator[Table]:
        """At least one chunk. Short rows at the end are footnotes."""
        done, notes = self.layout.start, list[Row]()
        for block, regular in blocks:
            if (table := regular.result()) is None or notes:
                rows = self._split(block, blocks, done)
                yield self._irregular(rows, notes)
                done += len(rows)
            else:
                table = replace(table, row_numbers=table.row_numbers + done)
                yield table if self.request.whole else _without_empty_lines(table, block)
                done += len(table)
        if notes or done == self.layout.start:
            yield replace(self.frame, notices=(*self.frame.notices, *(notes_notice(at) for at, _ in notes[:1])))

    def _regular(self, block: bytes) -> Table | None:
        """None if the lines are not simply one full row each, or empty."""
        is_spaced = self.dialect.delimiter == WHITESPACE
        if self.dialect.padded or (is_spaced and (b'"' in block or b"#" in block)):
            return None
        text = block.replace(b"\t", b" ") if is_spaced else block
        if is_spaced and (text[:1] == b" " or any(gap in text for gap in (b"  ", b" \n", b" \r", b"\n "))):
            text = b"\n".join(b" ".join(line.split()) for line in text.splitlines()) + b"\n"
        if not (columns := self._arrow(text, self.fractional) or (self.fractional and self._arrow(text, set()))):
            return None
        # Arrow forgives a stray quote, and would let it swallow the lines that follow.
        if b'"' in text and (len(columns[0]) != len(text.splitlines()) or str(columns[-1][-1])[-1:] in ("\n", "\r")):
            return None
        return self.with_numbers(replace(self.frame, columns=columns, row_numbers=np.arange(len(columns[0])) + 1))

    def with_numbers(self, table: Table) -> Table:
        """Texts stay where their values would tell less: 007 may be a code, and 1.000 a thousand."""
        columns = list(table.columns)
        for at in (at for at in self.fractional | self.whole if is_text(columns[at])):
            texts, whole = columns[at], at in self.whole
            if not whole or (values := parse_plain(texts, pa.int64())) is None:
                texts = pc.if_else(pc.is_in(texts, _BLANKS), None, texts)
                if table.decimal == "," and not whole:
                    texts = pc.replace_substring(pc.replace_substring(texts, ".", "point"), ",", ".")
                values = parse_plain(texts, pa.int64() if whole else pa.float64())
            if values is not None and not (whole and (has_leading_zeros(texts) or (np.abs(values) >= 1e15).any())):
                columns[at] = pa.array(values)
        return replace(table, columns=columns)

    def _arrow(self, text: bytes, floats: set[int]) -> list[Cells] | None:
        types = {str(at): pa.float64() if at in floats else pa.string() for at in range(self.width)}
        decimal, quote = self.frame.decimal or ".", b'"' in text and '"'
        piece = max(1 << 19, 4096 * self.width)  # Arrow's scratch memory then stays in cache
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(text),
                pyarrow.csv.ReadOptions(column_names=list(types), block_size=piece, use_threads=False),
                pyarrow.csv.ParseOptions(delimiter=self.dialect.delimiter, quote_char=quote, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=BLANK_TEXTS, decimal_point=decimal),
            ).columns
        except pa.ArrowInvalid:
            return None

    def _split(self, block: bytes, later: Iterator[Parsed], done: int) -> list[Row]:
        """The block's numbered rows, and those of the next if a quoted cell runs on into it."""
        lines, rows = deque(_lines(block)), list[Row]()

        def next_line() -> str | None:
            if not lines:
                lines.extend(_lines(next(later, (b"", None))[0]))
            return lines.popleft() if lines else None

        reader = self.dialect.split(iter(next_line, None), strict=True)
        try:
            while lines:
                rows.append((done + len(rows) + 1, next(reader)))
        except csv.Error as error:
            where = f"{self.frame.origin}, row {done + len(rows) + 1}"
            raise ZooError(f"{where} has a stray quote ({error}). Close it or remove it.") from error
        return rows

    def _irregular(self, rows: list[Row], notes: list[Row]) -> Table:
        """These rows may end in extra delimiters, or be comments. What may be a footnote waits in `notes`."""
        width, cells, numbers = self.width, list[str | None](), list[int]()
        for number, row in rows:
            if not any(map(str.strip, row)) and len(row) != width == 1:
                cells.append(None)
                numbers.append(number)
            elif len(row) != width and (not any(map(str.strip, row)) or row[0][:2] in ("#", "# ")):
                continue
            elif (notes or len(row) != width) and self._may_be_note(row):
                notes.append((number, row))
            else:
                for held_number, held in (*notes, (number, row)):  # what has rows after it is no footnote
                    cells += held if len(held) == width else self._to_width(held_number, held)
                    numbers.append(held_number)
                notes.clear()
        flat = pa.array(cells, pa.string())
        columns = [flat.take(np.arange(position, len(flat), width)) for position in range(width)]
        return replace(self.frame, columns=columns, row_numbers=np.array(numbers, np.int64))

    def _may_be_note(self, row: list[str]) -> bool:
        first, labels = row[0].strip(), self.layout.labels
        is_row = not self.request.whole and labels and (self.request.options.pad_rows or first in labels)
        if is_row or any(map(str.strip, row[1:])) or self.width == 1:
            return False
        return not first or bool(NOTE.match(first)) or (len(row) == 1 and not first[0].isdigit())

    def _to_width(self, number: int, row: list[str]) -> list[str]:
        frame, width = self.frame, self.width
        lacks = len(row) < width and (not frame.named or any(name.strip() for name in frame.header[len(row) :]))
        if any(cell.strip() for cell in row[width:]):
            fix = "Put quotes around a cell that holds the delimiter"
        elif lacks and not self.request.options.pad_rows:
            fix = "If it only leaves out its last blanks, use --pad-rows"
        else:
            return (row + [""] * width)[:width]
        raise ZooError(
            f"{frame.origin}, row {number} has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width}. "
            f"{fix}. If {frame.delimiter!r} is not the delimiter, use --delimiter."
        )


def _lines(block: bytes) -> list[str]:
    return [line.decode() for line in block.splitlines(keepends=True)]


def _without_empty_lines(table: Table, block: bytes) -> Table:
    """A line without even a delimiter is no row, unless the table has one column. Then it is a null."""
    if not blank_rows(table.columns).any():
        return table
    filled = np.array([bool(line.strip(b" ")) for line in block.splitlines()])
    if len(table.columns) > 1:
        return table.filter(filled)
    return replace(table, columns=[pc.if_else(filled, table.columns[0], None)])


def _with_row_names(rows: list[list[str]], dialect: Dialect) -> list[list[str]]:
    """R writes row numbers under no heading. Between commas, an extra cell is likelier to be a decimal comma."""
    body = [row for row in rows[1:] if row]
    longer = all(len(row) == len(rows[0]) + 1 > 2 for row in body) and any(row[-1] for row in body)
    counted = [row[0] for row in body[:3]] == ["1", "2", "3"]
    return [["", *rows[0]], *rows[1:]] if longer and counted and dialect.delimiter != "," else rows
