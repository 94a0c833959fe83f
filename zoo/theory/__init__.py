"""What each paper prescribes and promises for n rows, d inputs and a given smoothness. Standard library only."""

from zoo.theory.parallel_theory import ParallelTheory, parallel
from zoo.theory.quantities import Magnitude
from zoo.theory.toeplitz_theory import ToeplitzTheory, toeplitz

__all__ = ["Magnitude", "ParallelTheory", "ToeplitzTheory", "parallel", "toeplitz"]
