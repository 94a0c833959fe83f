"""Dates as people write them, as Unix seconds. A time without a zone is taken as UTC."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from zoo.data.table import Cells, flags

_TIME = r"(?:,?[T ]+\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR_FIRST = rf"^(\d{{4}})[-/.](\d\d?)[-/.](\d\d?)({_TIME})$"
_YEAR_LAST = rf"^(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})$"
# Dots mean day first. A short year needs padded parts, or the version 1.2.10 would be a date.
_DOTTED = rf"^(?:(\d\d?)\. ?(\d\d?)\. ?(\d{{4}})|(\d\d)\.(\d\d)\.(\d\d))({_TIME})$"
_WORDED = rf"^(?:[A-Z][a-z]+,? )?(?:{_DAY}[- /]?{_MONTH}|{_MONTH} {_DAY}),?[- /]?(?:\d{{4}}|\d\d){_TIME}$"
_WHOLE_MONTH = rf"^(?:(?:19|20)\d\d-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}})$"


def is_date(texts: Cells) -> np.ndarray:
    """Which trimmed texts have the form of a date."""
    return flags(pc.match_substring_regex(texts, "|".join([_YEAR_FIRST, _YEAR_LAST, _DOTTED, _WORDED, _WHOLE_MONTH])))


def order_evidence(texts: Cells) -> tuple[int, int, np.ndarray]:
    """How many cells need the day first, how many the month first, and which, like 01/02/2024, could have either."""
    parts = pc.extract_regex(texts, _YEAR_LAST)
    first, second = (
        pc.struct_field(parts, name).cast(pa.float64()).to_numpy(zero_copy_only=False) for name in ("first", "second")
    )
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
    rest = np.isnan(seconds) & ~flags(pc.match_substring_regex(iso, r"^\d{4}-(1[3-9]|[2-9]\d)-"))
    seconds[rest] = _seconds(spelled[rest], "mixed")
    return seconds


def unix_seconds(moments: np.ndarray) -> np.ndarray:
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _seconds(texts: pd.Series, form: str) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
    return unix_seconds(moments.dt.tz_localize(None).to_numpy())
