"""What training ends in: everything from raw columns to an answer, as data. Predictions and exports are views of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.networks.arrays import Array, Ops
from zoo.networks.blocks import BlockSum
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import IntervalRule, ProbabilityLink, TargetScale
from zoo.transforms.novelty import OUT_OF_RANGE, InputRange

View = Callable[[str, Any], Callable[[Any], Any]]
"""Turns a part, given with its name, into a function of arrays."""


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The parts have the names of their layers in `Model.keras`.

    A classifier has `probabilities`. A regression has `units`, and an `interval` if rows were kept out to calibrate
    one. `spread` takes the features and the network's outputs, and gives the logarithm of an interval's relative width.
    """

    schema: Schema
    scaling: FeatureMap
    range: InputRange
    network: BlockSum
    units: TargetScale | None = None
    interval: IntervalRule | None = None
    spread: BlockSum | None = None
    probabilities: ProbabilityLink | None = None

    def outputs(self, columns: Array, ops: Ops, view: View | None = None) -> dict[str, Array]:
        """The named outputs for raw `columns (rows, C)`."""

        def part(name: str) -> Callable[[Any], Any]:
            return view(name, getattr(self, name)) if view else partial(getattr(self, name), ops=ops)

        features, excess = part("scaling")(columns), part("range")(columns)
        scores = part("network")(features)
        precise = ops.cast(scores, ops.dtype(columns))
        if self.probabilities:
            outputs = {"probabilities": part("probabilities")(precise)}
        else:
            outputs = {"prediction": part("units")(precise)}
        if self.interval:
            spread = [part("spread")(ops.concatenate([features, scores], axis=1))] if self.spread else []
            outputs["lower"], outputs["upper"] = part("interval")([outputs["prediction"], excess, *spread])
        return {**outputs, "out_of_range": ops.greater(excess, OUT_OF_RANGE)}

    def gradient(self, columns: Array, ops: Ops) -> Array:
        """The derivative of each prediction by each numeric column, `(rows, targets, numeric columns)`."""
        assert self.units
        features = self.scaling(columns, ops)
        nothing = self.network(features, ops) * 0
        gradients = []
        for unit, scale in zip(np.eye(len(self.units.scale)), self.units.scale, strict=True):
            slopes = self.network.pull_back(features, nothing + ops.constant(unit, features), ops)
            gradients.append(self.scaling.pull_back(columns, slopes, ops) * ops.constant(scale, columns))
        return ops.stack(gradients, axis=1)
