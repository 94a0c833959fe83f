"""What training ends in: everything from raw columns to an answer, as data. Predictions and exports are views of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from zoo.data.schema import Schema
from zoo.networks.arrays import Array, Ops
from zoo.networks.blocks import BlockSum, Ensemble
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import IntervalRule, ProbabilityLink, Shrinkage, TargetScale
from zoo.transforms.novelty import OUT_OF_RANGE, Disagreement, InputRange, Neighbourhoods, Shifts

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
    combinations: Neighbourhoods | None = None
    shifts: Shifts | None = None
    disagreement: Disagreement | None = None
    shrinkage: Shrinkage | None = None

    def outputs(self, columns: Array, ops: Ops, view: View | None = None) -> dict[str, Array]:
        """The named outputs for raw `columns (rows, C)`."""

        def part(name: str, own: Any = None) -> Callable[[Any], Any]:
            own = own or getattr(self, name)
            return view(name, own) if view else partial(own, ops=ops)

        features, excess = part("scaling")(columns), part("range")(columns)
        if self.combinations:
            excess = ops.maximum(excess, part("combinations")(ops.cast(features, ops.dtype(columns))))
        if self.disagreement:
            scores, contributions = part("network", Ensemble(self.network))(features)
            disagreement = [part("disagreement")(ops.cast(contributions, ops.dtype(columns)))]
        else:
            scores, disagreement = part("network")(features), []
        precise = ops.cast(scores, ops.dtype(columns))
        shift = [part("shifts")(columns)] if self.shifts else []
        if self.probabilities:
            chances = part("probabilities")(precise)
            outputs = {"probabilities": part("shrinkage")([chances, *shift]) if self.shrinkage else chances}
        else:
            outputs = {"prediction": part("units")(precise)}
        if self.interval:
            spread = [part("spread")(self.spread_inputs(features, scores, ops))] if self.spread else []
            inputs = [outputs["prediction"], excess, *spread, *shift, *disagreement]
            outputs["lower"], outputs["upper"] = part("interval")(inputs)
        excess = excess + shift[0][:, 0] if shift else excess  # an unseen group has its own calibration, and the flag
        return {**outputs, "out_of_range": ops.greater(excess, OUT_OF_RANGE)}

    def spread_inputs(self, features: Array, scores: Array, ops: Ops) -> Array:
        """A signal of any length has no fixed set of features."""
        return scores if self.schema.any_length else ops.concatenate([features, scores], axis=1)

    def gradient(self, columns: Array, ops: Ops) -> Array:
        """The derivative of each prediction by each numeric column, `(rows, targets, numeric columns)`."""
        assert self.units
        features = self.scaling(columns, ops)
        scores, gradients = self.network(features, ops), []
        for unit in np.eye(len(self.units.scale)):
            slopes = self.network.pull_back(features, scores * 0 + ops.constant(unit, features), ops)
            gradients.append(self.scaling.pull_back(columns, slopes, ops))
        return ops.stack(gradients, axis=1) * ops.expand_dims(self.units.slopes(ops.cast(scores, "float64"), ops), 2)
