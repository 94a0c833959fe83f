"""Where the table starts and ends among the rows of a text file or a sheet, and whether it has a header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_text, flags, is_empty, matches
from zoo.data.columns.dates import is_date, is_duration
from zoo.data.columns.numbers import is_number, parse_numbers
from zoo.data.columns.reader import NUMBER_BLANKS, SPREADSHEET_ERROR, TRUTH
from zoo.data.options import Request
from zoo.data.table import Table, concatenate, fold, require_width
from zoo.errors import ZooError

SAMPLE_ROWS = 200
NOTE = re.compile(r"^\s*(#\s|[^\d\s+.,-].*(:|\s\S+\s+\S))")
"""A phrase, which may be a footnote if it is alone in a last row."""


@dataclass(frozen=True)
class Layout:
    header: list[str]
    """One heading for each column; all are empty if the table has no header."""
    start: int
    """How many rows come before the data."""
    notices: tuple[str, ...]
    sample: np.ndarray
    """The trimmed cells of the first rows of data."""
    labels: frozenset[str]
    """The first cells of those rows, if that column holds words."""


def find_layout(rows: list[list[str]], origin: str, request: Request) -> Layout:
    numbers = [number for number, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not numbers:
        raise ZooError(f"{origin} is empty.")
    require_width(max(map(len, rows)), origin)
    grid = _Grid(rows, numbers, request)
    top, has_header = grid.find_top()
    has_header = has_header if request.options.header is None else request.options.header
    notices = [f"Skipped {top} row{'s' * (top > 1)} above the table."] if top else []
    first = top + has_header
    if has_header and grid.holds_units(first):
        notices.append(f"Skipped row {numbers[first] + 1}, which seems to give units.")
        first += 1
    start = numbers[first - 1] + 1 if has_header else top and numbers[top]
    width = int(np.bincount(grid.lengths[first:]).argmax()) if first < len(numbers) else 0
    header = list(rows[numbers[top]]) if has_header else []
    if header[:1] == ["#"] and len(header) == width + 1:  # as numpy.savetxt writes it
        del header[0]
    if has_header and grid.filled[first:, len(header) :].any():
        width = len(header)  # the reader reports the row that is too long
    header += [""] * (width - len(header))
    wordy = grid.word[first:, 0].sum() > 3 * grid.value[first:, 0].sum()
    labels = frozenset(["", *grid.cells[first:, 0][grid.filled[first:, 1:].any(axis=1)]] if wordy else [])
    return Layout(header, start, tuple(notices), grid.cells[first:, : len(header)], labels)


def table_rows(chunks: Iterable[Table], layout: Layout, request: Request) -> Iterator[Table]:
    """The chunks without the footnotes and empty rows at their end. Prediction keeps the empty rows within."""
    held, last_number = list[Table](), layout.start
    for chunk in chunks:
        table = concatenate([*held, chunk]) if held else chunk
        empty, notes = _loose_rows(table)
        end = len(np.trim_zeros(~empty & ~notes, "b"))
        held = [table.slice(end, len(table))] if end < len(table) else []
        last_number = table.row_numbers[end - 1] if end else last_number
        yield table.slice(0, end).filter(~empty[:end] | (not request.whole))
    for table in held:
        empty, notes = _loose_rows(table)
        if request.whole:
            rows = np.zeros(len(table), bool)
        elif len(table.columns) == 1:  # a blank cell is written as "", and an empty line is a null
            rows = flags(pc.is_valid(table.columns[0]))
        else:  # among words, a phrase is one more unless it stands apart from the table and is new to it
            adjoins = np.logical_and.accumulate(notes & (np.diff(table.row_numbers, prepend=last_number) == 1))
            known = [str(cell).strip() in layout.labels for cell in table.columns[0].to_pylist()]
            rows = notes & ((adjoins & bool(layout.labels)) | known)
        end = len(np.trim_zeros(rows, "b"))
        skipped = map(notes_notice, table.row_numbers[end:][notes[end:]][:1])
        yield replace(table.slice(0, end), notices=(*table.notices, *skipped))


def blank_rows(columns: Sequence[Cells]) -> np.ndarray:
    blank = np.ones(len(columns[0]), bool)
    for cells in reversed(columns):
        if not (blank := blank & is_empty(cells)).any():
            break
    return blank


def notes_notice(row_number: int) -> str:
    return f"Skipped the notes below the table, from row {row_number}."


def _loose_rows(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are empty, and which have only a phrase in their first cell."""
    first, *others = table.columns
    if not others:
        return is_empty(first), np.zeros(len(table), bool)
    if not (alone := blank_rows(others)).any():
        return alone, alone
    return alone & is_empty(first), alone & matches(as_text(first), NOTE.pattern)


