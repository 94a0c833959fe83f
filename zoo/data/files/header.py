"""Finding where the table starts among the first rows of a text file or a sheet, and whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.columns.cells import NUMBER_BLANKS, SPREADSHEET_ERROR, TRUTH
from zoo.data.columns.dates import is_date
from zoo.data.columns.numbers import is_number, parse_numbers
from zoo.data.options import ReadOptions
from zoo.data.table import Table, flags, fold, is_empty, require_width
from zoo.errors import ZooError

SAMPLE_ROWS = 200

_NOTE = re.compile(r"\s*(#\s|[^\d\s+.,-].*(:|\s\S+\s+\S))")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    """One heading for each column; all are empty if the table has no header."""
    start: int
    """How many rows come before the data."""
    notices: tuple[str, ...]


def find_layout(rows: list[list[str]], origin: str, options: ReadOptions, expected: Sequence[str]) -> Layout:
    """`expected` are names that a header is likely to have."""
    numbers = [number for number, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not numbers:
        raise ZooError(f"{origin} is empty.")
    require_width(max(map(len, rows)), origin)
    grid = _Grid(rows, numbers, options, expected)
    top, has_header = grid.find_top()
    has_header = has_header if options.header is None else options.header
    notices = [f"Skipped {top} row{'s' * (top > 1)} above the table."] if top else []
    first = top + has_header
    if has_header and grid.holds_units(first):
        notices.append(f"Skipped row {numbers[first] + 1}, which seems to give units.")
        first += 1
    start = numbers[first - 1] + 1 if has_header else numbers[top]
    width = int(np.bincount(grid.lengths[first:]).argmax()) if first < len(numbers) else 0
    header = list(rows[numbers[top]]) if has_header else []
    if header[:1] == ["#"] and len(header) == width + 1:  # as numpy.savetxt writes it
        del header[0]
    if has_header and grid.filled[first:, len(header) :].any():
        width = len(header)  # the reader reports the row that is too long
    return Layout(header + [""] * (width - len(header)), start, tuple(notices))


def without_empty_rows(table: Table) -> Table:
    empty = np.ones(len(table), bool)
    for cells in table.columns:
        if not (empty := empty & is_empty(cells)).any():
            break
    return table.filter(~empty)


def is_note(row: Sequence[str]) -> bool:
    """Whether a row of a table with several columns is a phrase in its first cell and nothing else."""
    return len(row) > 1 and bool(_NOTE.match(row[0])) and not any(cell.strip() for cell in row[1:])


def notes_notice(row_number: int) -> str:
    return f"Skipped the notes below the table, from row {row_number}."


class _Grid:
    """The first rows that hold anything. A value is a number, a date or a boolean, and a word is any other text.

    A typed column is one that mostly holds values. A header shows itself by having words there.
    """

    def __init__(self, rows: list[list[str]], numbers: list[int], options: ReadOptions, expected: Sequence[str]):
        self.lengths = np.array([len(rows[number]) for number in numbers])
        self.after_gap = np.diff(numbers, prepend=numbers[0]) > 1
        self.expected = set(map(fold, expected))
        self.cells = np.full((len(numbers), self.lengths.max()), "", object)
        for cells, number in zip(self.cells, numbers, strict=True):
            cells[: len(rows[number])] = [cell.strip() for cell in rows[number]]
        texts = pa.array(self.cells.ravel(), pa.string())
        value = is_number(texts) | is_date(texts) | flags(pc.is_in(pc.utf8_lower(texts), pa.array(TRUTH)))
        blank = flags(pc.is_in(texts, pa.array([*NUMBER_BLANKS, *options.blank])))
        error = flags(pc.match_substring_regex(texts, SPREADSHEET_ERROR))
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
        # A number may equal an expected name by chance, but not all of several.
        all_there = len(set(self.cells[row, names])) >= len(self.expected) > 2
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
