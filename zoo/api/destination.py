"""Running a job into a run folder: its lock, its checkpoints, and resuming."""

import zlib
from pathlib import Path
from typing import Any

from zoo.engines import devices
from zoo.errors import FolderTakenError, ZooError
from zoo.model import run_folder, storage
from zoo.model.record import TrainingRun
from zoo.system.files import clear_scratch
from zoo.system.locks import locked
from zoo.training import pipeline
from zoo.training.checkpoints import Checkpoint, checkpoint_folder, require_same
from zoo.training.job import Job
from zoo.training.progress import Reporter
from zoo.version import __version__


def check_destination(folder: Path, resume: bool, overwrite: bool) -> None:
    run_folder.require_free(folder, overwrite or resume)
    partial = checkpoint_folder(folder)
    if partial.exists() and not (partial / "identity.json").is_file():
        raise ZooError(f"{partial} is in the way of this run's checkpoints. Move it, or choose another --out.")
    if partial.exists() and not (resume or overwrite):
        raise FolderTakenError(
            f"{partial} holds an unfinished run. Continue it with --resume, or drop it with --overwrite."
        )


def run_into(folder: Path, job: Job, reporter: Reporter, resume: bool, overwrite: bool) -> TrainingRun:
    if not devices.is_chief():
        return _run(folder, job, reporter, resume, overwrite)
    with locked(folder):
        for each in (folder, checkpoint_folder(folder)):
            clear_scratch(each)
        check_destination(folder, resume, overwrite)  # again, now that nobody else can write there
        return _run(folder, job, reporter, resume, overwrite)


def check_workers(request: dict[str, Any], resumed: Path | None) -> None:
    """Each worker runs all of the training code, and adds its gradients to the others' on trust."""
    if not devices.workers_agree(request):
        raise ZooError("The workers differ in recipe, data, seed or settings. Give each the same command and data.")
    stored = [resumed / "card.json", *sorted(checkpoint_folder(resumed).glob("stage-*"))] if resumed else []
    if not devices.workers_agree({path.name: zlib.crc32(path.read_bytes()) for path in stored if path.exists()}):
        raise ZooError("The workers see different checkpoints. Put --out on a shared disk, or copy the chief's.")


def _run(folder: Path, job: Job, reporter: Reporter, resume: bool, overwrite: bool) -> TrainingRun:
    if resume and run_folder.is_run(folder) and not checkpoint_folder(folder).exists():
        finished = storage.read(folder)
        require_same(finished.card["request"], job.request, folder)
        return finished
    checkpoint = Checkpoint(checkpoint_folder(folder), {**job.request, "version": __version__}, resume)
    if resume:
        reporter.notice(f"Resuming {folder}." if checkpoint.resumed else "No checkpoint yet: starting at step 0.")
    try:
        result = pipeline.run(job, reporter, checkpoint)
    except KeyboardInterrupt:
        checkpoint.flush()
        raise
    except ZooError:
        if not checkpoint.resumed and not checkpoint.failed:
            checkpoint.remove()  # the same request would only fail again
        raise
    if checkpoint.writes:
        storage.write(result, folder, overwrite or resume)
        checkpoint.remove()
    return result
