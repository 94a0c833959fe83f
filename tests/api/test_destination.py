"""Training into a folder: a stopped run goes on, and no run spoils another."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest

import zoo
from tests.tables import QUICK, contents, smooth
from zoo.training.progress import Reporter


class Interrupter(Reporter):
    """Presses Ctrl-C at the given report of progress."""

    def __init__(self, after=np.inf):
        self.after, self.calls = after, 0

    def progress(self, label, fraction):
        self.calls += fraction < 1
        if self.calls > self.after:
            raise KeyboardInterrupt


def assert_same_weights(first, second):
    for a, b in zip(first.fitted.network.blocks, second.fitted.network.blocks, strict=True):
        np.testing.assert_array_equal(a.weights, b.weights)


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
    settings = {"tune": False, "steps": 2048, "num_subnetworks": 50}
    sets = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    script = "import zoo.cli, zoo.training.checkpoints as c; c.INTERVAL = 0; zoo.cli.main()"
    process = subprocess.Popen([sys.executable, "-c", script, "train", "parallel-gd", *sets, "--out", tmp_path / "run"])
    while process.poll() is None and not list(tmp_path.glob("run.partial/stage-*")):
        time.sleep(0.01)
    process.kill()
    assert process.wait() < 0
    with pytest.raises(zoo.ZooError, match="--resume"):
        zoo.load(tmp_path / "run")
    resumed = zoo.train("parallel-gd", settings=settings, out=tmp_path / "run", resume=True)
    assert_same_weights(resumed, zoo.train("parallel-gd", settings=settings))
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]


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


def test_an_unwritable_folder_is_found_before_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(zoo.ZooError, match="Cannot write"):
        zoo.train("parallel-gd", out=tmp_path / "file" / "run", progress=Interrupter(0))


@pytest.mark.parametrize("option", ["resume", "overwrite"])
def test_a_second_run_into_the_same_folder_is_refused_while_the_first_goes_on(option, tmp_path):
    request = {"recipe": "parallel-gd", "data": smooth(), "settings": QUICK["parallel-gd"], "out": tmp_path / "run"}
    alone, refusals = zoo.train(**request | {"out": None}), []

    class Intruder(Reporter):
        def progress(self, label, fraction):
            if len(refusals) < 3:
                for write in (lambda: zoo.train(**request, **{option: True}), lambda: alone.save(tmp_path / "run")):
                    with pytest.raises(zoo.ZooError, match="Another run is writing") as refusal:
                        write()
                    refusals.append(refusal)

    assert_same_weights(zoo.train(**request, progress=Intruder()), alone)
    assert refusals


def test_a_resume_clears_the_scratch_of_a_killed_write_and_no_other_runs(tmp_path):
    code = "import os, sys, pathlib; from zoo.system.files import staged\n"
    code += "held = [staged(pathlib.Path(name)) for name in sys.argv[1:]]; [h.__enter__() for h in held]; os._exit(0)"
    subprocess.run([sys.executable, "-c", code, "run", "run.partial", "other"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.iterdir())) == 3
    zoo.train("parallel-outer", settings=QUICK["parallel-outer"], out=tmp_path / "run", resume=True)
    assert len(list(tmp_path.iterdir())) == 2


def test_the_baseline_does_not_depend_on_where_progress_goes():
    request = {"recipe": "parallel-outer", "settings": QUICK["parallel-outer"]}
    assert "baselines" in zoo.train(**request, progress=Reporter()).card["scores"]["validation"]
    assert "baselines" not in zoo.train(**request, baseline=False).card["scores"]["validation"]
