"""The parts of `zoo.transforms` as layers. Their numbers come from the data and not from gradient descent."""

import dataclasses
from typing import Any, ClassVar

import keras
import numpy as np

from zoo.layers.namespace import KERAS
from zoo.networks.ranks import Ranks
from zoo.transforms.features import FeatureMap
from zoo.transforms.heads import DecisionRule, IntervalRule, ProbabilityLink, Shrinkage, TargetScale
from zoo.transforms.novelty import Disagreement, InputRange, Neighbourhoods, Shifts
from zoo.transforms.parts import part_from_config

Shape = tuple[Any, ...]


class FittedLayer(keras.layers.Layer):
    """Takes the arguments of its `part_type`, and keeps them in its config, so a saved model restores them exactly.

    It works in float64 unless told otherwise, because float32 cannot tell 1,700,000,001 from 1,700,000,002.
    On JAX and PyTorch, Keras rounds float64 to float32 by default, so creating such a layer turns that rounding off.
    """

    part_type: ClassVar[Any]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        names = [field.name for field in dataclasses.fields(self.part_type)]
        own = dict(zip(names, args, strict=False)) | {name: kwargs.pop(name) for name in names if name in kwargs}
        super().__init__(**{"dtype": "float64", **kwargs})
        if self.compute_dtype == "float64" and keras.config.x64_mode() == "off":
            keras.config.set_x64_mode("explicit_x64")
        # NumPy arrays and not tensors: an export would turn a tensor kept on a layer into one more input.
        self.part = part_from_config(self.part_type, own)

    def call(self, inputs: Any) -> Any:
        return self.part(inputs, KERAS)

    def get_config(self) -> dict[str, Any]:
        own = {
            field.name: np.asarray(getattr(self.part, field.name)).tolist() for field in dataclasses.fields(self.part)
        }
        return {**super().get_config(), **own}


@keras.saving.register_keras_serializable("zoo")
class ColumnScaling(FittedLayer):
    """`zoo.transforms.features.FeatureMap` as a layer: raw columns to features."""

    part_type = FeatureMap

    def compute_output_spec(self, inputs: Any) -> Any:
        width = inputs.shape[1] if self.part.any_length else self.part.num_features
        return keras.KerasTensor((inputs.shape[0], width), self.part.feature_dtype)


@keras.saving.register_keras_serializable("zoo")
class RankScaling(FittedLayer):
    """`zoo.networks.ranks.Ranks` as a layer: features with each number replaced by its smoothed rank."""

    part_type = Ranks

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.part.outputs)


@keras.saving.register_keras_serializable("zoo")
class RangeExcess(FittedLayer):
    """`zoo.transforms.novelty.InputRange` as a layer: how far each row lies outside the training range."""

    part_type = InputRange

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:1]


@keras.saving.register_keras_serializable("zoo")
class CombinationExcess(FittedLayer):
    """`zoo.transforms.novelty.Neighbourhoods` as a layer: how unusual each row's combination of features is."""

    part_type = Neighbourhoods

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape[:1]


@keras.saving.register_keras_serializable("zoo")
class MemberDisagreement(FittedLayer):
    """`zoo.transforms.novelty.Disagreement` as a layer: how far apart the answers of an ensemble's members lie."""

    part_type = Disagreement

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], input_shape[2])


@keras.saving.register_keras_serializable("zoo")
class RowShift(FittedLayer):
    """`zoo.transforms.novelty.Shifts` as a layer: whether each row is of a new group, and how much later it is."""

    part_type = Shifts

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], 2)


@keras.saving.register_keras_serializable("zoo")
class TargetUnits(FittedLayer):
    """`zoo.transforms.heads.TargetScale` as a layer: a network's outputs in the targets' units."""

    part_type = TargetScale

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


@keras.saving.register_keras_serializable("zoo")
class Interval(FittedLayer):
    """`zoo.transforms.heads.IntervalRule` as a layer: the two ends of a prediction interval."""

    part_type = IntervalRule

    def compute_output_shape(self, input_shape: list[Shape]) -> tuple[Shape, Shape]:
        return input_shape[0], input_shape[0]


@keras.saving.register_keras_serializable("zoo")
class ClassProbabilities(FittedLayer):
    """`zoo.transforms.heads.ProbabilityLink` as a layer: scores to probabilities."""

    part_type = ProbabilityLink

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], max(input_shape[1], 2))


@keras.saving.register_keras_serializable("zoo")
class ClassShrinkage(FittedLayer):
    """`zoo.transforms.heads.Shrinkage` as a layer: less certain probabilities for later rows and new groups."""

    part_type = Shrinkage

    def compute_output_shape(self, input_shape: list[Shape]) -> Shape:
        return input_shape[0]


@keras.saving.register_keras_serializable("zoo")
class ClassLabel(FittedLayer):
    """`zoo.transforms.heads.DecisionRule` as a layer: probabilities to the index of a class."""

    part_type = DecisionRule

    def compute_output_spec(self, inputs: Any) -> Any:
        return keras.KerasTensor(inputs.shape[:1], "int64")
