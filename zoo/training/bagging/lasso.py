"""Making each first-layer neuron read few inputs, as a split of a tree does.

An L1 penalty is a weight decay that is renewed, between chunks of steps, in inverse proportion to each weight. A weight
also learns at a rate that grows with its size, as in exponentiated gradient descent, so small ones gather little noise.
"""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks.parallel import ParallelNetwork

_POWER, _LEAST_SIZE, _MOST_DECAY = 1.3, 0.1, 0.9


def sparsified(network: ParallelNetwork, members: Members, penalty: float) -> Members:
    """The members with such rates, and with decays that pull each weight to 0 by `penalty` times its rate."""
    rate, decay = members.rate.copy(), members.decay.copy()
    weights, rates, decays = (network.dense(each)[0][:, :-1] for each in (members.weights, rate, decay))
    sizes = np.abs(weights)
    factors = (sizes / (sizes.mean(axis=(1, 2), keepdims=True) + 1e-30) + _LEAST_SIZE) ** _POWER
    sizes += rates / 2  # a weight within a step of 0 is not thrown past it
    rates *= factors / factors.mean(axis=(1, 2), keepdims=True)
    decays[:] = np.minimum(penalty * rates / sizes, _MOST_DECAY)
    return replace(members, rate=rate, decay=decay)
