"""Choosing a training table's inputs, and describing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zoo.data.columns.evidence import counts_rows, says_nothing, seldom_repeats, text_to_leave_out
from zoo.data.columns.kinds import count_categories, infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.limits import MAX_CATEGORIES
from zoo.data.schema import BLANK_TEXTS, Column, Kind
from zoo.data.table import Table
from zoo.errors import ZooError

_REMEDY = ". If the column holds categories, use --categorical; --drop leaves it out"
_MOST_IDENTIFIERS = 3
"""More columns than this of whole numbers that never repeat are measurements."""


@dataclass(frozen=True)
class Inputs:
    columns: tuple[Column, ...]
    values: list[np.ndarray]
    shape: tuple[int, ...] | None
    left_out: dict[str, str]
    notices: list[str]


@dataclass
class _Candidate:
    name: str
    kind: Kind
    values: np.ndarray
    categories: tuple[str, ...] = ()
    num_rare: int = 0
    label: str | None = None
    """What the column is, if it seems to label the rows rather than describe them."""

    @cached_property
    def column(self) -> Column:
        blanks = int(np.count_nonzero(np.isnan(self.values)))
        if self.categories or blanks == len(self.values):
            return Column(self.name, self.kind, 0.0, max(len(self.categories) - 1.0, 0.0), blanks, self.categories)
        return Column(
            self.name, self.kind, float(np.fmin.reduce(self.values)), float(np.fmax.reduce(self.values)), blanks
        )

    @property
    def varies(self) -> bool:
        """One value against blanks is a difference too."""
        return self.column.low < self.column.high or 0 < self.column.blanks < len(self.values)


def choose_inputs(reader: CellReader, table: Table, positions: Sequence[int], y: np.ndarray, signal: bool) -> Inputs:
    """Read the columns at `positions`, and leave out identifiers, free text and constants."""
    forced = {table.locate(name, "--categorical") for name in reader.options.categorical}
    kept = forced | {table.locate(name, "--keep") for name in reader.options.keep}
    if table.shape:
        if len(positions) != table.num_inputs:
            raise ZooError(f"{table.origin} holds signals or images, from which no position can be taken out.")
        found = [_Candidate(table.names[at], "number", reader.numbers(table, at)) for at in positions]
        return Inputs(tuple(c.column for c in found), [c.values for c in found], table.shape, {}, [])

    by_position = {at: _read(reader, table, at, at in forced, at in kept) for at in positions}
    found = list(by_position.values())
    if not table.num_targets:  # whoever passes X apart from y has chosen its columns
        _mark_identifiers(table, by_position, kept | reader.spans, y, signal)
    if not any(c.varies and not c.label for c in found):
        for candidate in found:  # a count from 1 to n that stands alone is the variable under study
            candidate.label = candidate.label if candidate.kind == "category" else None
    informative = [c for c in found if c.varies and not c.label]
    is_signal = signal and all(c.kind == "number" for c in informative)
    inputs, left_out, notices = [], {}, []
    for candidate in found:
        if candidate.label:
            left_out[candidate.name] = candidate.label
            notices.append(f"Left out {candidate.name!r}: it looks like {candidate.label}. --keep makes it an input.")
        elif candidate.varies or (is_signal and candidate.kind == "number"):
            inputs.append(candidate)
        else:
            left_out[candidate.name] = "empty" if np.isnan(candidate.values).all() else "constant"
            notices.append(f"Left out {candidate.name!r}: it is {left_out[candidate.name]}.")
        if candidate.num_rare and not candidate.label:
            notices.append(
                f"{candidate.name!r} keeps its {MAX_CATEGORIES:,} most frequent categories; "
                f"the other {candidate.num_rare:,} are read as unseen."
            )
    if not informative:
        why = " ".join(notices[:5]) or "It needs a column besides the target; if it has several, see --delimiter."
        raise ZooError(f"{table.origin} has no input to learn from. {why}")
    shape = (len(inputs),) if is_signal else None
    return Inputs(tuple(c.column for c in inputs), [c.values for c in inputs], shape, left_out, notices)


def _mark_identifiers(table: Table, found: dict[int, _Candidate], kept: set[int], y: np.ndarray, signal: bool) -> None:
    """Label the whole numbers that count the rows, or never repeat and say nothing. In a signal, only the first may."""
    numbers = {at: c.values for at, c in found.items() if c.kind != "category"}
    suspects = [at for at in numbers if found[at].kind == "number" and at not in kept and seldom_repeats(numbers[at])]
    is_class = y.ndim == 1
    for at in suspects:
        if signal and at != min(numbers):
            break
        others = [values for position, values in numbers.items() if position != at]
        is_index = at == 0 and table.named and not table.header[0].strip()  # as pandas and R write theirs
        idle = len(suspects) <= _MOST_IDENTIFIERS and says_nothing(numbers[at], y, is_class, others)
        if is_index or idle or counts_rows(numbers[at], y, is_class):
            found[at].label = "an identifier"


def _read(reader: CellReader, table: Table, position: int, forced: bool, kept: bool) -> _Candidate:
    name = table.names[position]
    table.find(name)  # a doubled name could not be matched at prediction
    kind = "category" if forced else infer_kind(reader, table, position)
    if position in table.categorical and kind != "date":
        kind, kept = "category", True
    if kind == "category":
        # Where the source has a blank of its own, as a DataFrame has, a text such as NA beside it is meant as text.
        literal = forced or (table.typed and table.columns[position].null_count > 0)
        counts = count_categories(reader, table, position, [""] if literal else BLANK_TEXTS)
        if not counts:
            return _Candidate(name, "number", np.full(len(table), np.nan))
        if not kept and (label := text_to_leave_out(counts)):
            return _Candidate(name, kind, np.zeros(1), label=label)
        categories = tuple(sorted(counts, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES])
        values = reader.categories(table, position, categories)
        return _Candidate(name, kind, values, categories, len(counts) - len(categories))
    if kind == "boolean":
        return _Candidate(name, kind, reader.booleans(table, position))
    if kind == "date":
        return _Candidate(name, kind, reader.dates(table, position, _REMEDY))
    return _Candidate(name, kind, reader.numbers(table, position, _REMEDY))
