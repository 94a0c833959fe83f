"""Kohler's Theorem 1 and Remark 1: does the L₂ error fall as n^(-2p/(2p + d))?"""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from zoo.settings import setting
from zoo.studies import fitting, functions, regression
from zoo.studies.base import ROWS, Function, GridSettings, Series, Study
from zoo.system.memory import require_memory
from zoo.theory.kohler import rate_exponent

_KERNEL_ROWS = 400


@dataclass(frozen=True)
class ParallelRateSettings(GridSettings):
    seeds: int = setting(20, "the fits at each size", minimum=1, maximum=10_000)
    d: int = setting(1, "the inputs", minimum=1, maximum=1000)
    noise: float = setting(0.3, "the deviation of the Gaussian noise", minimum=0)
    num_subnetworks: int = setting(16, "K of parallel-gd", minimum=1)
    steps: int = setting(2048, "the most steps that parallel-gd tries", minimum=1)
    outer_subnetworks: int = setting(100, "K of parallel-outer", minimum=1)


def gaussian_process(x: np.ndarray, y: np.ndarray, smoothness: float) -> Function:
    """The posterior mean under a Matérn kernel, whose scales maximise the likelihood of the first rows."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    require_memory(32 * len(x) ** 2, f"A Gaussian process on {len(x):,} rows", "Use smaller sizes.")
    nu = min(math.ceil(smoothness) - 0.5, 2.5)  # the orders with a closed form; the others take Bessel functions
    kernel = kernels.ConstantKernel() * kernels.Matern(nu=nu) + kernels.WhiteKernel(0.1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a scale at its bound is no fault
        kernel = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:_KERNEL_ROWS], y[:_KERNEL_ROWS]).kernel_
    return GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(x, y).predict


def series(settings: ParallelRateSettings, function: Function | None) -> list[Series]:
    p, test_rows = settings.smoothness, settings.test_rows
    problem = fitting.problem_of(function or functions.weierstrass(p), settings.d, settings.noise)
    rate = rate_exponent(settings.d, p)
    recipes = {
        "parallel-gd": {"smoothness": p, "num_subnetworks": settings.num_subnetworks, "steps": settings.steps},
        "parallel-outer": {"smoothness": p, "num_subnetworks": settings.outer_subnetworks},
    }

    def baseline(n: int, seed: int) -> dict[str, float]:
        estimate = gaussian_process(*fitting.sample(problem, n, seed), p)
        return {"error": regression.squared_error(estimate, problem, test_rows)}

    networks = [regression.error_series(name, name, problem, own, test_rows, rate) for name, own in recipes.items()]
    return [*networks, Series("Gaussian process", baseline, {})]


STUDY = Study(ParallelRateSettings, series, ROWS, regression.MEASURES)
