"""A source as a numeric matrix with targets, ready for training or scoring."""

import hashlib
import itertools
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from zoo.data.columns.evidence import repeats_target
from zoo.data.columns.inputs import choose_inputs
from zoo.data.columns.reader import CellReader
from zoo.data.columns.targets import TaskRequest, labelled_rows, match_targets, read_targets, weighted_rows
from zoo.data.files.sources import Source, read_table
from zoo.data.limits import MAX_CATEGORIES
from zoo.data.matrix import encode_table, name_columns, padded
from zoo.data.options import DEFAULT_OPTIONS, ReadOptions, Request
from zoo.data.overlaps import Timeline
from zoo.data.recordings.channels import choose_channels, require_one_label, signal_columns
from zoo.data.recordings.cuts import Cuts
from zoo.data.recordings.layouts import as_channels, refuse_samples_as_signals
from zoo.data.recordings.sources import read_signals
from zoo.data.roles import NO_ROLES, Roles, read_roles
from zoo.data.schema import BLANK_TEXTS, UNSEEN, Habits, Schema
from zoo.data.table import Table
from zoo.errors import ZooError

__all__ = ["Dataset", "Source", "load_dataset", "load_labelled"]


@dataclass(frozen=True, eq=False)
class Dataset:
    schema: Schema
    x: np.ndarray
    """float64 [n, len(schema.columns)]."""
    y: np.ndarray
    """float64 [n, len(schema.targets)], NaN where a row lacks one of several; or int64 [n] into `schema.classes`."""
    weights: np.ndarray | None = None
    notices: tuple[str, ...] = ()
    origin: str = "arrays"
    credit: str = ""
    groupings: dict[str, np.ndarray] = field(default_factory=dict)
    """The dropped columns and identifiers, which may be groups: floats, or else codes with -1 for a blank."""
    group_name: str | None = None
    groups: np.ndarray | None = None
    """A code from 0 for each row."""
    time_name: str | None = None
    times: np.ndarray | None = None
    units: np.ndarray | None = None
    """Rows that share a code stay on one side of every split. Without them, only copies of a row do."""
    timeline: Timeline | None = None
    """For signals, which of them share samples."""

    def fingerprint(self) -> str:
        """A hash of the names and values, the same for every spelling of one table."""
        columns = [(column.name, column.categories) for column in self.schema.columns]
        labels = [columns, self.schema.targets, self.schema.classes, self.schema.shape, self.x.shape]
        digest = hashlib.sha256(json.dumps(labels).encode())
        for array in (self.x, self.y, np.empty(0) if self.weights is None else self.weights):
            for start in range(0, len(array), 4096):
                block = array[start : start + 4096] + 0.0  # no negative zero
                digest.update(np.where(np.isnan(block), np.nan, block).astype("<f8").tobytes())
        return digest.hexdigest()

    def take(self, rows: np.ndarray | Sequence[int] | slice) -> "Dataset":
        """Those rows, under the same schema."""
        by_row = {name: getattr(self, name) for name in ("x", "y", "weights", "groups", "times", "units")}
        taken: dict[str, Any] = {name: values[rows] for name, values in by_row.items() if values is not None}
        taken["timeline"] = self.timeline and self.timeline.take(rows)
        return replace(self, **taken, groupings={name: codes[rows] for name, codes in self.groupings.items()})

    def described_by(self, rows: np.ndarray, before: Schema | None = None) -> "Dataset":
        """All the rows, under a schema with only the ranges, blanks and categories of `rows`, and those of `before`."""
        x, own, columns = self.x.copy(), self.x[rows], []
        found = zip(
            np.fmin.reduce(own).tolist(), np.fmax.reduce(own).tolist(), np.isnan(own).sum(0).tolist(), strict=True
        )
        for i, (column, (low, high, blanks)) in enumerate(zip(self.schema.columns, found, strict=True)):
            if old := before and before.columns[i % len(before.columns)]:
                low, high, blanks = float(np.fmin(low, old.low)), float(np.fmax(high, old.high)), blanks + old.blanks
            if column.categories:
                seen = np.isin(np.arange(len(column.categories)), own[:, i])
                seen[: len(old.categories) if old else int(not seen.any())] = True
                known = x[:, i] >= 0
                x[known, i] = np.where(seen, np.cumsum(seen) - 1, UNSEEN)[x[known, i].astype(int)]
                column = replace(column, categories=tuple(itertools.compress(column.categories, seen)))
                low, high = 0.0, len(column.categories) - 1.0
            columns.append(
                replace(column, low=low if low == low else 0.0, high=high if low == low else 0.0, blanks=blanks)
            )
        return replace(self, schema=replace(self.schema, columns=tuple(columns)), x=x)


