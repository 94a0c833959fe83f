"""The inputs and outputs of an exported model: their names and types, and how a numeric matrix is fed to it."""

import keyword
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from zoo.data.columns.spellings import usual_cases
from zoo.data.matrix import padded
from zoo.data.schema import BLANK_TEXTS, UNSEEN, Column, Schema
from zoo.errors import ZooError, suggest
from zoo.model.card import Card, for_sharing

FORMAT = 2
OUTPUTS = ("prediction", "lower", "upper", "label", "probabilities", "out_of_range", "gradient")
MATRIX = "features"


@dataclass(frozen=True)
class Interface:
    """`names` has the input's name for each column; it is empty when one tensor holds them all.

    `only` names the outputs, where they are not all of the model's. A `portable` export has float32 and no strings.
    """

    schema: Schema
    names: tuple[str, ...]
    format: str = "onnx"
    gradient: bool = False
    only: tuple[str, ...] = ()
    portable: bool = False

    @classmethod
    def of(
        cls,
        schema: Schema,
        format: str,
        inputs: str | None,
        gradient: bool = False,
        only: tuple[str, ...] = (),
        portable: bool = False,
    ) -> "Interface":
        gradient = gradient or "gradient" in only
        only = tuple(dict.fromkeys(only + ("gradient",) * gradient)) if only else ()
        if inputs not in (None, "columns", "matrix"):
            raise ZooError(f"inputs must be columns or matrix, not {inputs!r}.")
        if portable and (format != "onnx" or inputs == "columns"):
            raise ZooError("A portable export is an ONNX file that takes one matrix.")
        if format == "keras" and (gradient or inputs == "columns"):
            raise ZooError("A .keras file takes one matrix and has no gradient output. Use onnx or savedmodel.")
        if gradient and (schema.task != "regression" or all(each.kind == "category" for each in schema.columns)):
            raise ZooError("Only a regression model with a numeric column has a gradient to export.")
        if portable or format == "keras" or inputs == "matrix" or (inputs is None and schema.shape):
            return cls(schema, (), format, gradient, only, portable)
        wanted = [column.name for column in schema.columns]
        legal = wanted if format == "onnx" else [_identifier(name, i) for i, name in enumerate(wanted, 1)]
        key = str if format == "onnx" else str.lower  # TensorFlow compares a signature's names without case
        # A column whose own name will do keeps it, whatever the others had to become.
        owners = {key(own): own for name, own in zip(legal[::-1], wanted[::-1], strict=True) if name == own}
        taken, names = {*owners, *OUTPUTS}, []
        for name, own in zip(legal, wanted, strict=True):
            if owners.get(key(name)) != own or name in OUTPUTS:
                while key(name) in taken:
                    name += "_input"
                taken.add(key(name))
            names.append(name)
        return cls(schema, tuple(names), format, gradient, only)

    @classmethod
    def from_manifest(cls, manifest: dict[str, Any]) -> "Interface":
        names = tuple(each["name"] for each in manifest["inputs"] if "column" in each)
        options = ("gradient_columns" in manifest, tuple(manifest.get("outputs", ())), manifest.get("portable", False))
        return cls(Schema.from_json(manifest["schema"]), names, "onnx", *options)

    def chosen(self, outputs: dict[str, Any]) -> dict[str, Any]:
        """Those of all the model's outputs that the export has."""
        if missing := [name for name in self.only if name not in outputs]:
            raise ZooError(f"This export has no output {missing[0]!r}. {suggest(missing[0], outputs)}")
        return {name: outputs[name] for name in OUTPUTS if name in (self.only or outputs)}

    @property
    def dtype(self) -> type:
        return np.float32 if self.portable else np.float64

    @property
    def label_is_index(self) -> bool:
        return self.portable or self.format == "keras"

    @property
    def row_shape(self) -> tuple[int, ...]:
        return (self.format != "keras" and self.schema.shape) or (len(self.schema.columns),)

    @property
    def any_length(self) -> bool:
        """Whether the second axis is open. A gradient, or an input for each position, fixes it."""
        return self.schema.any_length and not self.names and not self.gradient

    @property
    def open_shape(self) -> tuple[int | None, ...]:
        return (None, *self.row_shape[1:]) if self.any_length else self.row_shape

    @property
    def numeric_columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if column.kind != "category"]

    @property
    def text_columns(self) -> list[str]:
        """The columns whose texts the export gives away: each category's name, and each class's."""
        labelled = any(isinstance(label, str) for label in self.schema.classes)
        return [column.name for column in self.schema.columns if column.categories] + [*self.schema.targets] * labelled

    def codes(self, column: Column) -> dict[str, float]:
        """The texts that an export knows in a column: the blanks, and each category, also in other letter cases."""
        alike = Counter(name.casefold() for name in column.categories)
        exact = {name: float(code) for code, name in enumerate(column.categories)}
        cased = {
            spelling: code
            for name, code in exact.items()
            if alike[name.casefold()] == 1
            for spelling in usual_cases(name)
        }
        return cased | dict.fromkeys((*BLANK_TEXTS, *self.schema.habits.blank), np.nan) | exact

    def feed(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """The inputs that stand for the rows of a numeric matrix."""
        if not self.any_length and self.schema.any_length:
            if x.shape[1] > len(self.schema.columns):
                longest, given = (each // self.schema.num_channels for each in (len(self.schema.columns), x.shape[1]))
                raise ZooError(f"This export takes up to {longest:,} samples, not {given:,}. Make one without options.")
            x = padded(x, len(self.schema.columns))
        if not self.names:
            axes = self.row_shape[1:]
            return {MATRIX: np.ascontiguousarray(x, self.dtype).reshape(len(x), x.shape[1] // math.prod(axes), *axes)}
        feed = {}
        for name, column, values in zip(self.names, self.schema.columns, x.T, strict=True):
            if column.kind == "category":
                unseen = "unseen"
                while unseen in map(str.casefold, (*column.categories, *self.schema.habits.blank)):
                    unseen += "?"
                texts = np.array([*column.categories, "", unseen], object)
                feed[name] = texts[np.nan_to_num(values, nan=UNSEEN - 1).astype(int)]
            else:
                feed[name] = np.ascontiguousarray(values)
        return feed

    def manifest(self, card: Card) -> dict[str, Any]:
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
        matrix = {"name": MATRIX, "type": "float" if self.portable else "double", "shape": ["N", *self.row_shape]}
        return {
            "format": FORMAT if self.portable or self.only else 1,  # the oldest that describes it
            "inputs": inputs or [matrix],
            **({"portable": True} if self.portable else {}),
            **({"outputs": list(self.only)} if self.only else {}),
            **({"any_length": True} if self.any_length else {}),
            **({"gradient_columns": self.numeric_columns} if self.gradient else {}),
            "text_values": self.text_columns,
            "schema": self.schema.to_json(),
            "card": for_sharing(card),
        }


def _identifier(name: str, position: int) -> str:
    """A name that a SavedModel signature accepts, and that works as a Python keyword argument."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or str(position)
    return name if name[:1].isalpha() and not keyword.iskeyword(name) and name != "self" else f"column_{name}"
