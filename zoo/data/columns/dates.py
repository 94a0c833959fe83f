"""Dates as Unix seconds, in UTC unless they have a zone. Clock times and durations as seconds."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.cells import Cells, as_floats, matches

_TIME = r"(?:,?[T ]+\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"^(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)({_TIME})$"
_YEAR_LAST = rf"^(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})$"
# Dots mean day first. A short year needs padded parts, or the version 1.2.10 would be a date.
_DOTTED = rf"^(?:(\d\d?)\. ?(\d\d?)\. ?(\d{{4}})|(\d\d)\.(\d\d)\.(\d\d))({_TIME})$"
_WORDED = rf"^(?:[A-Z][a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH} {_DAY}),?[- /]?(?:\d{{4}}|\d\d){_TIME}$"
_WHOLE_MONTH = rf"^(?:(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}})$"
_CLOCK = r"[+-]?\d+:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?:\pZ?[ap]\.?m\.?)?|[+-]?\d+:[0-5]\d[.,]\d+"
# The apostrophe is the one that our CSV output puts before a minus.
_DURATION = rf"(?i)^'?(?:-?\d+ days?|(?:-?\d+ days?,? )?(?:{_CLOCK}))$|(?-i)^-?P(\d+D|(\d+D)?T(\d+(\.\d+)?[HMS])+)$"


def is_duration(texts: Cells) -> np.ndarray:
    """Which trimmed texts are like 8:30, 8:30:15 PM, 1:23.45, 2 days 08:30:00 or PT8H30M."""
    return matches(texts, _DURATION)


def parse_durations(texts: Cells) -> np.ndarray:
    """Seconds, and NaN for each text that is no duration. Two parts are hours and minutes, unless with decimals."""
    full = pc.replace_substring_regex(pc.if_else(is_duration(texts), texts, None), r"(?i)^'|\pZ?[ap]\.?m\.?$", "")
    full = pc.replace_substring_regex(full, r"(\d),(\d)", r"\1.\2")
    full = pc.replace_substring_regex(full, r"(^|[ +-])(\d+:\d\d)$", r"\1\2:00")
    full = pc.replace_substring_regex(full, r"(^|[ +-])(\d+:\d\d\.\d+)$", r"\10:\2")
    seconds = pd.to_timedelta(full.to_pylist(), errors="coerce").to_numpy() / np.timedelta64(1, "s")
    morning, evening = (matches(texts, rf"(?i){half}\.?m\.?$") for half in "ap")
    return np.where(morning | evening, seconds % 43_200 + 43_200 * evening, seconds)


def is_date(texts: Cells) -> np.ndarray:
    """Which trimmed texts have the form of a date."""
    return matches(texts, "|".join([_YEAR_FIRST, _YEAR_LAST, _DOTTED, _WORDED, _WHOLE_MONTH]))


def order_evidence(texts: Cells) -> tuple[int, int, np.ndarray]:
    """How many cells need the day first, how many the month first, and which, like 01/02/2024, could have either."""
    parts = pc.extract_regex(texts, _YEAR_LAST)
    first, second = (as_floats(pc.struct_field(parts, name)) for name in ("first", "second"))
    either = (first <= 12) & (second <= 12) & (first != second)
    return int(((first > 12) & (second <= 12)).sum()), int(((second > 12) & (first <= 12)).sum()), either


def parse_dates(texts: Cells, order: str) -> np.ndarray:
    """Unix seconds, and NaN for each text that is no date in this order."""
    iso = pc.replace_substring_regex(pc.if_else(is_date(texts), texts, None), _YEAR_FIRST, r"\1-\2-\3\4")
    iso = pc.replace_substring_regex(iso, _YEAR_LAST, r"\3-\2-\1\4" if order == "dmy" else r"\3-\1-\2\4")
    iso = pc.replace_substring_regex(iso, _DOTTED, r"\3\6-\2\5-\1\4\7")
    iso = pc.replace_substring_regex(iso, r"^(69|[7-9]\d)-(\d)", r"19\1-\2")  # the century, as POSIX has it
    iso = pc.replace_substring_regex(iso, r"^(\d\d)-(\d)", r"20\1-\2")
    spelled = iso.to_pandas()
    seconds = _seconds(spelled, "ISO8601")
    # The general parser is slow, and would swap an impossible month with the day: it gets only what is left.
    rest = np.isnan(seconds) & ~matches(iso, r"^\d{4}-(1[3-9]|[2-9]\d)-")
    seconds[rest] = _seconds(spelled[rest], "mixed")
    return seconds


def _seconds(texts: pd.Series, form: str) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        return as_floats(pa.array(pd.to_datetime(texts, format=form, utc=True, errors="coerce")))
