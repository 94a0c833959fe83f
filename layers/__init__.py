"""Keras layers, on `keras.ops` alone. Importing this package registers them for `keras.saving.load_model`."""

from zoo.layers.answers import ClassProbabilities, Interval, TargetUnits
from zoo.layers.columns import ColumnScaling, RangeExcess
from zoo.layers.filter_bank import FilterBank
from zoo.layers.initializers import InputUniform, NearIdentity, SymmetricUniform
from zoo.layers.parallel import InputSubsets, ParallelDense, ParallelLogistic
from zoo.layers.raw_model import RawColumnsModel
from zoo.layers.toeplitz import Downsampling, ToeplitzConv
from zoo.layers.truncation import Truncation

__all__ = [
    "ClassProbabilities",
    "ColumnScaling",
    "Downsampling",
    "FilterBank",
    "InputSubsets",
    "InputUniform",
    "Interval",
    "NearIdentity",
    "ParallelDense",
    "ParallelLogistic",
    "RangeExcess",
    "RawColumnsModel",
    "SymmetricUniform",
    "TargetUnits",
    "ToeplitzConv",
    "Truncation",
]
