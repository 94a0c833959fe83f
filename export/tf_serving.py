"""What TensorFlow Serving asks beyond a SavedModel: numbered versions, and a request in its own dialect of JSON."""

import json
from pathlib import Path

import numpy as np

from zoo.errors import ZooError

REQUEST = "request.json"


def next_version(base: Path) -> Path:
    """The server loads the highest number under its base path, and changes over when a higher one appears."""
    entries = [each for each in base.iterdir() if not each.name.startswith(".")] if base.is_dir() else []
    versions = [int(each.name) for each in entries if each.name.isascii() and each.name.isdigit()]
    if base.is_file() or (entries and not versions):
        raise ZooError(f"{base} exists and holds no numbered versions. Choose a new or empty folder.")
    return base / str(max(versions, default=0) + 1)


def write_request(feed: dict[str, np.ndarray], folder: Path) -> None:
    """The body of a REST `:predict` call. Its parser takes a bare NaN for a blank number, and refuses null."""
    body = {"signature_name": "serving_default", "inputs": {name: values.tolist() for name, values in feed.items()}}
    (folder / REQUEST).write_text(json.dumps(body, allow_nan=True) + "\n", encoding="ascii")
