"""The inputs of an exported model: their names and types, and how a numeric matrix is fed to them."""

import keyword
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.data.schema import BLANK_TEXTS, UNSEEN, Column, Schema

OUTPUTS = ("prediction", "lower", "upper", "label", "probabilities", "out_of_range", "gradient")
MATRIX = "features"


@dataclass(frozen=True)
class Interface:
    """`names` has the input's name for each column; it is empty when one tensor holds them all."""

    schema: Schema
    names: tuple[str, ...]

    @classmethod
    def of(cls, schema: Schema, format: str, inputs: str | None) -> "Interface":
        if inputs == "matrix" or (inputs is None and schema.shape):
            return cls(schema, ())
        wanted = [column.name for column in schema.columns]
        legal = wanted if format == "onnx" else [_identifier(name) for name in wanted]
        # A column whose own name will do keeps it, whatever the others had to become.
        taken = {name for name, own in zip(legal, wanted, strict=True) if name == own} | set(OUTPUTS)
        names = []
        for name, own in zip(legal, wanted, strict=True):
            if name != own or name in OUTPUTS:
                while name in taken:
                    name += "_input"
                taken.add(name)
            names.append(name)
        return cls(schema, tuple(names))

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.schema.shape or (len(self.schema.columns),)

    @property
    def numeric_columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.kind != "category"]

    def codes(self, column: Column) -> dict[str, float]:
        """The texts that an export knows in a column: the blanks, and each category, also in other letter cases."""
        alike = Counter(name.casefold() for name in column.categories)
        exact = {name: float(code) for code, name in enumerate(column.categories)}
        cased = {
            spelling: code
            for name, code in exact.items()
            if alike[name.casefold()] == 1
            for spelling in (name.lower(), name.upper(), name.capitalize())
        }
        return cased | dict.fromkeys((*BLANK_TEXTS, *self.schema.habits.blank), np.nan) | exact

    def feed(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The inputs that stand for the rows of a numeric matrix."""
        if not self.names:
            return {MATRIX: np.ascontiguousarray(x).reshape(len(x), *self.row_shape)}
        feed = {}
        for name, column, values in zip(self.names, self.schema.columns, x.T, strict=True):
            if column.kind == "category":
                unseen = "unseen"
                while unseen in self.codes(column):
                    unseen += "?"
                texts = np.array([*column.categories, "", unseen], object)
                feed[name] = texts[np.nan_to_num(values, nan=UNSEEN - 1).astype(int)]
            else:
                feed[name] = np.ascontiguousarray(values)
        return feed

    def manifest(self, card: dict[str, Any], gradient: bool) -> dict[str, Any]:
        """What a client needs to know, as JSON."""
        inputs: list[dict[str, Any]] = [
            {
                "name": name,
                "column": column.name,
                "type": "string" if column.kind == "category" else "double",
                "shape": ["N"],
            }
            for name, column in zip(self.names, self.schema.columns, strict=False)
        ]
        return {
            "format": 1,
            "inputs": inputs or [{"name": MATRIX, "type": "double", "shape": ["N", *self.row_shape]}],
            **({"gradient_columns": self.numeric_columns} if gradient else {}),
            "schema": self.schema.to_json(),
            "card": card,
        }


def _identifier(name: str) -> str:
    """A name that a SavedModel signature accepts, and that works as a Python keyword argument."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    return name if name[:1].isalpha() and not keyword.iskeyword(name) and name != "self" else f"column_{name}"
