"""How a text file's bytes become rows of cells: its encoding, delimiter and quotes."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from zoo.data.numbers import is_number
from zoo.data.options import WHITESPACE
from zoo.errors import ZooError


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
    """The delimiter that gives the most rows of one width and then, since 1,5;2,5 splits either way, most numbers.

    General sniffers are misled by titles and decimal commas, which is why none is used.
    """
    text = "".join(lines)
    if not delimiter and (declared := re.match(r"sep=([ -~\t])[\r\n]", text)):
        delimiter = declared[1]
    dialects = [Dialect(mark, f'{mark} "' in text or f'" {mark}' in text) for mark in delimiter or ";\t,|"]
    scores = {dialect: _score(dialect, lines) for dialect in dialects}
    may_be_decimal = not re.search(r",(\D|\d+,)|\D,", "".join(lines[len(lines) // 2 :]))
    chosen = max(dialects, key=lambda d: (scores[d][0], not (d.delimiter == "," and may_be_decimal), scores[d][1]))
    if not scores[chosen][0] and not delimiter:
        chosen = Dialect(",")
    if not delimiter:
        # Spaces are common inside cells, so they delimit only if nothing else does, or the commas are all decimal.
        spaced, best = _score(Dialect(WHITESPACE), lines), max(scores.values())
        decimal_commas = chosen.delimiter == "," and spaced >= best and may_be_decimal
        mixed_gaps = chosen.delimiter == "\t" and spaced[0] >= best[0] and spaced[1] > best[1] + 0.3
        if spaced[0] > 2 * best[0] or (spaced[0] and (decimal_commas or mixed_gaps)):
            chosen = Dialect(WHITESPACE)
    single = [cell for row in chosen.split(lines) for cell in row if cell.startswith("'")]
    return (
        replace(chosen, quote="'") if sum(cell.endswith("'") for cell in single) > max(1, len(single) / 2) else chosen
    )


def detect_encoding(path: Path, origin: str) -> str:
    # The first accent may come after a million plain rows, so the detector is shown the first block that has one.
    with _open(path) as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        is_wide = sample.count(b"\0") > len(sample) / 20
        sample += file.read(-len(sample) % 4 if is_wide else 0)
    encodings = ["utf_16", "utf_32", "utf_16_le", "utf_16_be"] if is_wide else ["utf_8", "cp1252"]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=encodings, threshold=10, preemptive_behaviour=False)
    if not matches:
        raise ZooError(f"{origin} is not UTF-8, UTF-16 or Windows-1252 text. If it is text, name its --encoding.")
    return codecs.lookup(max(matches, key=lambda match: match.encoding == "utf_8").encoding).name


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open(path), "utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def _open(path: Path) -> io.BufferedReader:
    return io.BufferedReader(pa.input_stream(path, compression="detect"))


def _score(dialect: Dialect, lines: list[str]) -> tuple[int, float]:
    """How many rows have the commonest width, if that is above 1, and the share of numbers in the last of them."""
    try:
        rows = [row for row in dialect.split(lines) if any(cell.strip() for cell in row) and row[0][:1] != "#"]
    except csv.Error:
        return 0, 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or 2 * sum(len(row) > 1 for row in rows[-20:]) < len(rows[-20:]):
        return 0, 0.0
    width, count = widths.most_common(1)[0]
    cells = [cell.strip() for row in rows[-20:] if len(row) == width for cell in row[:100]]
    return count, float(is_number(pa.array(cells or [""])).mean())
