"""At least one case for every layer that `zoo.layers` exports. A new layer adds a line here."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

from zoo import layers


@dataclass(frozen=True)
class Case:
    """`make(dtype=...)` creates the layer. `shapes` has each input's shape, less the batch."""

    make: Callable[..., keras.layers.Layer]
    shapes: list[tuple[int, ...]]

    def inputs(self, dtype, rows=5):
        arrays = [np.random.default_rng(0).normal(size=(rows, *shape)).astype(dtype) for shape in self.shapes]
        return arrays if len(arrays) > 1 else arrays[0]

    def model(self, dtype="float32"):
        """The layer alone in a model, with random weights: some layers start at zero, and then nothing could fail."""
        inputs = [keras.Input(shape, dtype=dtype) for shape in self.shapes]
        inputs = inputs if len(inputs) > 1 else inputs[0]
        model = keras.Model(inputs, self.make(dtype=dtype)(inputs))
        random = np.random.default_rng(1)
        model.set_weights([random.normal(size=weight.shape) for weight in model.weights])
        return model


def case(layer, shapes, *arguments, **named):
    return Case(lambda **more: layer(*arguments, **named, **more), shapes)


def _scaling(dtype):
    marks = {"coded": [1, 1], "codes": [0, 1], "flagged": [2], "frequency": [0.5, 0.4, 0.1]}
    return layers.ColumnScaling([0, 2], [0.1, -1], [2, 3], [0, 1], [0.5, 2], **marks, feature_dtype=dtype, dtype=dtype)


CASES = {
    "ParallelDense": case(layers.ParallelDense, [(4,)], 3, 2, activation="tanh"),
    "ParallelDense, own inputs": case(layers.ParallelDense, [(3, 4)], 3, 2),
    "ParallelLogistic": case(layers.ParallelLogistic, [(4,)], num_subnetworks=3, depth=3, width=2),
    "ParallelLogistic, every option": case(
        layers.ParallelLogistic, [(4,)], 3, 3, [5, 2], 2, 3, True, layers.InputUniform(20, 4, scale=0.2, seed=1)
    ),
    "Contributions": case(layers.Contributions, [(4,)], 3, 2, 2, units=2, heads=2, use_bias=True),
    "ParallelEmbedded": case(layers.ParallelEmbedded, [(4,)], 3, [5, 3], 2, 2, 3, 2, use_bias=True),
    "SmoothRules": case(layers.SmoothRules, [(4,)], [0, 2, 2], [[1], [0, 2], [0, 1]], 2, use_bias=True),
    "EmbeddedContributions": case(layers.EmbeddedContributions, [(3,)], 2, [], periodic=1),
    "RankScaling": case(
        layers.RankScaling,
        [(3,)],
        [2, 0],
        [[0, 1], [1, 2]],
        [[1, 2], [3, 1]],
        [1, 2],
        [0.1, 0],
        [0, 1],
        [[1], [2]],
        [1],
    ),
    "ToeplitzConv": case(layers.ToeplitzConv, [(9,)], filter_length=3),
    "ToeplitzConv, several filters": case(layers.ToeplitzConv, [(9, 2)], filter_length=3, filters=3),
    "Downsampling, channels": case(layers.Downsampling, [(7, 2)], factor=3),
    "Downsampling": case(layers.Downsampling, [(11,)], factor=3),
    "FilterBank": case(layers.FilterBank, [(7, 2)], [(0, 1), (1, 2)], 4, keep_samples=True, normalize=True),
    "SignalProfile": case(layers.SignalProfile, [(5,)], 2),
    "Truncation": case(layers.Truncation, [(6,)], bound=0.7),
    "InputSubsets": case(layers.InputSubsets, [(4,)], [(0, 1), (3, 1), (2, 3)]),
    "ColumnScaling": Case(_scaling, [(3,)]),
    "RangeExcess": case(layers.RangeExcess, [(3,)], [-0.1, -1, 0], [0.1, 1, 2], [False, False, True]),
    "RangeExcess, with a hole": case(
        layers.RangeExcess, [(2,)], [-2, -2], [2, 2], holed=[1], hole_low=[-1], hole_high=[1], hole_unit=[0.5]
    ),
    "CombinationExcess": case(
        layers.CombinationExcess,
        [(3,)],
        [2, 0],
        [[1, 2, 1], [-1, 0.5, 0]],
        [[1, 0], [1, 0], [0, 2], [1, 0], [-1, 0], [0, 1]],
        [0.5, 1],
        [1, 2],
    ),
    "MemberDisagreement": case(layers.MemberDisagreement, [(3, 2)], [0.5, 0.3, 0.2], [[0, 1]] * 3, [2, 0.5]),
    "RowShift": case(layers.RowShift, [(3,)], group=0, time=2, end=-0.3, timescale=0.7),
    "ClassShrinkage": case(layers.ClassShrinkage, [(3,), (2,)], [0.5, 0.3, 0.2], [0.4, 0.1]),
    "ClassLabel": case(layers.ClassLabel, [(2,)], 1, 0.2),
    "TargetUnits": case(layers.TargetUnits, [(2,)], [10.1, -3], [0.3, 7]),
    "Interval": case(layers.Interval, [(2,), (), (2,)], [0.3, 2]),
    "ClassProbabilities": case(layers.ClassProbabilities, [(1,)], "logistic", 1.3),
    "ClassProbabilities, softmax": case(layers.ClassProbabilities, [(3,)], "softmax", 0.7),
}
PUBLIC = (
    "ParallelDense",
    "ParallelLogistic",
    "ToeplitzConv",
    "ToeplitzConv, several filters",
    "Downsampling",
    "Truncation",
)
