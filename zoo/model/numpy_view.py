"""Predictions: the fitted model on NumPy arrays, with its networks run by the fused kernels.

A row's answer does not depend on the rows beside it.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from zoo.engines.fused.forward import network_forward, subnetwork_sums
from zoo.model.fitted import FittedModel
from zoo.networks.arrays import NumpyOps
from zoo.networks.blocks import BlockSum, Ensemble
from zoo.networks.parallel import ParallelNetwork
from zoo.system.threads import single_threaded_blas

_BATCH_NUMBERS = 500_000


class _RowWiseOps(NumpyOps):
    def matmul(self, x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """In float64, since a product rounds differently for each number of rows."""
        return (x.astype(np.float64) @ matrix).astype(x.dtype)


_OPS = _RowWiseOps()


def predict(model: FittedModel, x: np.ndarray) -> dict[str, np.ndarray]:
    width = max(
        model.scaling.num_features,
        x.shape[1],
        *(2 * each.ranks.knots.size for each in model.network.blocks if each.ranks),  # several are alive at once
        model.disagreement.centres.size if model.disagreement else 0,
    )
    # Idle BLAS threads spin on the cores that the kernels need. Stopping them takes a few milliseconds.
    with single_threaded_blas() if len(x) * width > 4 * _BATCH_NUMBERS else nullcontext():
        return in_batches(lambda rows: model.outputs(rows, _OPS, _view), x, width)


def network_outputs(model: FittedModel, x: np.ndarray) -> np.ndarray:
    """The standardised targets or the class scores, as `Model.backbone` gives them."""
    return model.network(model.scaling(x), _OPS, network_forward)


def in_batches(function: Callable[[np.ndarray], dict[str, Any]], x: np.ndarray, width: int) -> dict[str, np.ndarray]:
    """`function(x)`, in batches that stay small even where a row takes `width` numbers."""
    size = max(1, _BATCH_NUMBERS // width)
    with np.errstate(all="ignore"):  # blanks and infinite cells pass through the arithmetic before they are replaced
        if len(x) <= size:
            return function(x)
        results: dict[str, np.ndarray] = {}
        for start in range(0, len(x), size):
            for name, values in function(x[start : start + size]).items():
                if name not in results:
                    results[name] = np.empty((len(x), *values.shape[1:]), values.dtype)
                results[name][start : start + size] = values
        return results


def _view(name: str, part: Any) -> Callable[[Any], Any]:
    if isinstance(part, Ensemble):
        return partial(part, ops=_OPS, contributions=_contributions)
    return partial(part, ops=_OPS, forward=network_forward) if isinstance(part, BlockSum) else partial(part, ops=_OPS)


def _contributions(network: ParallelNetwork, weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    return subnetwork_sums(network, weights, x, network.num_subnetworks)
