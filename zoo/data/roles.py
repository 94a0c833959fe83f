"""Columns that say how rows belong together: the group that each row is of, and its time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from zoo.data.cells import Cells
from zoo.data.columns.evidence import IDENTIFIER
from zoo.data.columns.kinds import infer_kind
from zoo.data.columns.reader import CellReader
from zoo.data.schema import BLANK_TEXTS, Column, Schema
from zoo.data.table import Table, fold
from zoo.errors import ZooError

_MOST_DISTINCT = 0.95


@dataclass(frozen=True)
class Roles:
    """`group` is a column's name or a label for each row, and `time` a column's name. False means not to look."""

    group: Any = None
    time: str | int | bool | None = None

    def __post_init__(self) -> None:
        if self.group is True or self.time is True or not isinstance(self.time, str | int | None):
            raise ZooError("group takes a column's name or a label for each row, and time a column's name; or False.")

    @property
    def group_name(self) -> str | None:
        return str(self.group) if isinstance(self.group, str | int) and self.group is not False else None

    @property
    def time_name(self) -> str | None:
        return None if self.time is None or self.time is False else str(self.time)


NO_ROLES = Roles()


def read_roles(
    reader: CellReader, table: Table, schema: Schema, roles: Roles, row_numbers: np.ndarray
) -> dict[str, Any]:
    """Fields of a `Dataset`. `row_numbers` are those of the table before any rows were skipped."""
    found: dict[str, Any] = {"groupings": {}}
    if roles.group_name:
        at = table.locate(roles.group_name, "--group")
        found |= {"group_name": table.names[at], "groups": _named_groups(_labels(reader, table.columns[at]))}
    elif roles.group is None:
        for at, name in enumerate(table.names):
            spare = schema.left_out.get(name) in ("dropped", IDENTIFIER)
            if spare and len(reader.distinct(table.columns[at], BLANK_TEXTS)[0]) < _MOST_DISTINCT * len(table):
                found["groupings"][name] = _labels(reader, table.columns[at])
    elif roles.group is not False:
        if np.shape(roles.group) != row_numbers.shape:
            raise ZooError(f"There are {len(row_numbers):,} rows, but the groups have shape {np.shape(roles.group)}.")
        codes = pd.factorize(np.asarray(roles.group))[0][np.isin(row_numbers, table.row_numbers)]
        found |= {"group_name": "group", "groups": _named_groups(codes)}
    if roles.time_name:
        at = table.locate(roles.time_name, "--time")
        if (kind := infer_kind(reader, table, at)) not in ("date", "number"):
            raise ZooError(f"--time needs a column of dates or numbers, and {table.names[at]!r} holds neither.")
        found |= {"time_name": table.names[at], "times": reader.encode(table, at, Column("", kind))}
    return found


def label_codes(labels: np.ndarray) -> np.ndarray:
    """Codes from 0 for floats or for codes. A blank, which is NaN or -1, is a group of its own each time."""
    blank = _blank(labels)
    codes = np.zeros(len(labels), np.int64)
    distinct, codes[~blank] = np.unique(labels[~blank], return_inverse=True)
    codes[blank] = len(distinct) + np.arange(np.count_nonzero(blank))
    return codes


def _named_groups(labels: np.ndarray) -> np.ndarray:
    if _blank(labels).all():
        raise ZooError("--group: every label is blank, so the rows have no groups. Name another column.")
    return label_codes(labels)


def _blank(labels: np.ndarray) -> np.ndarray:
    return np.isnan(labels) if labels.dtype.kind == "f" else labels < 0


def _labels(reader: CellReader, cells: Cells) -> np.ndarray:
    """Floats if the cells are all short numbers, and else codes. Spellings of a label share one, or it would leak."""
    texts, rows = reader.distinct(cells, BLANK_TEXTS)
    names = pd.Series(texts.to_pandas())
    numbers = pd.to_numeric(names, errors="coerce").to_numpy(float, na_value=np.nan)
    if (np.isnan(numbers) == names.isna()).all() and not (np.abs(numbers) > 1e15).any():
        return numbers[rows]
    return pd.factorize(names.map(fold, na_action="ignore"))[0][rows]
