"""Finding where the table starts among the first rows of a text file or a sheet, and whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import NUMBER_BLANKS, TRUTH
from zoo.data.columns import SPREADSHEET_ERROR
from zoo.data.dates import is_date
from zoo.data.numbers import is_number, parse_numbers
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
    """ `expected` are names that a header is likely to have."""
    numbers = [number for number, row in enumerate(rows) if any(cell.strip() for cell in row)]
    if not numbers:
        raise ZooError(f"{origin} is empty.")
    require_width(max(map(len, rows)), origin)
    lengths = np.array([len(rows[number]) for number in numbers])
    grid = _Grid([rows[number] for number in numbers], options)
    wanted = {fold(name) for name in expected if not name.isdecimal()}
    top, has_header = grid.find_top(lengths, wanted)
    has_header = has_header if options.header is None else options.header
    first = rows[numbers[top]]
    body = lengths[top + has_header :]
    width = max(len(first), int(np.bincount(body).argmax()) if len(body) else 0)
    header = list(first) if has_header else []
    if has_header and len(header) < width and grid.filled[top + 1 :, len(header) : width].any():
        # R writes row names under no heading. Any other excess is reported with its row.
        row_names = len(header) == width - 1 and len(set(grid.cells[top + 1 :, 0])) == len(body) > 1
        counts_rows = list(grid.cells[top + 1 : top + 3, 0]) == ["1", "2"] or not grid.typed[0]
        header, width = (["", *header], width) if row_names and counts_rows else (header, len(header))
    if header and re.match(r"#\s+\w", header[0]):  # as numpy.savetxt writes it
        header[0] = header[0] if header[0][1:].strip().startswith("of ") else header[0][1:]
    skipped = (f"Skipped {top} row{'s' * (top > 1)} above the table, which starts at row {numbers[top] + 1}.",)
    return Layout(header + [""] * (width - len(header)), numbers[top] + has_header, skipped if top else ())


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
    """The first rows that hold anything. A value is a number, a date or a boolean; a word is any other text."""

    def __init__(self, rows: list[list[str]], options: ReadOptions) -> None:
        width = max(map(len, rows))
        self.cells = np.array([[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows], object)
        texts = pa.array(self.cells.ravel(), pa.string())
        value = is_number(texts) | is_date(texts) | flags(pc.is_in(pc.utf8_lower(texts), pa.array(TRUTH)))
        blank = flags(pc.is_in(texts, pa.array([*NUMBER_BLANKS, *options.blank])))
        error = flags(pc.match_substring_regex(texts, SPREADSHEET_ERROR))
        self.filled = self.cells != ""
        self.value = value.reshape(self.cells.shape)
        self.word = (~value & ~blank & ~error).reshape(self.cells.shape)
        lower = slice(len(rows) // 2, None)
        self.typed = self.value[lower].sum(axis=0) > self.word[lower].sum(axis=0)

    def find_top(self, lengths: np.ndarray, wanted: set[str]) -> tuple[int, bool]:
        """The table's first row, and whether it is a header. A title fills fewer cells than the table does."""
        usual = np.bincount(lengths[len(lengths) // 2 :]).argmax()
        comment = np.array([str(cell).startswith("#") for cell in self.cells[:, 0]])
        counts = self.filled[:, :usual].sum(axis=1)
        # A title that happens to hold delimiters is longer than the rows of the table, or is set apart as a comment.
        prose = (self.filled[:, usual:].any(axis=1) & (np.arange(len(counts)) < len(counts) // 2)) | comment
        names_next = np.append([self._names_columns(at, wanted) for at in range(1, min(len(counts), 30))], False)
        counts[: len(names_next)] *= ~(
            prose[: len(names_next)] & (names_next | np.append(prose[1:], False)[: len(names_next)])
        )
        top = int(counts.argmax())
        if self._names_columns(top, wanted):
            # Of two full rows of words, the one that has the names we look for is the header.
            return top + (
                top + 1 < len(counts)
                and not self._has(top, wanted)
                and self._has(top + 1, wanted)
                and self._names_columns(top + 1, set())
            ), True
        while top and self._is_data(top - 1) and (lengths[top - 1] >= usual or self.value[top - 1, 0]):
            top -= 1
        if (
            top
            and 2 * counts[top - 1] >= counts.max() + self.filled[top - 1, 0]
            and self._names_columns(top - 1, wanted)
        ):
            return top - 1, True
        return top, False

    def _is_data(self, row: int) -> bool:
        return bool(self.value[row, self.typed].any()) and not self._names_columns(row, set())

    def _has(self, row: int, wanted: set[str]) -> bool:
        return bool(wanted) and any(fold(cell) in wanted for cell in self.cells[row])

    def _names_columns(self, row: int, wanted: set[str]) -> bool:
        if self.word[row, self.typed].any():
            return True
        below = self.cells[row + 1 :]
        recurs = (below == self.cells[row]).any(axis=0) & self.word[row]
        if self._has(row, wanted) and not recurs.any():
            return True
        if not self.value[row].any():
            return not self.typed.any() and not recurs.any()
        return len(below) > 0 and not recurs.any() and self._is_axis(row)

    def _is_axis(self, row: int) -> bool:
        """Whether numbers head the columns: 0, 1, 2... as pandas writes them, or wavelengths beyond the data's range."""
        columns = self.typed & self.value[row]
        if columns.sum() < 3:
            return False
        texts = pc.replace_substring(pa.array(self.cells[row : row + 30, columns].ravel(), pa.string()), ",", ".")
        values = parse_numbers(texts, ".").reshape(-1, columns.sum())
        steps = np.diff(values, axis=1)
        counting = (steps == 1).all(axis=1)
        if counting[0] and values[0, 0] in (0, 1):
            return not counting[1:].any() and (values[0, 0] == 0 or columns.sum() > 4 or (values[1:] % 1 > 0).any())
        spread = np.fmax.reduce(values[1:], axis=None) - np.fmin.reduce(values[1:], axis=None)
        apart = np.fmin.reduce(np.abs(values[1:] - values[0]), axis=0) > spread
        return bool(
            columns.sum() > 4
            and len(values) > 3
            and abs(np.sign(steps[0]).sum()) == steps.shape[1]
            and apart.mean() > 0.5
        )
