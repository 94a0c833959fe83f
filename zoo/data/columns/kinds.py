"""Deciding, in training, what kind each column is."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, flags, is_moment, is_numeric, is_text, matches
from zoo.data.columns.dates import is_date, is_duration
from zoo.data.columns.numbers import has_leading_zeros, is_number, parse_plain
from zoo.data.columns.reader import SPREADSHEET_ERROR, TRUTH, CellReader
from zoo.data.schema import Kind
from zoo.data.table import Table

_WITH_UNIT = r"^[+-]?\d[\d.,]* ?[\pL°µ][\pL°/²³]{0,5}$"
_SAMPLE = 20_000


def infer_kind(reader: CellReader, table: Table, position: int, codes: bool = True) -> Kind:
    """A few bad cells do not change a column's kind: reading it as that kind then reports them.

    With `codes`, digits with a leading zero, such as 007, are categories.
    """
    cells = table.columns[position]
    if pa.types.is_boolean(cells.type):
        return "boolean"
    if is_numeric(cells) or pa.types.is_temporal(cells.type):
        return "date" if is_moment(cells) else "number"
    if is_text(cells) and (head := parse_plain(cells[:200])) is not None and (head[np.isfinite(head)] % 1).any():
        return "number"
    texts, rows = reader.distinct(cells)
    if codes and _are_codes(texts):
        return "category"
    sample = np.flatnonzero(flags(pc.is_valid(texts)))[:_SAMPLE]
    distinct, counts = texts.take(sample), np.bincount(rows)[sample]
    if not len(distinct):  # `None` or `-` against an empty cell may be a difference that is meant
        return "category"
    errors = matches(distinct, SPREADSHEET_ERROR)
    truths = flags(pc.is_in(pc.utf8_lower(distinct), pa.array(TRUTH, distinct.type)))
    if truths.any() and (truths | errors | matches(distinct, "^[01]$")).all():
        return "boolean"
    numbers = is_number(distinct)
    # Among words, 007 is a code too.
    is_coded = codes and _are_codes(distinct.filter(numbers)) and not (numbers | errors).all()
    if (not is_coded and _prevails(numbers, errors, counts)) or _prevails(is_duration(distinct), errors, counts):
        return "number"
    if _prevails(is_date(distinct), errors, counts):
        return "date"
    units = distinct.filter(pc.match_substring_regex(distinct, _WITH_UNIT)) if len(distinct) > 20 else distinct[:0]
    has_unit = len(units) > max(20, 0.9 * len(distinct))
    return "number" if has_unit and len(pc.unique(pc.utf8_ltrim(units, "+-0123456789., "))) <= 2 else "category"


def _are_codes(texts: Cells) -> bool:
    return has_leading_zeros(texts) and bool(pc.all(pc.ascii_is_decimal(texts)).as_py())


def _prevails(fits: np.ndarray, errors: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct texts that do not fit a kind are slips, rather than categories such as `5 or more`."""
    others = ~fits & ~errors
    few_cells = counts[others].sum() <= max(1, 0.01 * counts.sum()) and counts[fits].sum() > counts[others].sum()
    few_texts = fits.sum() > 10 and others.sum() <= max(3, fits.sum() / 10)
    return bool(fits.any() and (few_cells or few_texts))
