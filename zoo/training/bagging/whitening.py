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


def into_bases(network: ParallelNetwork, members: Members, x: np.ndarray) -> Members:
    """The members with a basis for each layer that is not too wide, from their own rows `x (M, m, d)`.

    The first moments are turned into that basis. The second stay as they are: the axes come sorted by variance, so
    each takes over from a similar one. But none may be below its first moment's square, or the next step along an axis
    without variance, such as the sum of a column's indicators, would be huge.
    """
    sizes = {layer: size + 1 for layer, size in enumerate(network.sizes[:-1]) if size < _WIDEST}
    bases = {layer: np.empty((len(x), size, size), x.dtype) for layer, size in sizes.items()}
    rates, means, squares = (network.dense(each) for each in (members.rate, members.mean, members.square))

    def renew(m: int, worker: int) -> None:
        inputs = network.layer_inputs(members.weights[m], x[m])
        for layer, basis in bases.items():
            values = np.nan_to_num(np.pad(inputs[layer], ((0, 0), (0, 1)), constant_values=1)) * rates[layer][m].mean(
                axis=1
            )
            basis[m] = np.linalg.eigh(values.T @ values)[1]
            means[layer][m] = basis[m].T @ means[layer][m]
            np.maximum(squares[layer][m], means[layer][m] ** 2, out=squares[layer][m])

    share_out(renew, len(x))
    return replace(members, bases=bases)


def out_of_bases(network: ParallelNetwork, members: Members) -> None:
    for layer, basis in members.bases.items():
        mean = network.dense(members.mean)[layer]
        mean[:] = basis @ mean
