"""Letting Adam work along the principal axes of each layer's inputs.

Soft thresholds on one feature are nearly collinear, and Adam, which scales each weight alone, crawls along their
differences. In the eigenbasis of the inputs' second moments it does not. The idea is that of SOAP and K-FAC, for the
input side of a layer only, with the basis renewed between chunks of steps.
"""

from dataclasses import replace

import numpy as np

from zoo.engines.base import Members
from zoo.networks.parallel import ParallelNetwork
from zoo.system.threads import share_out

_WIDEST = 200


def with_bases(network: ParallelNetwork, members: Members, x: np.ndarray) -> Members:
    """The members with a basis for each layer that is not too wide, from their own rows `x (M, m, d)`.

    The axes come sorted by variance, so each takes over the second moments of a similar one.
    """
    sizes = {layer: size + 1 for layer, size in enumerate(network.sizes[:-1]) if size < _WIDEST}
    bases = {layer: np.empty((len(x), size, size), x.dtype) for layer, size in sizes.items()}
    rates = network.dense(members.rate)

    def renew(m: int, worker: int) -> None:
        inputs = network.layer_inputs(members.weights[m], x[m])
        for layer, basis in bases.items():
            values = np.nan_to_num(np.pad(inputs[layer], ((0, 0), (0, 1)), constant_values=1)) * rates[layer][m].mean(
                axis=1
            )
            basis[m] = np.linalg.eigh(values.T @ values)[1]

    share_out(renew, len(x))
    return replace(members, bases=bases)