def load_dataset(
    source: Source,
    *,
    targets: Sequence[str] = (),
    drop: Sequence[str] = (),
    weight: str | None = None,
    task: TaskRequest,
    signal: bool = False,
    strict: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
    roles: Roles = NO_ROLES,
) -> Dataset:
    """Read a training table, and work out its schema. With `signal`, numeric inputs are one signal.

    With `strict` too, a layout of signals that could be read in two ways is refused.
    """
    spared = [str(name) for name in (*drop, *options.keep, weight, roles.group_name) if name is not None]
    expected = [str(name) for name in (*targets, *drop) if not str(name).isdecimal()]
    if roles.time_name:  # it may well count the rows
        options = replace(options, keep=(*options.keep, roles.time_name))
    reader, request = CellReader(options), Request(options, expected, whole=True)
    table = _read(source, request, reader, signal, targets=targets, spared=spared, strict=strict)
    names, row_numbers, keys = table.names, table.row_numbers, table.keys if isinstance(table, Cuts) else ()
    for name, option in ((roles.group_name, "--group"), (roles.time_name, "--time")):
        if name:
            table.locate(name, option)
    notices = reader.notices = list(table.notices)
    if not table.named and not table.typed and options.header is None:
        notices.append("Found no header; the columns are column_1, column_2... If the first row is one, use --header.")
    present = [at for at in range(len(table.names)) if not table.is_padding(at)]
    dropped = {table.locate(name, "--drop") for name in drop}
    if signal and roles.group_name and not isinstance(table, Cuts):  # a label is no sample of the signal
        dropped.add(table.locate(roles.group_name, "--group"))
    weight_at = table.locate_weights(weight)
    free = [at for at in present if at not in dropped and at != weight_at and names[at] not in keys]
    if not (target_at := table.locate_targets(targets)):
        if table.needs_target:
            choices = ", ".join((names[table.num_inputs :] or names)[:30])
            raise ZooError(f"{table.origin} names no target. Choose one with --target: {choices}.")
        if table.shape or not free:
            raise ZooError(f"{table.origin} has no target. Give inputs and targets together, as in (X, y).")
        target_at = free[-1:]
        notices.append(f"Took the last column, {table.names[free[-1]]!r}, as the target. --target names another.")
    if clash := [at for at in target_at if at not in free]:
        raise ZooError(f"The target {table.names[clash[0]]!r} is empty, or is also given to --drop or --weight.")

    forced = {table.locate(name, "--categorical") for name in options.categorical}
    if isinstance(table, Cuts):
        require_one_label(reader, table, [at for at in (*target_at, weight_at) if at is not None])
        task = "regression" if table.measured and task.endswith("fractional") else task
    literal = target_at[0] >= table.num_inputs or target_at[0] in forced
    table, weights = weighted_rows(reader, labelled_rows(reader, table, target_at, task, literal, True), weight)
    task, classes, y = read_targets(reader, table, target_at, task, literal)
    input_at = [at for at in free if at not in target_at and at < table.num_inputs]
    if isinstance(table, Cuts):
        roled = {table.locate(name, "") for name in (roles.group_name, roles.time_name) if name}
        inputs = choose_channels(reader, table, [names[at] for at in present if at not in input_at or at in roled])
    else:
        if strict and options.recording is None:
            refuse_samples_as_signals(table, reader, input_at, y)
        inputs = choose_inputs(reader, table, input_at, y, signal)
        if inputs.shape and table.named and not table.shape and (strict or options.channels_first is not None):
            inputs = as_channels(inputs, table.origin, options.channels_first)

    habits = Habits(
        names=tuple(names[at] for at in present if at < table.num_inputs),
        named=table.named,
        weight=None if weight_at is None else names[weight_at],
        dropped=tuple(names[at] for at in sorted(dropped)),
        delimiter=table.delimiter,
        decimal=options.decimal or table.decimal or _agreed(reader.decimals.values()),
        date_order=options.date_order or _agreed(reader.date_orders.values()),
        blank=options.blank,
        partial_rows=len(target_at) > 1,
        channels_first=options.channels_first,
        **(table.habits() if isinstance(table, Cuts) else {}),
    )
    left_out = dict.fromkeys(habits.dropped, "dropped") | inputs.left_out
    left_out |= {habits.weight: "row weights"} if habits.weight else {}
    schema = Schema(inputs.columns, tuple(names[at] for at in target_at), task, classes, inputs.shape, left_out, habits)
    schema = replace(schema, channels=inputs.channels)
    notices += _remarks(schema, inputs.x, y)
    structure = read_roles(reader, table, schema, roles, row_numbers)
    structure["timeline"] = table.timeline() if isinstance(table, Cuts) else None
    dataset = Dataset(schema, inputs.x, y, weights, tuple(notices), table.origin, table.credit, **structure)
    del reader, table  # training needs their memory, which Arrow would keep
    pa.default_memory_pool().release_unused()
    return dataset


