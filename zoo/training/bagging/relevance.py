"""Letting each subnetwork attend to the inputs that it has found to matter.

Adam moves every weight at much the same pace, so a useless column gathers noise as fast as a useful one gathers signal.
Here the weights that leave an input, or a first-layer neuron, learn at a rate that grows with its effect on the output.
Their decay stays as it is, so those of a useless one fade.
"""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks.parallel import ParallelNetwork
from zoo.training.bagging.backprop import Activations

_NEURON_POWER = 0.5  # with more, a few neurons take over


def focused(network: ParallelNetwork, members: Members, x: np.ndarray, power: float) -> Members:
    """The members with rates scaled by the effects on their own rows `x (M, m, d)`, to the `power`."""
    rate = members.rate.copy()
    for m, weights in enumerate(members.weights):
        rates, decays = network.split(rate[m]), network.split(members.decay[m])
        for layer, effect in enumerate(Activations(network, weights, x[m]).effects()):
            factor = (effect / (effect.mean() + 1e-30) + 0.05) ** (min(power, _NEURON_POWER) if layer else power)
            factor /= np.sqrt(np.mean(factor**2))
            # A threshold's own slope, which does not decay, keeps its rate.
            rates[layer][0, :-1] *= np.where(decays[layer][0, :-1] > 0, factor[:, None], 1)
    return replace(members, rate=rate)
