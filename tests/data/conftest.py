import pytest

from zoo.data.dataset import load_dataset
from zoo.data.options import ReadOptions


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def load(write):
    """Load a text as a file. Keywords go to load_dataset, or else to ReadOptions."""

    def load(text, task="regression", **keywords):
        own = {key: keywords.pop(key) for key in ("targets", "drop", "weight", "signal") if key in keywords}
        return load_dataset(write(text), task=task, options=ReadOptions(**keywords), **own)

    return load
