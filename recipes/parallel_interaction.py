"""Kohler's Remark 2: a sum of parallel logistic networks, one for each subset of d* inputs.

    zoo train parallel-interaction

On the built-in `additive` the validation RMSE is about 0.31, against 1.1 for a linear model.
The fit takes about 5 CPU seconds.
"""

import itertools
import math
from dataclasses import dataclass, replace

from zoo.errors import ZooError
from zoo.networks.parallel import ParallelNetwork
from zoo.recipes import parallel_gd
from zoo.settings import setting
from zoo.training.descent import kohler
from zoo.training.descent.search import is_tuned
from zoo.training.problem import Fit, Problem
from zoo.training.recipe import Recipe
from zoo.training.trainer import Trainer

MAX_SUBSETS = 2000
_SUBNETWORKS_IN_ALL = 64
_FEW_PAIRS = 256


@dataclass(frozen=True)
class ParallelInteractionSettings(parallel_gd.ParallelGDSettings):
    num_subnetworks: int | None = setting(None, "K for each subset; auto is about 64 in all", minimum=1)  # type: ignore[assignment]
    order: int | None = setting(None, f"d*, for at most {MAX_SUBSETS:,} subsets; auto tries 1 and 2", minimum=1)


def fit(trainer: Trainer, problem: Problem, settings: ParallelInteractionSettings) -> Fit:
    pairs_are_few = 1 <= math.comb(problem.inputs, 2) <= _FEW_PAIRS
    orders = [settings.order] if settings.order else [1, 2] if pairs_are_few else [1]
    orders = orders if is_tuned(problem, settings.tune) else orders[-1:]
    result = parallel_gd.fit_networks(trainer, problem, settings, [_network(problem, settings, d) for d in orders])

    network = result.trained.blocks[0].network
    assert isinstance(network, ParallelNetwork)
    chosen = {"order": network.sizes[0], "num_subnetworks": network.num_subnetworks // len(set(network.subsets))}
    remark = "Remark 2 expects the rate for d* of such a sum, but the paper does not prove it."
    return replace(result, chosen={**result.chosen, **chosen}, departures=[*result.departures, remark])


def _network(problem: Problem, settings: ParallelInteractionSettings, order: int) -> ParallelNetwork:
    count = math.comb(problem.inputs, order)
    if not 1 <= count <= MAX_SUBSETS:
        raise ZooError(
            f"{problem.inputs} inputs have {count:,} subsets of size {order}, and there must be between 1 and "
            f"{MAX_SUBSETS:,}. Lower the setting order, or leave out columns with --drop."
        )
    each = settings.num_subnetworks or math.ceil(_SUBNETWORKS_IN_ALL / count)
    # Built without its subsets first, so that an impossible size is refused before they are listed.
    network = ParallelNetwork(order, count * each, kohler.widths(settings, order), problem.outputs)
    subsets = tuple(subset for subset in itertools.combinations(range(problem.inputs), order) for _ in range(each))
    return replace(network, inputs=problem.inputs, subsets=subsets)


RECIPE = Recipe(
    ParallelInteractionSettings, fit, data="additive", task="regression", inherited=(*parallel_gd.INHERITED, "order")
)
