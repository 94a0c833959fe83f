"""`zoo.train`: from a request, as a user words it, to a trained and saved model."""

import dataclasses
import hashlib
import json
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from zoo import recipes
from zoo.api.destination import check_destination, check_workers, run_into
from zoo.api.loading import Name, load
from zoo.api.model import Model
from zoo.data.builtin.catalogue import BUILTIN
from zoo.data.dataset import Source, load_dataset, load_labelled
from zoo.data.files.sources import source_file
from zoo.data.roles import Roles
from zoo.engines import choose_engine, devices
from zoo.errors import ZooError
from zoo.model.card import DataRecord
from zoo.model.predictor import Read, names, read_options
from zoo.settings import resolve
from zoo.training import pipeline
from zoo.training.feature_fitting import is_signal
from zoo.training.job import Job
from zoo.training.progress import LogReporter, Reporter, describe_columns, progress_bar
from zoo.training.recipe import Recipe


def train(
    recipe: str,
    data: Source | None = None,
    target: str | Sequence[str] | None = None,
    *,
    drop: str | Sequence[str] | None = None,
    weight: str | None = None,
    group: Any = None,
    time: str | bool | None = None,
    test: Source | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    read: Read = None,
    init: Name | Model | None = None,
    device: str = "auto",
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool | Reporter = False,
    baseline: bool = True,
) -> Model:
    """Train a recipe.

    Args:
        data: a path, a built-in data set's name, `tfds:NAME`, a DataFrame or `(X, y)`; by default the recipe's own.
        target: the column or columns to predict; by default the last.
        drop, weight: columns to leave out, and the column of row weights.
        group: a column, or a label for each row. Rows that share one belong to one patient, machine or recording.
        time: a column by which the model will be used on rows later than these. For either, False means not to look.
        test: labelled rows for a held-out score. They choose nothing.
        settings: values in place of the recipe's defaults; `zoo show RECIPE` lists them.
        read: the fields of `zoo.data.options.ReadOptions`, for a file that is ambiguous.
        init: a model of the same recipe to continue from. Its columns, scaling and architecture are kept.
        device: "auto", "cpu", "gpu" or "tpu".
        out: a run folder to write. Only such a run keeps checkpoints, and can `resume`.
        progress: whether to draw a progress bar on standard error.
        baseline: whether to put a linear model's scores on the card, beside this model's.
    """
    definition = recipes.find(recipe)
    resolved = resolve(definition.settings, settings or {})
    if isinstance(seed, bool) or not hasattr(seed, "__index__") or seed < 0:
        raise ZooError(f"The seed must be a whole number of at least 0, not {seed!r}.")
    if definition.fixed_task and resolved.task not in (None, definition.task):
        raise ZooError(f"The recipe {recipe} does {definition.task} only. Use the recipe {resolved.task}.")
    if test is not None and resolved.test_fraction:
        raise ZooError("Give either a test file or a test_fraction, not both.")
    folder = None if out is None else Path(out)
    if folder:
        check_destination(folder, resume, overwrite)
    elif resume:
        raise ZooError("Only a run with a folder can resume: give the same `out` as before.")
    if devices.cluster() or device == "tpu":
        choose_engine(resolved.engine, device)  # these connect now, since nothing else may use TensorFlow first

    roles = Roles(group, time)
    options, data = read_options(read), definition.data if data is None else data
    parent = init if isinstance(init, Model | None) else load(init)
    if parent:
        _check_parent(parent, recipe, definition, settings or {}, resolved)
        dataset = load_labelled(data, parent.schema, targets=names(target), weight=weight, options=options, roles=roles)
    else:
        task = resolved.task or definition.task
        columns: dict[str, Any] = {"targets": names(target), "drop": names(drop), "weight": weight, "roles": roles}
        dataset = load_dataset(
            data, **columns, task=task, signal=definition.signal, strict=definition.any_length, options=options
        )
        if definition.any_length and is_signal(dataset.schema, dataset.x, np.arange(len(dataset.x))):
            dataset = dataclasses.replace(dataset, schema=dataclasses.replace(dataset.schema, any_length=True))
    if max(dataset.schema.shape or [0]) > (definition.float32_positions or math.inf) and "dtype" not in (
        settings or {}
    ):
        resolved = dataclasses.replace(resolved, dtype="float64")
    held = None if test is None else load_labelled(test, dataset.schema, options=options)

    file, fingerprint = source_file(data), dataset.fingerprint()
    name = Path(dataset.origin).name if file else dataset.origin
    built_in = not file and name in BUILTIN
    record = DataRecord(
        name=name,
        built_in=built_in,
        credit=dataset.credit,
        weight=weight,
        fingerprint=fingerprint,
        rows=0,
        fitted_rows=0,
    )
    request = {"recipe": recipe, "seed": int(seed), "data": fingerprint, **dataclasses.asdict(resolved)}
    request["init"] = parent and _identity(parent)
    request["group"] = group if dataset.groups is None else hashlib.sha256(dataset.groups.tobytes()).hexdigest()
    request["time"] = time
    if devices.cluster():
        check_workers(request, folder if resume else None)
    path = os.path.abspath(os.path.expanduser(str(data))) if file else dataset.origin  # noqa: PTH100, PTH111
    source = {"path": path, "read": dataclasses.asdict(options)} if file or path.startswith("tfds:") else None
    job = Job(definition, resolved, dataset, held, roles, parent, request, record, source, device, baseline)

    given = progress if isinstance(progress, Reporter) else LogReporter()
    with progress_bar() if progress is True else nullcontext(given) as reporter:
        reporter.detail(describe_columns(dataset))
        run = run_into(folder, job, reporter, resume, overwrite) if folder else pipeline.run(job, reporter, None)
    return Model(**vars(run))


def _identity(model: Model) -> str:
    """A hash of a model's weights."""
    return hashlib.sha256(b"".join(block.weights.tobytes() for block in model.fitted.network.blocks)).hexdigest()


def _check_parent(parent: Model, recipe: str, definition: Recipe, given: Mapping[str, Any], resolved: Any) -> None:
    if parent.card["recipe"] != recipe:
        raise ZooError(f"The model to continue from is of the recipe {parent.card['recipe']}, not {recipe}.")
    for key in set(definition.kept) & set(given):
        built, asked = parent.settings[key], parent.card["request"][key]
        if json.dumps(getattr(resolved, key)) not in (json.dumps(built), json.dumps(asked)):
            raise ZooError(f"A continued model keeps its {key}, which is {built!r}. Leave that setting out.")
