"""Parallel logistic networks and Toeplitz CNNs: train on a table or a signal, and export one file.

Everything is imported when it is first used, so that `import zoo` and the light commands stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError

if TYPE_CHECKING:
    from zoo.api import train
    from zoo.estimators import ZooClassifier, ZooRegressor
    from zoo.loading import load
    from zoo.model import Model

__version__ = "0.1.0"
__all__ = ["Model", "ZooClassifier", "ZooError", "ZooRegressor", "load", "train"]

_HOMES = {
    "Model": "model",
    "ZooClassifier": "estimators",
    "ZooRegressor": "estimators",
    "load": "loading",
    "train": "api",
}
_MODULES = ("constructions", "layers", "losses", "studies", "theory")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"zoo.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"zoo.{name}")
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
