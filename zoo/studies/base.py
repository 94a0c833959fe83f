"""What a study is, and the settings that studies share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

import numpy as np

from zoo.errors import ZooError
from zoo.settings import setting

Function = Callable[[np.ndarray], np.ndarray]
"""From points `(n, d)` to values `(n,)`."""

ROWS = "n, the rows fitted"


@dataclass(frozen=True)
class GridSettings:
    sizes: tuple[int, ...] = setting((100, 200, 400, 800, 1600, 3200), ROWS, minimum=8, maximum=10**7)
    seeds: int = setting(10, "the fits at each size", minimum=1, maximum=10_000)
    first_seed: int = setting(0, "where the seeds start", minimum=0, maximum=2**32)
    smoothness: float = setting(2.0, "p or β of the true function", minimum=0.5, maximum=100)
    test_rows: int = setting(4096, "the points over which an error is integrated", minimum=16, maximum=10**7)

    def __post_init__(self) -> None:
        if len(self.sizes) < 2:
            raise ZooError("A slope needs at least two sizes, such as sizes=100,400.")
        for field in fields(self):
            values = getattr(self, field.name)
            if isinstance(values, tuple) and len(set(values)) < len(values):
                raise ZooError(f"The setting {field.name} must not repeat a value, as {list(values)} does.")


@dataclass(frozen=True)
class Series:
    """One method on one problem. `fit(size, seed)` gives a number for each of the study's measures.

    `theory` has the power of the size at which a measure should fall, for those measures that have one.
    """

    name: str
    fit: Callable[[int, int], Mapping[str, float]]
    theory: Mapping[str, float]


@dataclass(frozen=True)
class Study:
    """`series` takes the settings and the user's function, if any. The first series' first measure is the headline.

    `axis` says what the sizes are, and `measures` what each column of the CSV is. `inputs` gives the true function's
    dimension, and `classifies` says that its values are probabilities.
    """

    settings: type[GridSettings]
    series: Callable[[Any, Function | None], list[Series]]
    axis: str
    measures: Mapping[str, str]
    inputs: Callable[[Any], int] = attrgetter("d")
    classifies: bool = False
