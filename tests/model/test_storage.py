"""Run folders: nothing is lost, and a bad folder gets a clear message."""

import errno
import io
import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import QUICK, awkward, contents
from zoo.model import run_folder


@pytest.fixture(scope="module")
def model():
    table, signal = awkward()
    return zoo.train("regression", table.assign(y=1e4 + 50 * signal), settings=QUICK["regression"])


@pytest.fixture
def folder(model, tmp_path):
    return model.save(tmp_path / "run")


def test_a_saved_run_gives_the_same_answers_card_and_history(model, folder):
    loaded, table = zoo.load(folder), awkward(seed=1)[0]
    pd.testing.assert_frame_equal(loaded.predict(table), model.predict(table), check_exact=True)
    assert (loaded.card["scores"], loaded.history) == (model.card["scores"], model.history)


def test_nothing_is_overwritten_unasked_and_the_users_files_stay(model, folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    (folder / "model.onnx").write_text("of the old model")
    with pytest.raises(zoo.ZooError, match="already holds a run"):
        model.save(folder)
    with pytest.raises(zoo.ZooError, match="not a run folder"):
        model.save(tmp_path, overwrite=True)
    model.save(folder, overwrite=True)
    assert (folder / "notes.txt").read_text() == "mine"
    assert not (folder / "model.onnx").exists()


def test_a_full_disk_leaves_what_was_there(model, folder, tmp_path, monkeypatch):
    model.export(folder / "model.onnx")
    before = contents(tmp_path)

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    for write in (
        lambda: model.save(folder, overwrite=True),
        lambda: model.export(folder / "model.onnx", gradient=True),
    ):
        with pytest.raises(zoo.ZooError, match="No space left"):
            write()
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "name", ["card.json", "schema.json", "history.json", "parts.json", "weights.npz", "validation.npz"]
)
def test_a_damaged_file_is_named(name, folder):
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(zoo.ZooError, match=f"damaged.*{name}"):
        zoo.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "card.json").write_text('{"format": 5}')
    with pytest.raises(zoo.ZooError, match="newer format 5"):
        zoo.load(folder)


def rewrite(folder, name, content):
    (folder / name).write_bytes(content)
    card = json.loads((folder / "card.json").read_bytes())
    card["checksums"][name] = run_folder.checksum(name, content)
    (folder / "card.json").write_text(json.dumps(card))


def test_loading_opens_no_pickle(folder):
    np.savez(pickled := io.BytesIO(), array_0=np.array([print], object))
    rewrite(folder, "weights.npz", pickled.getvalue())
    with pytest.raises(zoo.ZooError, match=r"damaged.*weights\.npz"):
        zoo.load(folder)


def test_a_description_that_does_not_fit_the_weights_is_refused(folder):
    parts = json.loads((folder / "parts.json").read_bytes())
    parts["network"]["blocks"][0]["network"]["num_subnetworks"] += 1
    rewrite(folder, "parts.json", json.dumps(parts).encode())
    with pytest.raises(zoo.ZooError, match=r"damaged.*parts\.json"):
        zoo.load(folder)


def test_a_loaded_model_outlives_its_folder(folder):
    loaded = zoo.load(folder)
    shutil.rmtree(folder)
    assert len(loaded.predict(awkward(5)[0])) == 5
