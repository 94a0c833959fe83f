"""Classes from a table: the ensemble of the `regression` recipe on the log loss, with calibrated probabilities.

    zoo train classification

On the built-in `breast-cancer` the validation log loss is about 0.07, against 0.09 for a linear model.
The fit takes about 2 s on two cores.
"""

from zoo.recipes import regression
from zoo.recipes.base import Recipe
from zoo.recipes.regression import Settings
from zoo.training.problem import Fit, Problem
from zoo.training.trainer import Trainer


def fit(trainer: Trainer, problem: Problem, settings: Settings) -> Fit:
    return regression.fit(trainer, problem, settings)


RECIPE = Recipe(Settings, fit, data="breast-cancer", task="classification", tuned=True, fixed_task=True)
