"""Where gradient descent starts in each paper's network. Kohler's bounds themselves are in `zoo.theory.kohler`."""

import math

import numpy as np

from zoo.networks.arrays import NUMPY, Array, Ops
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

FILTER_NOISE = 0.1


def parallel_start(network: ParallelNetwork, c1: float, input_bound: float, random: np.random.Generator) -> np.ndarray:
    """Kohler's equation 11: outer weights 0, input weights uniform on ±`input_bound`, and all others on ±c₁."""
    weights = random.uniform(-1, 1, network.size)
    first, *inner, outer = network.split(weights)
    first *= input_bound
    for layer in inner:
        layer *= c1
    outer[:] = 0
    return weights


def near_identity(draws: Array, noise: float = FILTER_NOISE, ops: Ops = NUMPY) -> Array:
    """From standard normal `draws`, a filter whose middle tap is 1, plus noise of norm about `noise`.

    A single-filter net has no other channel to fall back on, so from a random start it often loses its signal.
    """
    taps = draws.shape[0]
    return draws * (noise / math.sqrt(taps)) + ops.constant(np.arange(taps) == taps // 2, draws)


def toeplitz_start(network: ToeplitzNetwork, gain: float, random: np.random.Generator) -> np.ndarray:
    """Filters near the identity and a positive first bias, so that the signal reaches the last layer of a deep net.

    The read-out starts at zero, as Kohler's outer weights do. The first layer is multiplied by `gain`. That makes the
    read-out learn faster than the filters, whose first steps could otherwise switch off every neuron.
    """
    weights = np.zeros(network.size)
    *convolutions, _, _ = network.split(weights)
    for taps in convolutions[::2]:
        taps[:] = near_identity(random.standard_normal(len(taps)))
    if convolutions:
        convolutions[0] *= gain
        convolutions[1][:] = gain
    return weights
