"""CSV, TSV and whitespace tables, read in chunks with every cell kept as the text it is."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from zoo.data.layout import SAMPLE_ROWS, find_layout, is_note, notes_notice, without_empty_rows
from zoo.data.options import WHITESPACE, ReadOptions
from zoo.data.table import Cells, Table
from zoo.errors import ZooError
from zoo.memory import require_memory

_BLOCK = 1 << 22
# The rarer a character is inside cells, the earlier it comes: 1,5;2,5 splits evenly at its commas too.
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)


def read_delimited(
    path: Path, origin: str, options: ReadOptions, expected: Sequence[str], whole: bool
) -> Iterator[Table]:
    encoding = options.encoding or _detect_encoding(path, origin)
    try:
        with _open_text(path, encoding) as file:
            lines = _head(file)
        dialect = _Dialect.of(lines, options)
        rows = list(dialect.split(lines, strict=False))
        layout = find_layout(rows, origin, options, expected)
        if whole:
            size = path.stat().st_size
            cells = len(layout.header) * len(lines) * size / sum(map(len, lines))
            require_memory(size + 20 * cells, f"Reading {origin}", "Use fewer rows or columns.")
        nothing = [pa.array([], pa.string())] * len(layout.header)
        frame = Table(origin, layout.header, nothing, np.arange(0), False, dialect.delimiter, notices=layout.notices)
        done, count = layout.start, 0
        # Arrow is fast, and takes only even rows. Python's reader goes on from where it stops.
        if dialect.is_plain and not any("\n" in cell or "\r" in cell for row in rows[:done] for cell in row):
            try:
                for columns in _even_chunks(path, encoding, dialect, len(layout.header), done):
                    if is_note([cells[-1].as_py() for cells in columns]) or "\n" in columns[-1][-1].as_py():
                        break  # perhaps a footnote, or a quote that was never closed
                    numbers = np.arange(done, done := done + len(columns[0])) + 1
                    yield without_empty_rows(replace(frame, columns=columns, row_numbers=numbers))
                    count += 1
                else:
                    if count:
                        return
            except pa.ArrowInvalid:
                pass
        with _open_text(path, encoding) as file:
            yield from _uneven_chunks(frame, islice(enumerate(dialect.split(file), 1), done, None), done, options)
    except UnicodeError as error:
        raise ZooError(f"{origin} is not all {encoding} text. Name its encoding with --encoding.") from error
    except csv.Error as error:
        raise ZooError(f"Cannot read {origin} as a table: {error}. Look for a quote that is never closed.") from error


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    padded: bool = False
    """Whether spaces come between a delimiter and an opening quote."""
    quote: str = '"'

    @classmethod
    def of(cls, lines: list[str], options: ReadOptions) -> "_Dialect":
        """The first delimiter that gives nearly as many rows of one width as any other does."""
        text = "".join(lines)
        declared = text[4] if text[:4].lower() == "sep=" and len(lines[0].rstrip("\r\n")) == 5 else None
        given = options.delimiter or declared
        dialects = [cls(mark, f'{mark} "' in text) for mark in ([given] if given else _DELIMITERS)]
        scores = [dialect._evenness(lines) for dialect in dialects]
        # Words in a single column of text are no reason to split it at spaces, nor are dates with times.
        enough = max(0.5, 0.8 * max(scores[:-1] or [0]), 0.6 * scores[-1])
        fallback = dialects[0] if given else dialects[int(np.argmax(scores[:-1]))] if any(scores[:-1]) else cls(",")
        chosen = next((dialect for dialect, score in zip(dialects, scores, strict=True) if score >= enough), fallback)
        cells = [cell for row in chosen.split(lines, strict=False) for cell in row if cell.startswith("'")]
        return replace(chosen, quote="'") if sum(c.endswith("'") for c in cells) > max(1, len(cells) / 2) else chosen

    @property
    def is_plain(self) -> bool:
        return self.delimiter != WHITESPACE and not self.padded

    def split(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        if self.delimiter == WHITESPACE:
            lines = (line.replace("\t", " ").strip(" \r\n").removeprefix("# ") for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote, skipinitialspace=not self.is_plain)

    def _evenness(self, lines: list[str]) -> float:
        """The share of rows, among the later ones, that have the commonest width above 1."""
        try:
            widths = [len(row) for row in self.split(lines, strict=False) if any(cell.strip() for cell in row)]
        except csv.Error:
            return 0.0
        later = widths[len(widths) // 4 :]
        return max((count / len(later) for width, count in Counter(later).items() if width > 1), default=0.0)


def _open(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(path, compression="detect"))


def _open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open(path), "utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def _head(file: io.TextIOWrapper) -> list[str]:
    lines = list(islice(file, 20))
    return lines + file.readlines(1 << 17)[: SAMPLE_ROWS - len(lines)]


def _detect_encoding(path: Path, origin: str) -> str:
    # The first accent may come after a million plain rows, so the detector is shown the first block that has one.
    with _open(path) as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(1 << 20), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        sample += file.read(len(sample) % 2 if b"\0" in sample else 0)
    encodings = ["utf_8", "utf_16", "utf_32", "utf_16_le", "utf_16_be"] if b"\0" in sample else ["utf_8", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise ZooError(f"{origin} is not UTF-8, UTF-16 or Windows-1252 text. If it is text, name its --encoding.")
    return ReadOptions(encoding=matches[0].encoding).encoding or "utf-8"


def _even_chunks(path: Path, encoding: str, dialect: _Dialect, width: int, skip: int) -> Iterator[list[Cells]]:
    names = [str(position) for position in range(width)]
    reading = pyarrow.csv.ReadOptions(column_names=names, skip_rows=skip, block_size=_BLOCK, encoding=encoding)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.delimiter, quote_char=dialect.quote, newlines_in_values=True, ignore_empty_lines=False
    )
    converting = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    with pyarrow.csv.open_csv(path, reading, parsing, converting) as batches:
        yield from (batch.columns for batch in batches if len(batch))


def _uneven_chunks(
    frame: Table, rows: Iterator[tuple[int, list[str]]], done: int, options: ReadOptions
) -> Iterator[Table]:
    """Rows one at a time: these may end in extra delimiters, or be comments or footnotes."""
    width = len(frame.header)
    needed = max((at + 1 for at, heading in enumerate(frame.header) if heading.strip()), default=width)
    cells: list[str] = []
    numbers: list[int] = []
    notes: list[tuple[int, list[str]]] = []

    def add(number: int, row: list[str]) -> None:
        if len(row) != width:
            too_short = len(row) < needed and not options.pad_rows
            if too_short or any(cell.strip() for cell in row[width:]):
                fix = (
                    "If only its last blanks are left out, use --pad-rows"
                    if too_short
                    else "Put quotes around a cell that holds the delimiter"
                )
                raise ZooError(
                    f"{frame.origin}, row {number} has {len(row)} cell{'s' * (len(row) > 1)}, but the table has {width} columns. "
                    f"{fix}. If {frame.delimiter!r} is not the delimiter, use --delimiter."
                )
            row = (row + [""] * width)[:width]
        if row[-1].endswith("\n") and row[-1].count(frame.delimiter or "") >= width - 1 and row[-1].count("\n") > 1:
            raise ZooError(f"{frame.origin}, row {number} has a quote that is never closed. Close or remove it.")
        cells.extend(row)
        numbers.append(number)

    def chunk() -> Table:
        flat = pa.array(cells, pa.string())
        columns = [flat.take(np.arange(position, len(flat), width)) for position in range(width)]
        return without_empty_rows(replace(frame, columns=columns, row_numbers=np.array(numbers, np.int64)))

    for number, row in rows:
        if not any(map(str.strip, row)):
            continue
        if width > 1 and (is_note(row) or (len(row) == 1 and not row[0].strip()[0].isdigit())):
            notes += [] if row[0].startswith("#") and len(row) == 1 else [(number, row)]
            continue
        for earlier in (*notes, (number, row)):
            add(*earlier)
        notes.clear()
        if len(cells) > _BLOCK // 16:
            yield chunk()
            cells.clear()
            numbers.clear()
    if notes:
        frame = replace(frame, notices=(*frame.notices, notes_notice(notes[0][0])))
    yield chunk()
