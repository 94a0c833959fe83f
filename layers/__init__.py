"""Keras layers, on `keras.ops` alone. Importing this package registers them for `keras.saving.load_model`."""

from zoo.layers.initializers import InputUniform, NearIdentity, SymmetricUniform
from zoo.layers.parallel import ParallelDense, ParallelLogistic
from zoo.layers.toeplitz import Downsampling, ToeplitzConv
from zoo.layers.truncation import Truncation

__all__ = [
    "Downsampling",
    "InputUniform",
    "NearIdentity",
    "ParallelDense",
    "ParallelLogistic",
    "SymmetricUniform",
    "ToeplitzConv",
    "Truncation",
]