class _Grid:
    """The first rows that hold anything. A value is a number, date, time or boolean, and a word is any other text.

    A typed column is one that mostly holds values. A header shows itself by having words there.
    """

    def __init__(self, rows: list[list[str]], numbers: list[int], request: Request):
        self.lengths = np.array([len(rows[number]) for number in numbers])
        self.after_gap = np.diff(numbers, prepend=numbers[0]) > 1
        self.expected = set(map(fold, request.expected))
        self.cells = np.full((len(numbers), self.lengths.max()), "", object)
        for cells, number in zip(self.cells, numbers, strict=True):
            cells[: len(rows[number])] = [cell.strip() for cell in rows[number]]
        texts = pa.array(self.cells.ravel(), pa.string())
        value = is_number(texts)
        rest = texts.filter(pa.array(~value))
        value[~value] = is_date(rest) | is_duration(rest) | flags(pc.is_in(pc.utf8_lower(rest), pa.array(TRUTH)))
        blank = flags(pc.is_in(texts, pa.array([*NUMBER_BLANKS, *request.options.blank])))
        error = matches(texts, SPREADSHEET_ERROR)
        self.filled = self.cells != ""
        self.value = value.reshape(self.cells.shape)
        self.word = (~value & ~blank & ~error).reshape(self.cells.shape)
        later = slice(len(numbers) // 2, None)
        self.typed = self.value[later].sum(axis=0) > self.word[later].sum(axis=0)
        self.width = np.bincount(self.lengths[later]).argmax()
        self.counts = self.filled[:, : self.width].sum(axis=1)

    def find_top(self) -> tuple[int, bool]:
        """The table's first row, and whether it is a header. A title fills fewer cells than the table does."""
        fullest = (int(row) for row in np.argsort(-self.counts, kind="stable"))
        data = next((row for row in fullest if self._is_data(row)), None)
        if data is None:  # nothing but words
            rows = [row for row in range(min(30, len(self.counts))) if self._is_wide(row, self.counts.max())]
            top = max(rows, key=lambda row: (self._is_expected(row), self._fits(row), -row))
            made_up = bool(self.expected) and all(re.fullmatch(r"column \d+", name) for name in self.expected)
            return top, self._is_expected(top) or not (made_up or self._recurs(top).any())
        headers = [row for row in range(data) if self._is_wide(row, self.counts[data]) and self._is_header(row)]
        if headers:
            return max(headers, key=self._rank), True
        while data and self._is_data(data - 1) and (self.lengths[data - 1] >= self.width or self.value[data - 1, 0]):
            data -= 1
        return data, False

    def holds_units(self, row: int) -> bool:
        if row + 1 >= len(self.cells) or self.value[row].any() or self.typed.sum() < 2:
            return False
        dimensionless = set(self.cells[row, self.filled[row]]) == {"-"}
        return dimensionless or bool((self.word[row] & self.typed & ~self._recurs(row)).any())

    def _rank(self, row: int) -> tuple[object, ...]:
        names = len(set(self.cells[row, : self.width]) - {""})
        return self._is_expected(row), self._fits(row), names, not self.value[row].any(), self.after_gap[row], -row

    def _is_wide(self, row: int, full: int) -> bool:
        # An index column may have no heading.
        return bool(2 * self.counts[row] >= full + self.filled[row, 0])

    def _fits(self, row: int) -> bool:
        """False for a comment, and for a title that its own commas split into more cells than the table has."""
        return not self.filled[row, self.width :].any() and not self.cells[row, 0].startswith("# ")

    def _is_data(self, row: int) -> bool:
        return bool(self.value[row, self.typed].any()) and not self._is_header(row)

    def _is_expected(self, row: int) -> bool:
        if not self.expected:
            return False
        names = np.array([fold(cell) in self.expected for cell in self.cells[row]])
        # A word may equal an expected name by chance, but not both of two, nor numbers all of several.
        all_there = len(set(self.cells[row, names])) >= len(self.expected) > 2 - self.word[row, names].all()
        return all_there or bool((names & self.word[row] & ~self._recurs(row)).any())

    def _recurs(self, row: int) -> np.ndarray:
        """Which words of a row come again in their column, other than in a copy of the whole row."""
        same = self.cells[row + 1 :] == self.cells[row]
        return (same[~same.all(axis=1)] if self.typed.any() else same).any(axis=0) & self.word[row]

    def _is_header(self, row: int) -> bool:
        recurs = self._recurs(row)
        if (self.word[row] & self.typed & ~recurs).any() or self._is_expected(row):
            return True
        return not recurs.any() and self._is_axis(row)

    def _is_axis(self, row: int) -> bool:
        """Whether numbers head the columns: 0, 1, 2... as pandas writes them, or wavelengths far from the data."""
        columns = self.typed & self.value[row]
        if columns.sum() < 2 or row + 2 >= len(self.cells) or self.value[:row, columns].all(axis=1).any():
            return False
        texts = pc.replace_substring(pa.array(self.cells[row : row + 30, columns].ravel(), pa.string()), ",", ".")
        values = parse_numbers(texts, ".").reshape(-1, columns.sum())
        first, rest, is_long = values[0], values[1:], columns.sum() > 4
        if first[0] in (0, 1) and (np.diff(first) == 1).all() and all(map(str.isdecimal, self.cells[row, columns])):
            return not (rest == first).all(axis=1).any() and bool(is_long or (rest % 1 > 0).any(axis=0).all())
        spread = np.fmax.reduce(rest, axis=None) - np.fmin.reduce(rest, axis=None)
        apart = np.fmin.reduce(np.abs(rest - first), axis=0) > spread
        ordered = (np.diff(first) > 0).all() or (np.diff(first) < 0).all()
        return bool(is_long and ordered and apart.mean() > 0.5)
