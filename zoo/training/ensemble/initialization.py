"""The first weights of a tuned recipe's subnetworks, and the rate and decay of each weight."""

import math
from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.evaluation.scores import known_mean
from zoo.networks.parallel import ParallelNetwork
from zoo.training.ensemble.style import Style
from zoo.training.ensemble.thresholds import Thresholds, jumps
from zoo.training.problem import Problem

_LOGIT_RANGE = 20.0
_LARGEST_WEIGHT = 600.0  # beyond it, float32 rounding would make runtimes disagree
_SAMPLE_NUMBERS = 1_000_000


class Initializer:
    """Makes members for a problem. All begin by predicting the mean, or the classes' shares."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._rows = problem, problem.rows.thinned(4096)
        self._numeric = problem.numeric
        self._thresholds = Thresholds(problem.rows.thinned(_SAMPLE_NUMBERS // problem.inputs + 100), self._numeric)
        self._scale = 1 / math.sqrt(self._rows.x.var(axis=0).sum() or 1.0)

    def start(
        self, style: Style, network: ParallelNetwork, inside: list[np.ndarray], random: np.random.Generator
    ) -> Members:
        """A member for each list of rows. The targets of other rows, which will check it, place no threshold."""
        rows, count = self._rows, len(inside)
        weights, rate, decay = np.zeros((3, count, network.subnetwork_size), rows.x.dtype)
        layers, rates, decays = (network.split(array) for array in (weights, rate, decay))
        centre, reach, slope, offset = output_range(self._problem, style.room)
        for m, own in enumerate(inside):
            layers[0][m], rates[0][m], decays[0][m] = self._first_layer(style, network.widths[0], own, random)
        for layer in range(1, len(network.widths)):
            fan_in = network.sizes[layer]
            layers[layer][:, :-1] = random.standard_normal(layers[layer][:, :-1].shape) / math.sqrt(fan_in)
            rates[layer][:] = style.rate * math.sqrt(64 / max(fan_in, 16))
            decays[layer][:, :-1] = style.rate * style.decay
        # The head is the one logistic neuron through which a subnetwork is read: output = offset + reach·tanh(z).
        layers[-2][:, :-1], layers[-2][:, -1], layers[-1][:] = 0, centre, np.diag(reach)
        rates[-2][:] /= slope

        zeros, jitter = np.zeros_like(weights), input_jitter(style.jitter, rows.x, self._numeric, count)
        return Members(weights, zeros, zeros, rate, decay, np.tile(offset, (count, 1)).astype(weights.dtype), jitter)

    def _first_layer(self, style: Style, width: int, own: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The weights, rates and decays, each `(inputs + 1, width)`."""
        x, numeric = self._rows.x, self._numeric
        weights, rate, decay = layer = np.zeros((3, x.shape[1] + 1, width))
        weights[:-1] = style.gain * self._scale * random.standard_normal((x.shape[1], width))
        weights[-1] = -(x[random.integers(len(x), size=width)] * weights[:-1].T).sum(axis=1)
        rate[:-1], rate[-1], decay[:-1] = 3 * self._scale, 1, style.input_decay

        count, placed = int(style.thresholds * width), np.zeros((3, 0))
        if style.jumps:
            sample = self._problem.rows.take(own[: min(_SAMPLE_NUMBERS // x.shape[1] + 100, 40_000)])
            placed = jumps(replace(sample, y=np.sqrt(sample.y)) if self._problem.power else sample, numeric)[
                :, : int(style.jumps * count)
            ]
        spread = self._thresholds.spread(count - placed.shape[1], style.sharpness, random)
        inputs, positions, slopes = np.hstack([placed, spread])
        slopes = np.minimum(slopes, _LARGEST_WEIGHT / np.maximum(np.abs(positions), 1))
        slopes *= random.choice([-1, 1], len(slopes))
        neurons, inputs = np.arange(len(inputs)), inputs.astype(int)
        weights[:, neurons] = 0
        rate[:numeric, neurons] *= style.mixing
        weights[inputs, neurons], weights[-1, neurons] = slopes, -slopes * positions
        rate[inputs, neurons], decay[inputs, neurons] = 1, 0
        layer[1:] *= style.rate
        return layer


def input_jitter(deviation: float, x: np.ndarray, numeric: int, count: int) -> np.ndarray:
    """`Members.jitter` for `count` members, given a sample of the rows."""
    jitter = np.full((count, x.shape[1]), deviation, x.dtype)
    jitter[:, numeric:] *= x[:, numeric:].std(axis=0) * 2  # or it would drown a rare category
    return jitter


def output_range(problem: Problem, room: float = Style.room) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each head: the z at which it starts, its reach, the output's slope there, and the offset."""
    y, weights = problem.rows.y, problem.rows.weights
    if not problem.regression:
        shares = (np.average(y > 0, axis=0, weights=weights) * len(y) + 0.5) / (len(y) + 1)
        prior = np.log(shares) - (np.log(shares).mean() if len(shares) > 1 else np.log(1 - shares))
        reach = np.full(len(shares), _LOGIT_RANGE)
        return 0 * reach, reach, reach / 2, prior
    mean = known_mean(y, weights)
    if problem.power:
        y, mean, room = np.log(np.where(y > 0, y, np.nan)), np.log(mean), 1.2
        y = np.vstack([y, mean - 3, mean + 1])
    # Room on either side in proportion to the targets' own, so that a skewed target meets the curved end of tanh.
    below, above = np.maximum(mean - np.nanmin(y, axis=0), 1e-3), np.maximum(np.nanmax(y, axis=0) - mean, 1e-3)
    below, above = room * below + 0.1 * above, room * above + 0.1 * below
    reach = (below + above) / 2
    return np.arctanh((below - reach) / reach), reach, below * above / reach, mean - below + reach
