"""How a text file's bytes become rows of cells: its encoding, delimiter and quotes."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer
import clevercsv
import pyarrow as pa

from zoo.data.options import WHITESPACE
from zoo.errors import ZooError

_SPACED_NUMBERS = re.compile(r"(?:(?:[+-]?[\d.]+,\d+|[^\s,]+)(?: +|$))*+")
"""A row in which every comma is a decimal comma, such as `1,5 2,5`. It splits evenly at its commas too."""
_NUMBERS_APART = re.compile(r"(^|\s)[+-]?\d+\.\d* +[+-]?[\d.]+(\s|$)")
"""Two numbers with spaces between them, as in tables that mix tabs with spaces."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    padded: bool = False
    """Whether spaces come between a delimiter and a quote."""
    quote: str = '"'

    @property
    def is_plain(self) -> bool:
        return self.delimiter != WHITESPACE and not self.padded

    def split(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if self.delimiter == WHITESPACE:
            lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            skipinitialspace=not self.is_plain,
            strict=strict and not self.padded,
        )


def sniff_dialect(lines: list[str], delimiter: str | None) -> Dialect:
    """CleverCSV chooses the delimiter, unless the user or a first line such as `sep=;` has named one."""
    if not delimiter and lines and (declared := re.fullmatch(r"sep=([ -~\t])[\r\n]*", lines[0])):
        delimiter = declared[1]
    rows = [line.strip(" \r\n").replace("\0", "") for line in lines if line.strip() and not line.startswith("# ")]
    # Its time grows with the sample, so of long rows it gets few.
    text = "\n".join(rows[: max(3, min(40, 10_000 * len(rows) // (1 + sum(map(len, rows)))))])
    unquoted = re.sub(r'"[^"]*"', "\0", text)
    if not delimiter:
        # It counts each space as a delimiter, where we count a run of them as one.
        found = clevercsv.Detector().detect(re.sub(" +", " ", text), delimiters=list(",;\t| ")) if text else None
        delimiter = (found and found.delimiter) or ","
        spaced = [row for row in unquoted.split("\n") if "," in row]
        if delimiter == "," and spaced and all(" " in row and _SPACED_NUMBERS.fullmatch(row) for row in spaced):
            delimiter = WHITESPACE
        if delimiter == "\t" and all(map(_NUMBERS_APART.search, unquoted.split("\n")[1:] or [unquoted])):
            delimiter = WHITESPACE
    mark = f"[{re.escape(delimiter)}]"
    dialect = Dialect(delimiter, padded=bool(re.search(f"{mark} +\0|\0 +{mark}", unquoted)))
    single = [cell for row in dialect.split(lines) for cell in row if cell.startswith("'")]
    return replace(dialect, quote="'") if sum(c.endswith("'") for c in single) > max(1, len(single) / 2) else dialect


def detect_encoding(path: Path, origin: str) -> str:
    # The first accent may come after a million plain rows, so the detector is shown the first block that has one.
    with _open(path) as file:
        sample = file.read(1 << 16)
        is_wide = sample.count(b"\0") > len(sample) / 20
        while sample and not is_wide and sample.isascii():
            sample = file.read(1 << 18)
        # Never end inside a character.
        sample += file.read(2 * (sample[-1] in range(0xD8, 0xDC))) if is_wide else file.readline()
    encodings = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"] if is_wide else ["utf_8", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise ZooError(f"{origin} is not UTF-8, UTF-16 or Windows-1252 text. If it is text, name its --encoding.")
    return codecs.lookup(max(matches, key=lambda match: match.encoding == "utf_8").encoding).name


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open(path), "utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def _open(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(path, compression="detect"))
