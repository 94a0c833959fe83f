"""Keras layers, on `keras.ops` alone. Importing this package registers them for `keras.saving.load_model`."""

from zoo.layers.embedded import EmbeddedContributions, ParallelEmbedded
from zoo.layers.filter_bank import FilterBank
from zoo.layers.fitted import (
    ClassLabel,
    ClassProbabilities,
    ClassShrinkage,
    ColumnScaling,
    CombinationExcess,
    Interval,
    MemberDisagreement,
    RangeExcess,
    RankScaling,
    RowShift,
    TargetUnits,
)
from zoo.layers.initializers import InputUniform, NearIdentity, SymmetricUniform
from zoo.layers.parallel import Contributions, InputSubsets, ParallelDense, ParallelLogistic
from zoo.layers.profile import SignalProfile
from zoo.layers.raw_model import RawColumnsModel
from zoo.layers.rules import SmoothRules
from zoo.layers.toeplitz import Downsampling, ToeplitzConv
from zoo.layers.truncation import Truncation

__all__ = [
    "ClassLabel",
    "ClassProbabilities",
    "ClassShrinkage",
    "ColumnScaling",
    "CombinationExcess",
    "Contributions",
    "Downsampling",
    "EmbeddedContributions",
    "FilterBank",
    "InputSubsets",
    "InputUniform",
    "Interval",
    "MemberDisagreement",
    "NearIdentity",
    "ParallelDense",
    "ParallelEmbedded",
    "ParallelLogistic",
    "RangeExcess",
    "RankScaling",
    "RawColumnsModel",
    "RowShift",
    "SignalProfile",
    "SmoothRules",
    "SymmetricUniform",
    "TargetUnits",
    "ToeplitzConv",
    "Truncation",
]
