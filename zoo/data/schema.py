"""What a model knows about its columns. It owns the vocabularies, and imports nothing heavy."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

Kind = Literal["number", "boolean", "date", "category"]
Task = Literal["regression", "classification"]
Label = str | int | float | bool

UNSEEN = -1.0
"""The code of a category that training never saw. A blank is NaN in every kind of column."""

BLANK_TEXTS = ("", "?", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NaT", "NULL", "null", "\\N")
"""The texts that are a blank in any column, unless they are among its categories. `None` is not one of them."""


@dataclass(frozen=True)
class Column:
    """One input. In the numeric matrix a date is Unix seconds, a boolean 0 or 1, and a category its index.

    `categories` run from the most frequent to the least; `low` and `high` are the range seen in training.
    """

    name: str
    kind: Kind = "number"
    low: float = 0.0
    high: float = 0.0
    blanks: int = 0
    categories: tuple[str, ...] = ()


@dataclass(frozen=True)
class Habits:
    """How the training table was written, which settles what a later table leaves open.

    `names` are all its columns in order, and `named` is false if we had to make them up. `partial_rows` is false in
    the schemas of models whose training skipped every row that lacked one of several targets. `recording` names the
    columns that told recordings apart, and `folder` says that those were files.
    """

    names: tuple[str, ...] = ()
    named: bool = True
    weight: str | None = None
    dropped: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    blank: tuple[str, ...] = ()
    partial_rows: bool = False
    recording: tuple[str, ...] = ()
    folder: bool = False
    window: int | None = None
    stride: int | None = None
    channels_first: bool | None = None


@dataclass(frozen=True)
class Schema:
    """The inputs and targets of a model.

    `shape` is None for a table. For a signal or an image it is the shape of one row, such as `(length,)`,
    `(length, channels)` or `(height, width)`, and `columns` names its positions in C order. `channels` are a signal's
    names, if it has any. With `any_length`, `shape` has only the longest length in training.
    `left_out` gives the reason why each other column of the training table is no input.
    Of two classes, the label is `classes[positive]` from the probability `threshold` on, or else the likelier.
    """

    columns: tuple[Column, ...]
    targets: tuple[str, ...]
    task: Task
    classes: tuple[Label, ...] = ()
    shape: tuple[int, ...] | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    habits: Habits = Habits()
    positive: int = 1
    threshold: float | None = None
    channels: tuple[str, ...] = ()
    any_length: bool = False

    @property
    def num_channels(self) -> int:
        """The numbers in one sample of a signal."""
        return math.prod((self.shape or ())[1:])

    @cached_property
    def plain_names(self) -> list[str] | None:
        """The inputs' names if all are numbers with no marker for a blank, so that floats need no reading."""
        plain = not self.habits.blank and all(column.kind == "number" for column in self.columns)
        return [column.name for column in self.columns] if plain else None

    def to_json(self) -> dict[str, Any]:
        # `asdict` would deep-copy each field of what may be 20,000 columns.
        return asdict(replace(self, columns=())) | {"columns": tuple(vars(column).copy() for column in self.columns)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        def frozen(fields: dict[str, Any]) -> dict[str, Any]:
            return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}

        columns = tuple(Column(**frozen(column)) for column in stored["columns"])
        return cls(**frozen({**stored, "columns": columns, "habits": Habits(**frozen(stored.get("habits", {})))}))
