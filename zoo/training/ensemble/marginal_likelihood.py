"""Random tanh features whose scales are chosen by the marginal likelihood, with outer weights in closed form.

This is a warped Gaussian process with a finite basis, so it stores no training row. The features come in bands: of one
input each, of a few, and of all. A band's amplitude says how much of the target it explains. The warp is a logit
between two bounds, so it spans the straight line and the logarithm, and a last logistic neuron undoes it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import expit

from zoo.engines.base import Rows
from zoo.networks.parallel import ParallelNetwork

# How many inputs each feature of a band reads, with 0 for all; its sharpness; and the number of features.
_BANDS = ((1, 1, 64), (1, 4, 64), (2, 1, 64), (2, 3, 64), (4, 1, 96), (0, 1, 192), (0, 3, 96))
_READS, _SHARPNESS, _WIDTHS = np.array(_BANDS).T
_BAND = np.repeat(np.arange(len(_BANDS)), _WIDTHS)
_JOINT = (_READS != 1).astype(int)[_BAND]
_BIAS_VARIANCE = 1.5
# The start, the limits and the prior's precision of each kind of parameter.
# Larger amplitudes or margins would cancel beyond what float32 can hold.
_SCALE, _JOINT_SCALE = (0.5, 1e-3, 12, 0.3), (0.7, 1e-3, 12, 0.3)
_AMPLITUDE, _NOISE, _MARGIN = (0.7, 1e-4, 30, 0), (0.1, 2e-5, 1.6, 0), (2, 0.02, 15, 0.1)
_NUDGE = 1e-6


@dataclass(frozen=True)
class Warp:
    """y = low + (high - low)·σ(centre + scale·z) for each target, with z standardised on the rows."""

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    z: np.ndarray
    log_slopes: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, log_margins: np.ndarray) -> "Warp":
        """The bounds lie those multiples of the targets' range below and above them."""
        below, above = np.exp(log_margins).reshape(2, -1) * np.ptp(y, axis=0).clip(1e-6)
        low, high = y.min(axis=0) - below, y.max(axis=0) + above
        logits = np.log((y - low) / (high - y))
        centre, scale = logits.mean(axis=0), logits.std(axis=0) + 1e-12
        slopes = (1 / (y - low) + 1 / (high - y)) / scale
        return cls(low, high, centre, scale, (logits - centre) / scale, np.log(slopes).sum(axis=0))