def load_labelled(
    source: Source,
    schema: Schema,
    *,
    targets: Sequence[str] = (),
    weight: str | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    roles: Roles | None = None,
) -> Dataset:
    """Read rows with targets under an existing schema. A class that the schema lacks is an error.

    `roles` say that the rows are to train on, and then new categories join the schema.
    """
    expected = [*(column.name for column in schema.columns), *(targets or schema.targets)]
    verbatim = [column.name for column in schema.columns if column.categories]
    verbatim += (targets or schema.targets) if any(isinstance(label, str) for label in schema.classes) else ()
    reader, request = CellReader(options, schema.habits), Request(options, expected, True, verbatim)
    table = _read(source, request, reader, bool(schema.shape), targets=targets or schema.targets, schema=schema)
    table, row_numbers = name_columns(table, schema, labelled=True), table.row_numbers
    reader.notices += table.notices
    names = schema.targets
    target_at = table.locate_targets(targets) or [table.locate(name, "The target is missing") for name in names]
    if len(target_at) != len(names):
        raise ZooError(f"The model has {len(names)} targets ({', '.join(names)}); got {len(target_at)}.")
    if set(by_name := [table.find(name) for name in names]) == set(target_at):
        target_at.sort(key=by_name.index)
    if isinstance(table, Cuts):
        require_one_label(reader, table, target_at)
    literal = any(label in BLANK_TEXTS for label in schema.classes)
    table = labelled_rows(reader, table, target_at, schema.task, literal, schema.habits.partial_rows)
    table, weights = weighted_rows(reader, table, weight)
    y = match_targets(reader, table, target_at, schema.classes)
    x = padded(encode_table(reader, table, schema), len(schema.columns))
    if roles and schema.shape and x.shape[1] > len(schema.columns):
        shape = (x.shape[1] // schema.num_channels, *schema.shape[1:])
        schema = replace(schema, columns=signal_columns(x, schema.num_channels, schema.channels), shape=shape)
    if roles and (x == UNSEEN).any():
        schema = _with_new_categories(reader, table, schema, x)
        x = encode_table(reader, table, schema)
    structure = read_roles(reader, table, schema, roles, row_numbers) if roles else {}
    structure["timeline"] = table.timeline() if isinstance(table, Cuts) else None
    return Dataset(schema, x, y, weights, tuple(reader.notices), table.origin, table.credit, **structure)


def _read(source: Source, request: Request, reader: CellReader, signal: bool, **wanted: Any) -> Table:
    if signal:
        return next(read_signals(source, request, reader, **wanted))
    request.options.require_no_signals()
    return read_table(source, request)


def _with_new_categories(reader: CellReader, table: Table, schema: Schema, x: np.ndarray) -> Schema:
    columns = list(schema.columns)
    for i, column in enumerate(schema.columns):
        if column.categories and (unseen := x[:, i] == UNSEEN).any():
            cells = table.columns[table.locate(column.name, "")].filter(unseen)
            counts = reader.count_categories(cells, BLANK_TEXTS, column.name)
            names = (*column.categories, *sorted(counts, key=lambda text: (-counts[text], text)))
            columns[i] = replace(column, categories=names[:MAX_CATEGORIES])
    return replace(schema, columns=tuple(columns))


def _agreed(choices: Iterable[str]) -> str | None:
    return distinct.pop() if len(distinct := set(choices)) == 1 else None


def _remarks(schema: Schema, x: np.ndarray, y: np.ndarray) -> list[str]:
    remarks = [
        f"{column.name!r} repeats the target {target!r}. Unless it is known at prediction time, use --drop."
        for column, values in zip(() if schema.shape else schema.columns, x.T, strict=False)
        for target, truth in zip(schema.targets, y.reshape(len(y), -1).T, strict=True)
        if repeats_target(values, column.kind == "category", truth, bool(schema.classes))
    ]
    if schema.classes and (lone := [repr(schema.classes[at]) for at in np.flatnonzero(np.bincount(y) == 1)]):
        remarks.append(f"Classes with one row cannot be both learnt and checked: {', '.join(lone[:10])}.")
    return remarks
