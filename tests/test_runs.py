"""Run folders: nothing is lost, a stopped run goes on, and a bad folder gets a clear message."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import QUICK, awkward, smooth
from zoo import runs
from zoo.training.reporting import Reporter

FIXTURE = Path(__file__).parent / "fixtures" / "format-1"


class Interrupter(Reporter):
    """Presses Ctrl-C at the given report of progress."""

    def __init__(self, after=np.inf):
        self.after, self.calls = after, 0

    def progress(self, label, fraction):
        self.calls += fraction < 1
        if self.calls > self.after:
            raise KeyboardInterrupt


@pytest.fixture(scope="module")
def model():
    table, signal = awkward()
    return zoo.train("regression", table.assign(y=1e4 + 50 * signal), settings=QUICK["regression"])


@pytest.fixture
def folder(model, tmp_path):
    return model.save(tmp_path / "run")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_same_weights(first, second):
    for a, b in zip(first.keras.get_weights(), second.keras.get_weights(), strict=True):
        np.testing.assert_array_equal(a, b)


def test_a_saved_run_gives_the_same_answers_card_and_history(model, folder):
    loaded, table = zoo.load(folder), awkward(seed=1)[0]
    pd.testing.assert_frame_equal(loaded.predict(table), model.predict(table), check_exact=True)
    assert (loaded.card["scores"], loaded.history) == (model.card["scores"], model.history)


def test_a_folder_of_format_1_still_opens_whole():
    model, expected = zoo.load(FIXTURE / "run"), pd.read_csv(FIXTURE / "expected.csv")
    pd.testing.assert_frame_equal(model.predict(FIXTURE / "inputs.csv"), expected, rtol=1e-5)
    assert model.card["format"] == 1
    assert model.history
    assert len(model.validation["actual"])


@pytest.mark.parametrize(
    ("recipe", "changes"),
    [(name, {}) for name in ("parallel-gd", "parallel-outer", "toeplitz-manifold", "signals")]
    + [("regression", {"compact": True}), ("parallel-gd", {"schedule": "theorem", "steps": None, "c6": 2000})],
)
def test_a_run_stopped_again_and_again_ends_as_an_unbroken_one(recipe, changes, tmp_path):
    data, counter = smooth(inputs=20 if recipe in ("signals", "toeplitz-manifold") else 1), Interrupter()
    request = {"recipe": recipe, "data": data, "settings": {**QUICK[recipe], **changes}}
    whole, stops = zoo.train(**request, progress=counter), 0
    while stops < 10:
        try:
            resumed = zoo.train(
                **request, out=tmp_path / "run", resume=True, progress=Interrupter(-(-counter.calls // 4))
            )
            break
        except KeyboardInterrupt:
            stops += 1
    assert 1 <= stops <= 4  # so each attempt went on from the last
    assert_same_weights(resumed, whole)
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]


def test_a_killed_run_resumes(tmp_path):
    settings = {"tune": False, "steps": 8192, "num_subnetworks": 50}
    sets = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    process = subprocess.Popen([sys.executable, "-m", "zoo", "train", "parallel-gd", *sets, "--out", tmp_path / "run"])
    while process.poll() is None and not list(tmp_path.glob("run.partial/stage-*")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() < 0
    with pytest.raises(zoo.ZooError, match="--resume"):
        zoo.load(tmp_path / "run")
    resumed = zoo.train("parallel-gd", settings=settings, out=tmp_path / "run", resume=True)
    assert_same_weights(resumed, zoo.train("parallel-gd", settings=settings))


def test_resuming_refuses_other_data_settings_or_seed(tmp_path):
    request = {"recipe": "parallel-gd", "data": smooth(), "settings": QUICK["parallel-gd"], "out": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        zoo.train(**request, progress=Interrupter(3))
    before = contents(tmp_path)
    changes = {"data has changed": {"data": smooth(seed=1)}, "seed was 0": {"seed": 1}, "steps was": {"settings": {}}}
    for message, change in changes.items():
        with pytest.raises(zoo.ZooError, match=message):
            zoo.train(**request | change, resume=True)
    with pytest.raises(zoo.ZooError, match="unfinished run"):
        zoo.train(**request)
    assert contents(tmp_path) == before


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


def test_an_unwritable_folder_is_found_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(zoo.ZooError, match="Cannot write"):
        zoo.train("parallel-gd", out=tmp_path / "file" / "run", progress=Interrupter(0))


@pytest.mark.parametrize("name", ["card.json", "schema.json", "history.json", "model.keras", "validation.npz"])
def test_a_damaged_file_is_named(name, folder):
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(zoo.ZooError, match=f"damaged.*{name}"):
        zoo.load(folder)


def test_a_newer_format_asks_for_an_upgrade(folder):
    (folder / "card.json").write_text('{"format": 2}')
    with pytest.raises(zoo.ZooError, match="newer format 2"):
        zoo.load(folder)


def test_loading_runs_no_code_from_the_folder(folder, tmp_path):
    keras.Sequential([keras.Input((5,)), keras.layers.Lambda(lambda x: x + 1)]).save(folder / "model.keras")
    card = json.loads((folder / "card.json").read_bytes())
    card["checksums"]["model.keras"] = runs._checksum(folder / "model.keras")
    runs.write_json(folder / "card.json", card)
    with pytest.raises(zoo.ZooError, match="Lambda"):
        zoo.load(folder).keras  # noqa: B018


def test_a_loaded_model_outlives_its_folder(folder):
    loaded = zoo.load(folder)
    assert zipfile.is_zipfile(folder / "model.keras")
    shutil.rmtree(folder)
    assert len(loaded.predict(awkward(5)[0])) == 5
