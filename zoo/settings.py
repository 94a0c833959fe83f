"""Typed settings: declared on frozen dataclasses, and checked once where they come in."""

import dataclasses
import json
import math
import operator
import tomllib
import types
import typing
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Literal, TypeVar

from zoo.errors import ZooError, suggest

T = TypeVar("T")

_LIMITS = {
    "minimum": (operator.ge, "at least"),
    "maximum": (operator.le, "at most"),
    "above": (operator.gt, "above"),
    "below": (operator.lt, "below"),
}
_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def setting(default: T, help: str, **limits: float) -> T:
    """Declare a field, with any of the limits `minimum`, `maximum`, `above` and `below`."""
    return dataclasses.field(default=default, metadata={"help": help, "limits": limits})


def parse_assignments(pairs: Sequence[str]) -> dict[str, Any]:
    """Read `KEY=VALUE` pairs. A value is JSON, a list with commas, or else a word."""
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip():
            raise ZooError(f"--set takes KEY=VALUE, not {pair!r}.")
        values[key.strip().replace("-", "_")] = _parse(text.strip())
    return values


def read_config(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ZooError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ZooError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def resolve(settings: type[T], values: Mapping[str, Any]) -> T:
    """The dataclass `settings` with `values` in place of its defaults."""
    fields = {field.name: field for field in dataclasses.fields(settings)}  # type: ignore[arg-type]
    annotations = typing.get_type_hints(settings)
    checked = {}
    for key, value in values.items():
        if key not in fields:
            raise ZooError(f"There is no setting {key!r}. {suggest(str(key), fields)}")
        try:
            checked[key] = _convert(value, annotations[key])
        except TypeError:
            raise ZooError(f"The setting {key} must be {describe(annotations[key])}, not {value!r}.") from None
        for name, limit in fields[key].metadata.get("limits", {}).items():
            holds, words = _LIMITS[name]
            numbers = checked[key] if isinstance(checked[key], tuple) else [checked[key]]
            if any(isinstance(number, Real) and not holds(number, limit) for number in numbers):
                raise ZooError(f"The setting {key} must be {words} {limit:,}, not {value!r}.")
    return settings(**checked)


def describe(annotation: Any) -> str:
    """The values that a field takes, in words."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is tuple:
        return f"a list, each {describe(arguments[0])}"
    if origin in (types.UnionType, typing.Union):
        return " or ".join(describe(each) for each in arguments if each is not types.NoneType)
    return _TYPE_NAMES[annotation]


def _parse(text: str) -> Any:
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        pass
    if "," in text:
        return [_parse(part.strip()) for part in text.strip("[]").split(",")]
    try:
        return float(text)  # JSON does not know ".5"
    except ValueError:
        return text.strip("'\"")


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if hasattr(value, "tolist"):  # NumPy values, as a parameter grid gives them
        value = value.tolist()
    if origin in (types.UnionType, typing.Union):
        if types.NoneType in arguments and value in (None, "auto"):
            return None
        for member in arguments:
            try:
                return _convert(value, member)
            except TypeError:
                continue
    elif origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        if items:
            return tuple(_convert(item, arguments[0]) for item in items)
    elif origin is Literal:
        if value in arguments:
            return value
    elif annotation in (int, float):
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if is_number and (annotation is float or isinstance(value, Integral) or float(value).is_integer()):
            return annotation(value)
    elif isinstance(value, annotation):
        return value
    raise TypeError
