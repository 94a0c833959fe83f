"""How a text file's lines become rows of cells. The quote mark is always `"`."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from zoo.data.options import WHITESPACE

_MARKS = "\t;,|"
_NUMBER = re.compile(r" *[+-]?\d[\d.,]*([eE][+-]?\d+)? *")
_UNSPLIT = re.compile(r"[\t;|]|,\S|\0 *\S|\S *\0")
_SPACED_NUMBERS = re.compile(r"(?:(?:[+-]?[\d.]+,\d+|[^\s,]+)(?: +|$))*+")
"""A row in which every comma is a decimal comma, such as `1,5 2,5`. It splits evenly at its commas too."""
_NUMBERS_APART = re.compile(r"(^|\s)[+-]?\d+\.\d* +[+-]?[\d.]+(\s|$)")
"""Two numbers with spaces between them, as in tables that mix tabs with spaces."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    padded: bool = False
    """Whether spaces come between a delimiter and a quote."""

    def split(self, lines: Iterable[str], strict: bool = False) -> Any:
        """A `csv.reader`."""
        if spaced := self.delimiter == WHITESPACE:
            lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
        strict = strict and not self.padded
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=spaced or self.padded, strict=strict)


def sniff_dialect(lines: list[str], delimiter: str | None) -> Dialect:
    """The delimiter that fits best, unless the user or a first line such as `sep=;` has named one."""
    if not delimiter and lines and (declared := re.fullmatch(r"sep=([ -~\t])[\r\n]*", lines[0])):
        delimiter = declared[1]
    filled = [line.strip(" \r\n") for line in lines if line.strip() and not line.startswith("# ")]
    unquoted = re.sub(r'"[^"]*"', "\0", "\n".join(filled[:60]).replace("\0", ""))
    rows = unquoted.split("\n")
    if not delimiter:
        fits = {mark: _fit([row.split(mark) for row in rows if mark in row]) for mark in _MARKS}
        fits[WHITESPACE] = _fit([row.split() for row in rows if " " in row and "\t" not in row and "," not in row])
        delimiter = max(fits, key=fits.__getitem__) if any(fits.values()) else ","
        spaced = [row for row in rows if "," in row]
        if delimiter == "," and spaced and all(" " in row and _SPACED_NUMBERS.fullmatch(row) for row in spaced):
            delimiter = WHITESPACE
        if delimiter == "\t" and all(map(_NUMBERS_APART.search, rows[1:] or rows)):
            delimiter = WHITESPACE
    mark = f"[{re.escape(delimiter)}]"
    return Dialect(delimiter, padded=bool(re.search(f"{mark} +\0|\0 +{mark}", unquoted)))


def _fit(rows: list[list[str]]) -> float:
    """A delimiter splits many rows evenly, and leaves whole numbers, and texts with no other delimiter inside."""
    even = max(Counter(map(len, rows)).values(), default=0)
    cells = [cell for row in rows for cell in row[:100]]
    worth = [len(cell) * (3 if _NUMBER.fullmatch(cell) else 1 if _UNSPLIT.search(cell) else 2) for cell in cells]
    return (len(rows) + even) * sum(worth) / (1 + sum(map(len, cells)))
