"""Uploading a model, its ONNX file and its model card in one commit."""

import tempfile
from pathlib import Path
from typing import Any

from zoo.errors import ZooError
from zoo.export import export
from zoo.hub.model_card import model_card
from zoo.hub.repository import MODEL_FILE, Repository
from zoo.model.record import TrainingRun
from zoo.model.run_folder import EXPORTS


def publish(run: TrainingRun, address: str, public: bool, licence: str | None) -> str:
    """Returns the address of the new commit. Nothing is sent until every file has passed its check."""
    repository = Repository.at(address)
    if repository.revision:
        raise ZooError(f"A model is published to the main branch. Leave out @{repository.revision}.")
    with repository.client() as api, tempfile.TemporaryDirectory() as scratch:
        from huggingface_hub import CommitOperationAdd

        folder = Path(scratch)
        (folder / "README.md").write_bytes(model_card(run.card, run.schema, repository, licence).encode())
        for format in ("zoo", "onnx"):
            export(run, folder / EXPORTS[format], format)
        api.create_repo(repository.id, private=not public, exist_ok=True, token=True)
        _require_suitable(api.model_info(repository.id, token=True), repository, public)
        files = [CommitOperationAdd(path.name, path) for path in sorted(folder.iterdir())]
        message = f"Publish a {run.card['recipe']} model"
        return str(
            Repository(repository.id, api.create_commit(repository.id, files, commit_message=message, token=True).oid)
        )


def _require_suitable(found: Any, repository: Repository, public: bool) -> None:
    """It may have existed before. Making it public would show its whole history, so that is left to its owner."""
    if found.private == public:
        state, flag = ("private", "Leave out") if public else ("public", "Give")
        raise ZooError(f"{repository} is {state}, so nothing was uploaded. {flag} --public, or change its settings.")
    names = {each.rfilename for each in found.siblings or ()}
    if MODEL_FILE not in names and names - {".gitattributes", "README.md"}:
        raise ZooError(f"{repository} holds something other than a model of descent-zoo. Choose another name.")
