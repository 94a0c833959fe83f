"""The recipes. Each is a module here with a frozen settings dataclass, a `fit` function and a `RECIPE`."""

import importlib
from typing import TYPE_CHECKING

from zoo.errors import ZooError, suggest

if TYPE_CHECKING:
    from zoo.training.recipe import Recipe

SUMMARIES = {
    "regression": "Numbers from a table, as accurately as we can: an ensemble of parallel logistic networks",
    "classification": "Classes from a table, with calibrated probabilities: the same ensemble",
    "signals": "Classes or numbers from signals of any length: a bank of Toeplitz filters, pooled",
    "parallel-gd": "Kohler's estimator: parallel logistic networks, plain gradient descent on all weights",
    "parallel-outer": "The same networks, with gradient descent on the outer weights alone, in closed form",
    "parallel-interaction": "A sum of such networks over small subsets of the inputs",
    "toeplitz-gd": "The single-filter Toeplitz CNN of Shen et al., plain gradient descent on one of their losses",
    "toeplitz-manifold": "A fixed random orthoprojection to few dimensions, then that CNN",
}


def find(name: str) -> "Recipe":
    if name not in SUMMARIES:
        raise ZooError(f"There is no recipe {name!r}. {suggest(str(name), SUMMARIES)}")
    return importlib.import_module(f"zoo.recipes.{name.replace('-', '_')}").RECIPE
