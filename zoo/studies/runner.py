"""Running a study's grid of series, sizes and seeds."""

import hashlib
import math
import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import ZooError
from zoo.studies import plot
from zoo.studies.base import Function, GridSettings, Series, Study
from zoo.studies.journal import Journal
from zoo.studies.result import FITS, SUMMARY, Result
from zoo.studies.slopes import Line, fit_line
from zoo.training.progress import Reporter, progress_bar

_PROBES = 256


def run(
    name: str,
    study: Study,
    settings: GridSettings,
    function: Function | None,
    folder: Path,
    overwrite: bool,
    progress: bool,
) -> Result:
    request = {"study": name, "function": "built-in", **asdict(settings)}
    if function is not None:
        function = _checked(function, study.classifies)
        request["function"] = _fingerprint(function, study.inputs(settings))
    series = study.series(settings, function)
    journal = Journal(folder, request, study.measures, overwrite)

    seeds, done = range(settings.first_seed, settings.first_seed + settings.seeds), journal.done
    # Seed by seed, so that the rows of an unfinished study already span the grid.
    grid = [(each, size, seed) for seed in seeds for size in settings.sizes for each in series]
    with progress_bar() if progress else nullcontext(Reporter()) as reporter:
        if done:
            reporter.notice(f"{folder} already has {len(done):,} of the {len(grid):,} fits.")
        for place, (each, size, seed) in enumerate(grid):
            if (each.name, size, seed) not in done:
                reporter.progress(f"Fit {place + 1:,} of {len(grid):,}", place / len(grid))
                journal.add(each.name, size, seed, _attempt(each, size, seed))
                reporter.progress(f"Fit {place + 1:,} of {len(grid):,}", (place + 1) / len(grid))

    fits = journal.fits
    lines = [_line(fits, each, measure) for measure in study.measures for each in series]
    result = Result(name, folder, asdict(settings), lines, fits)
    if len(result.failures) == len(fits):
        raise ZooError(f"Every fit failed; {folder / FITS} has the reasons. The first: {result.failures[0]}")
    plot.draw(result, study)
    journal.write_json(SUMMARY, result.to_dict())
    return result


def _attempt(series: Series, size: int, seed: int) -> dict[str, Any]:
    began = time.process_time()
    try:
        outcome: dict[str, Any] = dict(series.fit(size, seed))
        if not all(map(math.isfinite, outcome.values())):
            raise ZooError(f"The measures are not all finite: {outcome}.")
    except Exception as error:  # whatever went wrong is one of the study's findings, and the other fits still count
        outcome = {"failure": " ".join(f"{type(error).__name__}: {error}".split())}
    return {**outcome, "cpu_seconds": round(time.process_time() - began, 3)}


def _line(fits: pd.DataFrame, series: Series, measure: str) -> Line:
    own = fits[fits["series"] == series.name].dropna(subset=measure)
    return fit_line(series.name, measure, own.groupby("size")[measure].agg(list).to_dict(), series.theory.get(measure))


def _checked(function: Function, classifies: bool) -> Function:
    """A user's function, held to its contract at every call."""
    if not callable(function):
        raise ZooError(f"function must be callable, from points (n, d) to values (n,), not {function!r}.")

    def checked(x: np.ndarray) -> np.ndarray:
        values = np.asarray(function(x.copy()))
        if values.shape not in ((len(x),), (len(x), 1)) or values.dtype.kind not in "biuf":
            raise ZooError(
                f"The function must give one real number for each point. For points of shape {x.shape} it gave "
                f"{values.dtype} of shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ZooError("The function must be finite throughout [-1, 1]^d.")
        if classifies and not 0 <= values.min() <= values.max() <= 1:
            raise ZooError(
                f"In this study the function is P(Y = 1 | x), so it must lie between 0 and 1. "
                f"Its values range from {values.min():.3g} to {values.max():.3g}."
            )
        return values.reshape(-1).astype(float)

    return checked


def _fingerprint(function: Function, d: int) -> str:
    """A function is known again by its values, in float32 so that another processor's last digits do not count."""
    values = function(np.random.default_rng(0).uniform(-1, 1, (_PROBES, d)))
    return hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()[:16]
