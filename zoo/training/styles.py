"""The ways in which a subnetwork of a tuned table recipe can start and train. No one way suits every table."""

import math
from dataclasses import dataclass

import numpy as np

from zoo.engines.base import Members, Rows
from zoo.networks import ParallelNetwork
from zoo.training.problem import Problem

_LOGIT_RANGE = 10.0


@dataclass(frozen=True)
class Style:
    """Some first-layer neurons start as soft thresholds on one number each, at values from the data, as in the
    construction behind Kohler's Lemma 8. The others start along random directions.

    Attributes:
        thresholds: the share of first-layer neurons that start as thresholds.
        slopes: the range of their slopes, drawn log-uniformly.
        mixing: how freely a threshold learns to look at other inputs too.
        gain: the deviation of the input to each of the other first-layer neurons.
        rate, decay, input_decay: Adam's step, and the weight decay of the later layers and of the first.
        jitter: the deviation of the noise that is added to the inputs.
        whiten: whether Adam works along the principal axes of each layer's inputs. Such a style fits fine detail,
            gains from being averaged, and trains for longer.
        focus: the power of each input's relevance, as an earlier subnetwork found it, that scales its weights.
        newton: whether the network is a small one that ends with second-order steps.
    """

    name: str
    thresholds: float = 0.0
    slopes: tuple[float, float] = (1.0, 5.0)
    mixing: float = 1.0
    gain: float = 1.0
    rate: float = 0.01
    decay: float = 0.02
    input_decay: float = 0.0
    jitter: float = 0.0
    whiten: bool = False
    focus: float = 0.0
    newton: bool = False


SMOOTH = Style("smooth", gain=0.5, decay=0.5, input_decay=1.0)
GENTLE = Style("gentle", thresholds=1.0, mixing=0.1, rate=0.004, jitter=0.2)
ROUGH = Style("rough", thresholds=1.0, slopes=(1, 20), mixing=0.1, rate=0.02, whiten=True)
STYLES = (
    SMOOTH,
    Style("blurred", jitter=0.45),
    GENTLE,
    ROUGH,
    Style("sharp", thresholds=0.75, slopes=(1, 100), rate=0.03, decay=0.04, whiten=True),
    Style("focused", thresholds=0.5, rate=0.01, decay=0.3, input_decay=0.3, jitter=0.05, focus=1.0),
)
PRECISE = Style("precise", decay=0.05, newton=True)


def start_members(
    style: Style, network: ParallelNetwork, problem: Problem, relevance: np.ndarray, random: np.random.Generator
) -> Members:
    """A member for each line of `relevance (M, inputs)`. All begin by predicting the mean, or the classes' shares."""
    rows, count = problem.rows.thinned(4096), len(relevance)
    weights, rate, decay = np.zeros((3, count, network.block), rows.x.dtype)
    layers, rates, decays = (network.split(array) for array in (weights, rate, decay))
    centre, reach, slope, offset = _output_range(problem)
    numeric = sum(column.kind != "category" for column in problem.schema.columns)
    for m, importance in enumerate((relevance + 0.01) ** style.focus):
        layers[0][m], rates[0][m], decays[0][m] = _first_layer(
            style, network.widths[0], rows, numeric, importance, random
        )
    for layer in range(1, len(network.widths)):
        fan_in = network.sizes[layer]
        layers[layer][:, :-1] = random.standard_normal(layers[layer][:, :-1].shape) / math.sqrt(fan_in)
        rates[layer][:], decays[layer][:, :-1] = style.rate * math.sqrt(64 / max(fan_in, 16)), style.rate * style.decay
    # The head is the one logistic neuron through which a subnetwork is read: output = offset + reach·tanh(z).
    layers[-2][:, :-1], layers[-2][:, -1], layers[-1][:] = 0, centre, np.diag(reach)
    rates[-2][:] /= slope

    zeros, jitter = np.zeros_like(weights), np.full((count, network.inputs), style.jitter, weights.dtype)
    jitter[:, numeric:] *= rows.x[:, numeric:].std(axis=0) * 2  # or else noise would drown a rare category
    return Members(weights, zeros, zeros, rate, decay, np.tile(offset, (count, 1)).astype(weights.dtype), jitter)


def _first_layer(
    style: Style, width: int, rows: Rows, numeric: int, importance: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights, rates and decays, each `(inputs + 1, width)`."""
    scale = importance / math.sqrt((importance**2 * rows.x.var(axis=0)).sum() or 1.0)
    kernel = style.gain * scale[:, None] * random.standard_normal((len(scale), width))
    rate, decay = np.repeat(3 * scale[:, None], width, axis=1), np.full_like(kernel, style.input_decay)
    if count := int(style.thresholds * width) if numeric else 0:
        # Evenly spaced draws give each number its share of the thresholds.
        shares, neurons = np.cumsum(importance[:numeric]), np.arange(count)
        inputs = np.searchsorted(shares, shares[-1] * (neurons + random.random()) / count).clip(max=numeric - 1)
        slopes = np.exp(random.uniform(math.log(style.slopes[0]), math.log(style.slopes[1]), count)) * random.choice(
            [-1, 1], count
        )
        kernel[:, :count] = 0
        rate[:numeric, :count] *= style.mixing
        kernel[inputs, neurons], rate[inputs, neurons], decay[inputs, neurons] = slopes, 1, 0
    bias = -(rows.x[random.integers(len(rows), size=width)] * kernel.T).sum(axis=1)
    ones = np.ones(width)
    return np.vstack([kernel, bias]), style.rate * np.vstack([rate, ones]), style.rate * np.vstack([decay, 0 * ones])


def _output_range(problem: Problem) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each head: the z at which it starts, its reach, the output's slope there, and the offset."""
    y, weights = problem.rows.y, problem.rows.weights
    if not problem.regression:
        shares = (np.average(y > 0, axis=0, weights=weights) * len(y) + 0.5) / (len(y) + 1)
        prior = np.log(shares) - (np.log(shares).mean() if len(shares) > 1 else np.log(1 - shares))
        reach = np.full(len(shares), _LOGIT_RANGE)
        return 0 * reach, reach, reach / 2, prior
    # Room on either side in proportion to the targets' own, so that a skewed target meets the curved end of tanh.
    mean = np.average(y, axis=0, weights=weights)
    below, above = np.maximum(mean - y.min(axis=0), 1e-3), np.maximum(y.max(axis=0) - mean, 1e-3)
    below, above = 1.6 * below + 0.1 * above, 1.6 * above + 0.1 * below
    reach = (below + above) / 2
    return np.arctanh((below - reach) / reach), reach, below * above / reach, mean - below + reach
