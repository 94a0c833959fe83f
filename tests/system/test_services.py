"""Running where services run: in forked workers, in threads, and from a read-only install."""

import multiprocessing
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import zoo
from zoo.engines import devices
from zoo.system.threads import single_threaded_blas

# No folder can be written, as for a user without a home in a read-only container. Root ignores permissions.
READ_ONLY = """
import os, tempfile
def refuse(*arguments, **named): raise PermissionError(13, "Read-only file system")
os.makedirs = tempfile.TemporaryFile = refuse
"""
STEP = """
import numpy as np
from zoo.engines.fused.engine import _spend_sums
_spend_sums(weights := np.zeros(1), np.ones((1, 1)), 2.0)
print(weights[0], sum(_spend_sums.stats.cache_hits.values()))
"""


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_gives_the_parents_answers():
    model, x = zoo.load("concrete-strength"), np.random.default_rng(0).uniform(1, 300, (20_000, 8))
    expected = model.predict(x)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.predict, (x,)).get(60).equals(expected)


def test_kernels_run_from_a_read_only_install_and_are_never_stale(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__", "presets")
    shutil.copytree(Path(zoo.__file__).parent, tmp_path / "zoo", ignore=skipped)

    def run(code):
        variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()

    assert run(READ_ONLY + STEP) == ["-2.0", "0"]
    assert run(STEP) == ["-2.0", "0"]
    assert run(READ_ONLY + STEP) == ["-2.0", "1"]
    helper = tmp_path / "zoo" / "networks" / "updates.py"
    helper.write_text(helper.read_text("utf-8").replace("weights - step_size", "weights + step_size"), "utf-8")
    assert run(STEP) == ["2.0", "0"]


def test_overlapping_limits_on_blas_end_with_the_last():
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    entered, leave = threading.Event(), threading.Event()

    def second():
        with single_threaded_blas():
            entered.set()
            leave.wait()

    with threadpool_limits(2, "blas"):
        with single_threaded_blas():
            (thread := threading.Thread(target=second)).start()
            entered.wait()
        during = counts()
        leave.set()
        thread.join()
        assert (during, counts()) == ({1}, {2})


@pytest.mark.parametrize(
    ("platform", "files", "packages", "expected"),
    [
        ("win32", [], ["nvidia"], False),
        ("darwin", [], [], False),
        ("darwin", [], ["tensorflow-plugins"], True),
        ("linux", ["dri"], ["nvidia"], False),
        ("linux", ["dxg"], [], False),
        ("linux", ["nvidiactl"], ["nvidia"], True),
    ],
)
def test_a_backend_is_asked_for_a_gpu_only_where_it_could_have_one(platform, files, packages, expected, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(Path, "exists", lambda path: path.name in files)
        patch.setattr(devices, "find_spec", lambda name: name if name in packages else None)
        patch.setattr(devices, "find_library", lambda name: None)
        found = devices.may_have_gpu()
    assert found is expected
