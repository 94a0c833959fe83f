"""Making a part from plain values, as a Keras config holds them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

Part = TypeVar("Part")


def part_from_config(kind: type[Part], config: Mapping[str, Any]) -> Part:
    """Lists become arrays, and entries that are no field of the dataclass `kind` are ignored."""
    fields = [field for field in dataclasses.fields(kind) if field.name in config]  # type: ignore[arg-type]
    return kind(**{f.name: np.asarray(config[f.name]) if f.type is np.ndarray else config[f.name] for f in fields})
