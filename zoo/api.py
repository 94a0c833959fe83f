"""`zoo.train`: from a request, as a user words it, to a trained and saved model."""

import dataclasses
import os
import zlib
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from zoo import recipes, runs
from zoo.data.builtin.catalogue import BUILTIN
from zoo.data.dataset import Source, load_dataset, load_labelled
from zoo.data.files.sources import source_file
from zoo.engines import choose_engine, devices
from zoo.errors import ZooError
from zoo.loading import Name, load
from zoo.model import Model
from zoo.predictor import Read, names, read_options
from zoo.settings import resolve
from zoo.training import pipeline
from zoo.training.checkpoint import Checkpoint, checkpoint_folder, require_same
from zoo.training.reporting import LogReporter, Reporter, describe_columns, progress_bar

_LONG_SIGNAL = 4096
"""Pooled over more positions than this in float32, a signal would get a different answer from each runtime."""


def train(
    recipe: str,
    data: Source | None = None,
    target: str | Sequence[str] | None = None,
    *,
    drop: str | Sequence[str] | None = None,
    weight: str | None = None,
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
) -> Model:
    """Train a recipe.

    Args:
        data: a path, a built-in data set's name, `tfds:NAME`, a DataFrame or `(X, y)`; by default the recipe's own.
        target: the column or columns to predict; by default the last.
        drop, weight: columns to leave out, and the column of row weights.
        test: labelled rows for a held-out score. They choose nothing.
        settings: values in place of the recipe's defaults; `zoo show RECIPE` lists them.
        read: the fields of `zoo.data.options.ReadOptions`, for a file that is ambiguous.
        init: a model of the same recipe to continue from. Its columns, scaling and architecture are kept.
        device: "auto", "cpu", "gpu" or "tpu".
        out: a run folder to write. Only such a run keeps checkpoints, and can `resume`.
        progress: whether to draw a progress bar on standard error.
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
    _check_destination(folder, resume, overwrite)
    if devices.cluster() or device == "tpu":
        choose_engine(resolved.engine, device)  # these connect now, since nothing else may use TensorFlow first

    options, data = read_options(read), definition.data if data is None else data
    parent = init if isinstance(init, Model | None) else load(init)
    if parent:
        _check_parent(parent, recipe, settings or {}, resolved)
        dataset = load_labelled(data, parent.schema, targets=names(target), weight=weight, options=options)
    else:
        task = resolved.task or definition.task
        columns = {"targets": names(target), "drop": names(drop)}
        dataset = load_dataset(data, **columns, weight=weight, task=task, signal=definition.signal, options=options)
    if definition.tuned and max(dataset.schema.shape or [0]) > _LONG_SIGNAL and "dtype" not in (settings or {}):
        resolved = dataclasses.replace(resolved, dtype="float64")
    held = None if test is None else load_labelled(test, dataset.schema, options=options)

    file, fingerprint = source_file(data), dataset.fingerprint()
    name = Path(dataset.origin).name if file else dataset.origin
    record = {"name": name, "built_in": not file and name in BUILTIN, "credit": dataset.credit, "weight": weight}
    request = {"recipe": recipe, "seed": int(seed), "data": fingerprint, **dataclasses.asdict(resolved)}
    request["init"] = parent and pipeline.identity(parent)
    if devices.cluster():
        _check_workers(request, folder if resume else None)
    if folder and resume and runs.is_run(folder) and not checkpoint_folder(folder).exists():
        finished = load(folder)
        require_same(finished.card["request"], request, folder)
        return finished
    checkpoint = Checkpoint(checkpoint_folder(folder), request, resume) if folder else None

    given = progress if isinstance(progress, Reporter) else LogReporter()
    with progress_bar() if progress is True else nullcontext(given) as reporter:
        reporter.detail(describe_columns(dataset))
        if resume and checkpoint:
            reporter.notice(f"Resuming {folder}." if checkpoint.resumed else "No checkpoint yet: starting at step 0.")
        job = pipeline.Job(definition, resolved, dataset, held, parent, int(seed), device, reporter, checkpoint)
        try:
            model = pipeline.run(job, with_baseline=not isinstance(progress, Reporter))
        except KeyboardInterrupt:
            if checkpoint:
                checkpoint.flush()
            raise
        except ZooError:
            if checkpoint and not checkpoint.resumed and not checkpoint.failed:
                checkpoint.remove()  # the same request would only fail again
            raise
    model.card = {"recipe": recipe, **model.card, "request": request}
    model.card["data"] = {**record, "fingerprint": fingerprint, **model.card["data"]}
    if file or dataset.origin.startswith("tfds:"):
        path = os.path.abspath(os.path.expanduser(str(data))) if file else dataset.origin  # noqa: PTH100, PTH111
        model.source = {"path": path, "read": dataclasses.asdict(options)}
    if folder and checkpoint and checkpoint.writes:
        model.save(folder, overwrite=overwrite or resume)
        checkpoint.remove()
    return model


def _check_destination(folder: Path | None, resume: bool, overwrite: bool) -> None:
    if folder is None:
        if resume:
            raise ZooError("Only a run with a folder can resume: give the same `out` as before.")
        return
    runs.require_free(folder, overwrite or resume)
    partial = checkpoint_folder(folder)
    if partial.exists() and not (partial / "identity.json").is_file():
        raise ZooError(f"{partial} is in the way of this run's checkpoints. Move it, or choose another --out.")
    if partial.exists() and not (resume or overwrite):
        raise ZooError(f"{partial} holds an unfinished run. Continue it with --resume, or drop it with --overwrite.")


def _check_workers(request: dict[str, Any], resumed: Path | None) -> None:
    """Each worker runs all of the training code, and adds its gradients to the others' on trust."""
    if not devices.workers_agree(request):
        raise ZooError("The workers differ in recipe, data, seed or settings. Give each the same command and data.")
    stored = [resumed / "card.json", *sorted(checkpoint_folder(resumed).glob("stage-*"))] if resumed else []
    if not devices.workers_agree({path.name: zlib.crc32(path.read_bytes()) for path in stored if path.exists()}):
        raise ZooError("The workers see different checkpoints. Put --out on a shared disk, or copy the chief's.")


def _check_parent(parent: Model, recipe: str, given: Mapping[str, Any], resolved: Any) -> None:
    if parent.card["recipe"] != recipe:
        raise ZooError(f"The model to continue from is of the recipe {parent.card['recipe']}, not {recipe}.")
    for key in pipeline.INHERITED:
        value = getattr(resolved, key, None)
        if key in given and (list(value) if isinstance(value, tuple) else value) != parent.settings[key]:
            raise ZooError(
                f"A continued model keeps its {key}, which is {parent.settings[key]!r}. Leave that setting out."
            )
