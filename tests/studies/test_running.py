"""The folder's life, on a study whose fits are a known power law."""

import csv
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.image import imread

from zoo import ZooError, studies
from zoo.settings import resolve
from zoo.studies import runner
from zoo.studies.base import GridSettings, Series, Study


def power_law(size, seed):
    return {"error": (1 + seed / 7) * size**-0.7}


def run(folder, fit=power_law, function=None, overwrite=False, name="law", **settings):
    study = Study(GridSettings, lambda *_: [Series("s", fit, {"error": -0.5})], "n", {"error": "error"}, lambda _: 2)
    resolved = resolve(GridSettings, {"sizes": [10, 100, 1000], "seeds": 3, **settings})
    return runner.run(name, study, resolved, function, folder, overwrite, False)


def rows(folder):
    with (folder / "fits.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def no_plot(monkeypatch):
    monkeypatch.setattr(runner.plot, "draw", lambda *_: None)


def test_a_study_writes_its_rows_plot_and_slope(tmp_path):
    result = run(tmp_path)
    assert [float(row["error"]) for row in rows(tmp_path)] == [
        power_law(size, seed)["error"] for seed in range(3) for size in (10, 100, 1000)
    ]
    summary = json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))
    assert (summary["slope"], summary["theory"]) == (pytest.approx(-0.7), -0.5)
    assert -0.8 < summary["interval"][0] < -0.7 < summary["interval"][1] < -0.6
    picture = imread(result.plot)
    assert (picture[..., 2] - picture[..., 0] > 0.3).sum() > 1000  # the series' blue


def test_a_killed_study_goes_on_from_its_last_row(tmp_path, no_plot):
    script = (
        "import os, pathlib, runpy, signal, sys\n"
        "here = runpy.run_path(sys.argv[1])\n"
        "def fit(size, seed):\n"
        "    if (size, seed) == (100, 1): os.kill(os.getpid(), signal.SIGKILL)\n"
        "    return here['power_law'](size, seed)\n"
        "here['run'](pathlib.Path(sys.argv[2]), fit)"
    )
    assert subprocess.run([sys.executable, "-c", script, __file__, tmp_path / "killed"]).returncode == -signal.SIGKILL
    assert len(rows(tmp_path / "killed")) == 4
    fitted = []
    resumed = run(tmp_path / "killed", lambda *case: fitted.append(case) or power_law(*case))
    assert fitted == [(100, 1), (1000, 1), (10, 2), (100, 2), (1000, 2)]
    assert resumed.lines == run(tmp_path / "whole").lines


def test_a_failed_fit_keeps_its_row_and_is_not_tried_again(tmp_path, no_plot):
    def fit(size, seed):
        if (size, seed) == (10, 0):
            raise RuntimeError('=1+1,\n"quoted";@x')
        return {"error": np.nan} if (size, seed) == (100, 0) else power_law(size, seed)

    first = run(tmp_path, fit)
    assert [(row["error"], row["failure"][:8]) for row in rows(tmp_path)[:2]] == [("", "RuntimeE"), ("", "ZooError")]
    assert first.lines[0].means[0] == pytest.approx((1 + 1.5 / 7) * 10**-0.7)
    again = run(tmp_path)
    assert (again.failures, again.lines) == (first.failures, first.lines)
    assert again.failures[0] == 'RuntimeError: =1+1, "quoted";@x'


def test_a_study_with_no_successful_fit_is_an_error(tmp_path):
    with pytest.raises(ZooError, match=r"Every fit failed.*ZeroDivisionError"):
        run(tmp_path, lambda *_: 1 / 0)
    assert len(rows(tmp_path)) == 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seeds": 2}, "seeds was 3 and is now 2"),
        ({"name": "other"}, "study was 'law'"),
        ({"function": lambda x: x[:, 1]}, "function was"),
        ({"function": None}, "function was"),
    ],
)
def test_another_request_is_refused_unless_it_overwrites(tmp_path, no_plot, change, message):
    request = {"function": lambda x: x[:, 0]}
    run(tmp_path, **request)
    before = rows(tmp_path)
    run(tmp_path, function=lambda points: points[:, :1])  # the same values are the same function
    with pytest.raises(ZooError, match=message):
        run(tmp_path, **request | change)
    assert rows(tmp_path) == before
    result = run(tmp_path, lambda size, _: {"error": 1 / size}, overwrite=True, **request | change)
    assert result.slope == pytest.approx(-1)


def test_other_files_are_left_alone(tmp_path):
    own = tmp_path / "fits.csv"
    own.write_text("mine")
    for out in (tmp_path, own):
        with pytest.raises(ZooError, match="holds no study"):
            run(out, overwrite=True)
    with pytest.raises(ZooError, match="Cannot write"):
        run(own / "below")
    assert own.read_text() == "mine"


@pytest.mark.parametrize("name", ["fits.csv", "study.json"])
def test_a_damaged_folder_is_named(tmp_path, no_plot, name):
    run(tmp_path)
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ZooError, match="damaged"):
        run(tmp_path)


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("parallel-rate", "sin", "must be callable"),
        ("interaction-rate", np.sin, r"one real number.*\(256, 4\)"),
        ("parallel-rate", lambda x: np.where(x > 0, x, np.inf), "finite"),
        ("toeplitz-rate", lambda x: x[:, 0], "between 0 and 1"),
    ],
)
def test_a_bad_function_is_refused_before_anything_is_written(tmp_path, name, function, message):
    with pytest.raises(ZooError, match=message):
        studies.run(name, tmp_path / "out", function=function)
    assert not (tmp_path / "out").exists()
