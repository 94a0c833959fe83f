"""Deciding, in training, what kind each input column is and whether it is worth keeping."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.columns.cells import SPREADSHEET_ERROR, TRUTH, CellReader, canonical, is_moment, is_numeric
from zoo.data.columns.dates import is_date
from zoo.data.columns.numbers import is_number, parse_plain
from zoo.data.schema import BLANK_TEXTS, Kind
from zoo.data.table import Cells, Table, flags, is_text

_WITH_UNIT = r"^[+-]?\d[\d.,]* ?[\pL°µ][\pL°/²³]{0,5}$"
_IDENTIFIER_NAME = re.compile(
    r"(^|[\W_])(id|uid|uuid)$|^id[\W_]|^(index|idx|key|#|no\.?|nr\.?|unnamed: \d+)$"
    r"|^(row|record|sample|serial|case|customer|patient|order|account|code)[\W_]?(code[\W_])?(id|no\.?|nr\.?|number)$"
)
_DESIGN_NAME = re.compile(
    r"^[xtn]\d*$|time|year|month|week|day|hour|minute|second|step|cycle|period|epoch|age|dose|temp|speed|load|pressure"
    r"|size|length|width|height|depth|distance|angle|freq|volt|current|mass|weight|force|flow|level|percent|[(\[%°]"
)
_REMARK_NAME = re.compile(r"comment|remark|note|description", re.IGNORECASE)
_SAMPLE = 20_000


def infer_kind(reader: CellReader, table: Table, position: int, codes: bool = True) -> Kind:
    """A few bad cells do not change a column's kind: reading it as that kind then reports them.

    With `codes`, digits with a leading zero, such as 007, are categories.
    """
    cells = table.columns[position]
    if pa.types.is_boolean(cells.type):
        return "boolean"
    if is_moment(cells):
        return "date"
    if is_numeric(cells) or pa.types.is_duration(cells.type):
        return "number"
    head = parse_plain(cells[:200]) if is_text(cells) else None
    if head is not None and (head[np.isfinite(head)] % 1).any():
        return "number"
    texts, rows = reader.distinct(cells)
    if codes and _are_codes(texts):
        return "category"
    sample = np.flatnonzero(flags(pc.is_valid(texts)))[:_SAMPLE]
    distinct, counts = texts.take(sample), np.bincount(rows)[sample]
    if not len(distinct):  # `None` or `-` against an empty cell may be a difference that is meant
        return "category"
    errors = flags(pc.match_substring_regex(distinct, SPREADSHEET_ERROR))
    numbers = is_number(distinct)
    # Among words, 007 is a code too.
    is_coded = codes and _are_codes(distinct.filter(numbers)) and not (numbers | errors).all()
    if not is_coded and _prevails(numbers, errors, counts):
        return "number"
    if _prevails(is_date(distinct), errors, counts):
        return "date"
    if (errors | flags(pc.is_in(pc.utf8_lower(distinct), pa.array(TRUTH, distinct.type)))).all() and not errors.all():
        return "boolean"
    units = distinct.filter(pc.match_substring_regex(distinct, _WITH_UNIT))
    has_unit = len(units) > max(20, 0.9 * len(distinct))
    return "number" if has_unit and len(pc.unique(pc.utf8_ltrim(units, "+-0123456789., "))) <= 2 else "category"


def count_categories(
    reader: CellReader, table: Table, position: int, blanks: Sequence[str] = BLANK_TEXTS
) -> Counter[str]:
    texts, rows = reader.distinct(table.columns[position], blanks)
    counts: Counter[str] = Counter()
    for text, count in zip(texts.to_pylist(), np.bincount(rows).tolist(), strict=True):
        if text is not None:
            counts[canonical(text)] += count
    return counts


def text_to_leave_out(name: str, counts: Counter[str]) -> str | None:
    """Why a column of texts that seldom repeat is no input, or None if they are categories."""
    filled = counts.total()
    sample = [text for text, _ in zip(counts, range(200), strict=False)]
    wordy = sum(len(text.split()) for text in sample) >= 4 * len(sample)
    if len(counts) == filled > 3 or len(counts) > max(20, filled / 2):
        return "free text" if wordy else "an identifier"
    return "free text" if wordy and _REMARK_NAME.search(name) else None


def is_numeric_identifier(heading: str, values: np.ndarray, first: bool, by_name_only: bool) -> bool:
    """Whether whole numbers label the rows rather than measure them. In doubt, a column stays."""
    name = re.sub(r"(?<=[a-z])(?=I[dD]$)", " ", heading.strip()).casefold()
    named_so = bool(_IDENTIFIER_NAME.search(name))
    if not (named_so or first) or len(values) < 4 or (values[:100] % 1).any():
        return False
    if (values != np.floor(values)).any():
        return False
    distinct = len(pc.unique(values)) / len(values)
    if named_so:
        return distinct > 0.4
    if by_name_only or _DESIGN_NAME.search(name):
        return False
    # Rows that were skipped leave gaps in a count.
    counts_rows = distinct == 1 and 0 <= values.min() <= 2 and values.max() <= 1.25 * len(values)
    return bool(counts_rows or (not name and distinct > 0.9 and len(values) >= 50 and values.min() >= 10_000))


def repeats_target(values: np.ndarray, is_category: bool, target: np.ndarray, is_class: bool) -> bool:
    """Whether an input is the target under another name or in other units."""
    step = 1 + len(values) // 2000
    known = ~np.isnan(values[::step])
    values, target = values[::step][known], target[::step][known]
    if len(values) < 10 or values.min() == values.max() or target.min() == target.max():
        return False
    if is_class or is_category:
        size = len(np.unique(values))
        return size == len(np.unique(target)) <= len(values) / 2 and size == len(np.unique(values + 1j * target))
    scaled = [series / np.abs(series).max() for series in (values, target)]
    return bool(abs(np.corrcoef(*scaled)[0, 1]) > 0.99999)


def _are_codes(texts: Cells) -> bool:
    padded = pc.and_(pc.starts_with(texts, "0"), pc.greater(pc.binary_length(texts), 1))
    return bool(pc.any(padded).as_py() and pc.all(pc.ascii_is_decimal(texts)).as_py())


def _prevails(fits: np.ndarray, errors: np.ndarray, counts: np.ndarray) -> bool:
    """Whether the distinct texts that do not fit a kind are slips, rather than categories such as `5 or more`."""
    others = ~fits & ~errors
    few_cells = counts[others].sum() <= max(1, 0.01 * counts.sum()) and counts[fits].sum() > counts[others].sum()
    few_texts = fits.sum() > 10 and others.sum() <= max(3, fits.sum() / 10)
    return bool(fits.any() and (few_cells or few_texts))
