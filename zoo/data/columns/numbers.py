"""Numbers as people write them: 1234.5, 1.234,5, 1 234,5, $1,234.50, (12), 12%."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_floats, flags, matches

_CURRENCY = "[$€£¥₹]"
_SPACE = " \u00a0\u202f\u2009"
_FLOAT = pa.float64()
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else "."
    whole = rf"(\d+|[1-9]\d{{0,2}}([{other}'’{_SPACE}]\d{{3}})+|[1-9]\d?([{other}]\d\d)+[{other}]\d{{3}})"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eEdD][+-]?\d+)?$"


def parse_plain(texts: Cells, written_as: pa.DataType = _FLOAT) -> np.ndarray | None:
    """The values if every cell is null, or a number or date as a program writes it. This is the fast and usual case."""
    try:
        if len(texts) > 1000:  # a failing cast is slow, so look at a few cells first
            texts[:50].cast(written_as)
        return as_floats(texts.cast(written_as))
    except pa.ArrowInvalid:
        return None


def has_leading_zeros(texts: Cells) -> bool:
    return bool(pc.any(pc.and_(pc.starts_with(texts, "0"), pc.greater(pc.binary_length(texts), 1))).as_py())


def parse_numbers(texts: Cells, decimal: str) -> np.ndarray:
    """The values of trimmed texts, and NaN for each that is no number with this decimal mark."""
    mark = "." if decimal == "," else ","
    if not pc.any(pc.match_substring(texts, mark)).as_py():
        values = parse_plain(pc.replace_substring(texts, ",", ".") if decimal == "," else texts)
        if values is not None:
            return values
    bare = _undress(texts)
    bare = pc.if_else(pc.match_substring_regex(bare, _pattern(decimal) + "|^[+-]?(?i:inf|infinity)$"), bare, None)
    bare = pc.replace_substring_regex(bare, f"[{mark}'’{_SPACE}]", "")
    bare = pc.replace_substring_regex(pc.replace_substring(bare, ",", "."), "[dD]", "e")
    values = as_floats(bare)
    return np.where(flags(pc.ends_with(texts, "%")), values / 100, values)


def decimal_evidence(texts: Cells) -> tuple[int, int, np.ndarray]:
    """How many cells need a decimal point, how many need a comma, and which, like 1,234, could have either."""
    bare = _undress(texts)
    point, comma = (matches(bare, _pattern(mark)) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum()), matches(bare, _EITHER)


def is_number(texts: Cells) -> np.ndarray:
    """Which trimmed texts are a number with either decimal mark."""
    return matches(_undress(texts), f"{_pattern('.')}|{_pattern(',')}")


def _undress(texts: Cells) -> Cells:
    """Take off apostrophes, a percent sign, the column's currency, and an accountant's ways of writing minus."""
    if not pc.any(pc.match_substring_regex(texts, rf"[−–%(]|^'|\d-$|{_CURRENCY}")).as_py():
        return texts
    texts = pc.replace_substring_regex(pc.utf8_trim(texts, "'"), "[−–]", "-")
    texts = pc.replace_substring_regex(texts, r"^\(([^-].*)\)$|^([\d.,]+)-$", r"-\1\2")
    symbols = pc.struct_field(pc.extract_regex(texts, f"(?P<symbol>{_CURRENCY})"), "symbol").drop_null()
    # Only the first currency goes: amounts in a second one are not comparable, and are reported as bad cells.
    symbol = f"[{symbols[0].as_py()}]" if len(symbols) else _CURRENCY
    return pc.replace_substring_regex(texts, rf"^([+-]?){symbol}[{_SPACE}]?|[{_SPACE}]?(?:%|{symbol})$", r"\1")
