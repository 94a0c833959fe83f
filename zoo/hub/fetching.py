"""Downloading a model's one file into the Hub's cache."""

from functools import partial
from pathlib import Path

from zoo.hub.repository import MODEL_FILE, Repository
from zoo.model import model_file


def fetch(address: str) -> Path:
    """The cached `.zoo` file: the newest of that revision, or the last one fetched if the Hub cannot be reached."""
    repository = Repository.at(address)
    with repository.client() as api:
        download = partial(api.hf_hub_download, repository.id, MODEL_FILE, revision=repository.revision)
        model_file.require_size(repository, download(dry_run=True).file_size or 0)
        if not model_file.is_intact(path := Path(download())):
            path.resolve().unlink()  # or the cache would hand out the same bytes for ever
            path.unlink(missing_ok=True)
            path = Path(download())
        return path
