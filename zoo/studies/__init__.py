"""Experiments that set the papers' rates beside measured ones. Each is a module here with settings and a `STUDY`."""

import importlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.errors import ZooError, suggest
from zoo.settings import resolve

if TYPE_CHECKING:
    from zoo.studies.base import Study
    from zoo.studies.result import Result

SUMMARIES = {
    "parallel-rate": "Kohler's estimator: the L2 error against n, beside a Gaussian process",
    "overparametrization": "Its error, and how far its weights drift, as K grows far past n",
    "interaction-rate": "The rate for d* against that for d, and for a hierarchical composition",
    "toeplitz-approximation": "A Toeplitz CNN's error in value and derivative, by depth and filter length",
    "toeplitz-rate": "Its excess surrogate and 0-1 risk against n, for each loss",
    "manifold": "The same risks for a fixed intrinsic dimension in a growing ambient one",
}


def find(name: str) -> "Study":
    if name not in SUMMARIES:
        raise ZooError(f"There is no study {name!r}. {suggest(str(name), SUMMARIES)}")
    return importlib.import_module(f"zoo.studies.{name.replace('-', '_')}").STUDY


def run(
    name: str,
    out: str | os.PathLike[str],
    *,
    function: Callable[[Any], Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> "Result":
    """Run a study into the folder `out`, or finish the one that was begun there.

    Args:
        function: your own true function, from points `(n, d)` in [-1, 1]^d to values `(n,)`. For `toeplitz-rate` and
            `manifold` the values are η = P(Y = 1 | x). State its `smoothness` in the settings, which gives `theory`.
        settings: values in place of the study's defaults.
        overwrite: whether to drop the fits that are in `out`, and start anew.
        progress: whether to draw a progress bar on standard error.
    """
    study = find(name)
    resolved = resolve(study.settings, settings or {})

    from zoo.studies import runner

    return runner.run(name, study, resolved, function, Path(out), overwrite, progress)