@dataclass(frozen=True)
class Basis:
    """The parameters are logarithms: of each input's scale in the bands of one input, and in the others; of each band's
    amplitude; of the noise's deviation; and of the warp's margins.
    """

    directions: np.ndarray
    biases: np.ndarray
    outputs: int

    @classmethod
    def draw(cls, inputs: int, outputs: int, random: np.random.Generator) -> "Basis":
        ranks, each = random.random((inputs, len(_BAND))), np.arange(len(_BAND))
        ranks[each % inputs, each] = -1  # every input has its share of every band
        read = ranks.argsort(axis=0).argsort(axis=0) < np.where(_READS, _READS, inputs)[_BAND]
        normal = random.standard_normal(ranks.shape)
        directions = np.where(_JOINT, normal, np.sign(normal) * random.uniform(0.7, 1.3, ranks.shape))
        return cls(read * directions * _SHARPNESS[_BAND], random.uniform(-1.8, 1.8, len(_BAND)), outputs)

    @property
    def start(self) -> np.ndarray:
        return np.log(self._table[:, 0])

    def likeliest(self, parameters: np.ndarray, rows: Rows, steps: int) -> np.ndarray:
        """The parameters after about that many evaluations of the likelihood."""
        options, bounds = {"maxfun": steps, "ftol": 1e-4, "maxcor": 30}, np.log(self._table[:, 1:3])
        return minimize(self.surprise, parameters, (rows,), "L-BFGS-B", jac=True, bounds=bounds, options=options).x

    def surprise(self, parameters: np.ndarray, rows: Rows) -> tuple[float, np.ndarray]:
        """The negative logarithm of the marginal likelihood times the prior, up to a constant; and its gradient."""
        kernel, biases, deviations, noise = self.prior(parameters)
        values, margins = np.tanh(rows.x @ kernel + biases), parameters[-2 * self.outputs :]
        inverse, log_determinant = _inverse(values * deviations, noise / rows.weights)
        dual = inverse @ (warp := Warp.of(rows.y, margins)).z
        by_covariance = self.outputs * inverse - dual @ dual.T
        by_values = by_covariance @ values * deviations**2
        by_sums = by_values * (1 - values * values)
        by_biases = by_sums.sum(axis=0) * biases / ((kernel**2).sum(axis=0) + _BIAS_VARIANCE)
        by_scales = kernel * (rows.x.T @ by_sums + kernel * by_biases)
        nudged = [Warp.of(rows.y, margins + np.repeat(side, self.outputs)) for side in _NUDGE * np.eye(2)]
        gradient = [
            (by_scales @ np.eye(2)[_JOINT]).T.ravel(),
            np.bincount(_BAND, np.einsum("ij,ij->j", by_values, values)),
            [by_covariance.diagonal() @ (noise / rows.weights)],
            *(((dual * (each.z - warp.z)).sum(axis=0) - each.log_slopes + warp.log_slopes) / _NUDGE for each in nudged),
        ]
        pull = self._table[:, 3] * (away := parameters - self.start)
        value = (self.outputs * log_determinant + np.vdot(warp.z, dual) + pull @ away) / 2 - warp.log_slopes.sum()
        return value, np.concatenate(gradient) + pull

    def prior(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The features' kernel and biases, the deviation of each one's outer weight, and the noise's variance."""
        scales, amplitudes, rest = np.split(np.exp(parameters), np.cumsum([2 * len(self.directions), len(_BANDS)]))
        kernel = self.directions * scales.reshape(2, -1).T[:, _JOINT]
        biases = self.biases * np.sqrt((kernel**2).sum(axis=0) + _BIAS_VARIANCE)
        return kernel, biases, (amplitudes / np.sqrt(_WIDTHS))[_BAND], rest[0] ** 2

    def subnetwork(self, parameters: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean as the weights of a logistic subnetwork, and the offset that gives it the rows' mean."""
        kernel, biases, deviations, noise = self.prior(parameters)
        warp, values = Warp.of(rows.y, parameters[-2 * self.outputs :]), np.tanh(rows.x @ kernel + biases)
        features = np.column_stack([values * deviations, np.ones(len(rows))])
        if len(rows) <= len(_BAND):
            mean = features.T @ (_inverse(features[:, :-1], noise / rows.weights)[0] @ warp.z)
        else:
            weighted = features.T * rows.weights
            mean = np.linalg.solve(weighted @ features + noise * np.eye(len(weighted)), weighted @ warp.z)
        second, bias = deviations[:, None] * mean[:-1] * warp.scale, mean[-1] * warp.scale + warp.centre
        fitted = (warp.high - warp.low) * expit(values @ second + bias)
        # tanh z = 2σ(2z) - 1
        parts = 2 * kernel, 2 * biases, 2 * second, bias - second.sum(axis=0), np.diag(warp.high - warp.low)
        weights = np.concatenate([part.ravel() for part in parts])
        return weights, np.average(rows.y - fitted, axis=0, weights=rows.weights)

    @cached_property
    def _table(self) -> np.ndarray:
        inputs = len(self.directions)
        joint = (_JOINT_SCALE[0] / np.sqrt(inputs), *_JOINT_SCALE[1:])
        counts = [inputs, inputs, len(_BANDS), 1, 2 * self.outputs]
        return np.repeat([_SCALE, joint, _AMPLITUDE, _NOISE, _MARGIN], counts, axis=0)


def subnetwork_shape(inputs: int, outputs: int) -> ParallelNetwork:
    return ParallelNetwork(inputs, 1, (len(_BAND), outputs), outputs)


def _inverse(features: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, float]:
    """The inverse of the targets' covariance, in which 1 stands for the bias; and the log of its determinant."""
    factor = np.linalg.cholesky(features @ features.T + 1 + np.diag(noise))
    lower = lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * np.log(factor.diagonal()).sum()
