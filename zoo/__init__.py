"""Parallel logistic networks and Toeplitz CNNs: train on a table or a signal, and export one file.

Everything is imported when it is first used, so that `import zoo` and the light commands stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError
from zoo.version import __version__ as __version__

if TYPE_CHECKING:
    from zoo.api.loading import load
    from zoo.api.model import Model
    from zoo.api.training import train
    from zoo.estimators import ZooClassifier, ZooRegressor

__all__ = ["Model", "ZooClassifier", "ZooError", "ZooRegressor", "load", "train"]

_HOMES = {
    "Model": "api.model",
    "ZooClassifier": "estimators",
    "ZooRegressor": "estimators",
    "load": "api.loading",
    "train": "api.training",
}
_MODULES = ("constructions", "export", "layers", "losses", "studies", "theory")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"zoo.{_HOMES[name]}"), name)
    if name in _MODULES:
        return importlib.import_module(f"zoo.{name}")
    raise AttributeError(f"module 'zoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
