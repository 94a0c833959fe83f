"""Putting a long table's samples in order: by recording, and by the columns that tell the time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.schema import BLANK_TEXTS, Column
from zoo.data.table import Table, fold
from zoo.transforms.calendars import DAY

_UNIT = r"( ?[(\[]?(in )?(s|secs?|seconds|[mnuµμ]s|millis|min|h|utc|idx|index|no|number)[)\]]?)?"
_SURELY_TIME = re.compile(rf"(time ?(stamp|step|point)?s?|date ?time|zeit){_UNIT}")
_PERHAPS_TIME = re.compile(
    rf"(t|ts|.*time.*|clock|step|sample|frame|index|tick|epoch|.*elapsed|seconds|millis|ms){_UNIT}"
)
_FEWEST_STEPS = 7


@dataclass(frozen=True)
class Sequencing:
    """`order` has the rows by recording and then by time, and `lengths` how many each recording has."""

    order: np.ndarray
    lengths: np.ndarray
    clocks: list[int]


def recording_codes(table: Table, reader: CellReader, keys: Sequence[int]) -> np.ndarray:
    """From 0, in order of first appearance."""
    codes = np.zeros(len(table), np.int64)
    for at in keys:
        texts, rows = reader.distinct(table.columns[at], BLANK_TEXTS)
        labels = pd.factorize(texts.to_pandas())[0][rows]
        table.refuse(at, labels < 0, "names no recording. Fill the column in on every row.")
        codes = pd.factorize(codes * len(texts) + labels)[0]
    return codes


def sequence(
    table: Table, reader: CellReader, codes: np.ndarray, candidates: Sequence[int], known: bool = False
) -> Sequencing:
    """The clocks are among the `candidates`, or all of them if that is `known`. With none, rows keep their order."""
    order, lengths = np.argsort(codes, kind="stable"), np.bincount(codes)
    runs = codes[order]
    within, clocks = runs[1:] == runs[:-1], {}
    for at in candidates if within.any() else ():
        if (kind := infer_kind(reader, table, at, codes=False)) not in ("date", "number"):
            continue
        times = reader.encode(table, at, Column("", kind), ", or give the column to --drop")[order]
        if at in reader.spans:  # a time of day starts again at midnight
            times = times + DAY * np.cumsum(np.diff(times, prepend=times[0]) < -0.9 * DAY)
        if known or _is_clock(times, runs, fold(table.names[at]), kind == "date"):
            clocks[at] = times
    steps = [np.nan_to_num(np.diff(times)[within]) for times in clocks.values()]
    # The first column that changes decides, as with a date beside a time.
    deciding = np.select([step != 0 for step in steps], steps) if steps else np.zeros(0)
    if (deciding >= 0).all() or any((step > 0).all() for step in steps):
        return Sequencing(order, lengths, list(clocks))
    for at, times in clocks.items():
        table.refuse(at, _marked(order, np.isnan(times)), "is no time, and the rows are not in order.")
    by_time = np.lexsort([*reversed(clocks.values()), runs])
    twice = within & np.all([np.diff(times[by_time]) == 0 for times in clocks.values()], axis=0)
    table.refuse(
        list(clocks)[-1],
        _marked(order[by_time], np.append(False, twice)),
        "is a time that its recording has twice. Give --recording each column that tells recordings apart, or "
        "--drop this one to take the rows as they come.",
    )
    return Sequencing(order[by_time], lengths, list(clocks))


def is_named_as_clock(name: str) -> bool:
    return bool(_SURELY_TIME.fullmatch(fold(name)))


def _is_clock(times: np.ndarray, runs: np.ndarray, name: str, is_date: bool) -> bool:
    within = runs[1:] == runs[:-1]
    steps = np.diff(times)[within]
    if not (np.abs(steps) > 0).any():
        return False
    if is_date or is_named_as_clock(name) or (_PERHAPS_TIME.fullmatch(name) and not (steps < 0).any()):
        return True
    longest = times[runs == np.bincount(runs).argmax()]
    return _is_even(np.diff(np.sort(longest))) and _is_even(np.diff(times[np.lexsort([times, runs])])[within])


def _is_even(steps: np.ndarray) -> bool:
    """Allowing for jitter, and for a few samples that were lost."""
    usual = np.median(steps)
    return bool(
        len(steps) >= _FEWEST_STEPS and (steps > 0).all() and np.mean(np.abs(steps - usual) < 0.3 * usual) > 0.9
    )


def _marked(order: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Flags for the rows in `order`, as flags for the rows of the table."""
    return np.isin(np.arange(len(order)), order[flags])
