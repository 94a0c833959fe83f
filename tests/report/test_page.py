import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import zoo
from zoo.cli import main
from zoo.data.dataset import Dataset
from zoo.data.schema import Column, Schema
from zoo.model.predictor import Predictor
from zoo.report import client_example as calling
from zoo.report import quality, write_report
from zoo.report.effects import Probe

pytestmark = pytest.mark.filterwarnings("error::UserWarning:zoo.report")  # matplotlib's for a missing glyph

QUICK = {"steps": 32, "tune": False, "num_subnetworks": 8}
NUMBER, CATEGORY, TARGET = "<script>$x^$ 温度</script>", "a'\"]);print(1)#{{ 7*7 }}", '"><img src=x> $\\frac$'
LEVEL = "</code>'\"\\ 鉄"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pieces, self.example = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(" ".join(self.pieces).split())
        self.pictures = [attributes["alt"] for tag, attributes in self.tags if tag == "img"]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)
        if self.tags and self.tags[-1][1].get("id") == "example" and not self.example:
            self.example = data


class Known(Predictor):
    """A model whose answer is a given function."""

    def __init__(self, width, function, shape=None, classes=()):
        columns = tuple(Column(f"x{i}", low=-1, high=1) for i in range(width))
        self.schema = Schema(columns, ("y",), "classification" if classes else "regression", classes, shape)
        self.function, self.rows_run = function, 0

    def run(self, x):
        self.rows_run += len(x)
        answer = self.function(x)[:, None]
        return {"prediction": answer, "probabilities": np.hstack([1 - answer, answer])}


def zoo_command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            NUMBER: random.lognormal(0, 1.5, 120),
            CATEGORY: random.choice([LEVEL, "$", "b"], 120, p=[0.6, 0.2, 0.2]),
            "prediction": random.random(120) > 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, 120), "D"),
            "constant": 1,
        }
    )
    frame[TARGET] = np.log(frame[NUMBER]) + random.normal(0, 0.1, 120)
    frame.loc[::9, NUMBER] = np.nan
    frame.to_csv(folder / "rows.csv", index=False)
    zoo.train("parallel-gd", folder / "rows.csv", settings=QUICK, out=folder / "run")
    return folder / "run"


@pytest.fixture(scope="module")
def page(run):
    before = settings_of_matplotlib()
    assert zoo_command("report", run).output == f"Report: {run / 'report.html'}\n"
    assert settings_of_matplotlib() == before
    return Page(run / "report.html")


def settings_of_matplotlib():
    return {key: matplotlib.rcParams[key] for key in matplotlib.rcParams if key != "backend"}


def test_a_regression_page_has_every_part(run, page):
    card = zoo.load(run).card
    scores = card["scores"]["validation"]
    assert f"this model {scores['rmse']:.4g} {scores['mae']:.4g} {scores['r2']:.4g}" in page.text
    assert f"linear {scores['baselines']['linear']['rmse']:.4g}" in page.text
    assert {"Predicted against actual", "Training curve", NUMBER, "day"} <= set(page.pictures)
    assert f"Importance {NUMBER}" in page.text
    assert "of the training rows" in page.text
    assert "constant left out" in page.text
    assert all(departure in page.text for departure in card["departures"])


def test_the_page_is_self_contained_and_users_text_stays_text(run, page):
    assert all(text in page.text for text in (NUMBER, CATEGORY, TARGET, LEVEL))
    assert not {tag for tag, _ in page.tags} & {"script", "link", "a", "iframe"}
    assert all(attributes["src"].startswith("data:image/png;") for tag, attributes in page.tags if tag == "img")
    assert str(run.parent) not in page.text


def test_the_example_calls_the_export(run, page, tmp_path):
    model = zoo.load(run)
    model.export(tmp_path / "model.onnx")
    script = page.example + "\nassert 'zoo' not in __import__('sys').modules"
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).splitlines()
    assert [line.split()[0] for line in lines] == ["prediction", "lower", "upper", "out_of_range"]
    assert lines[-1] == "out_of_range [False]"


def test_an_example_value_keeps_the_digits_that_matter():
    schema = Schema((Column("t", low=1.7e9, high=1.7e9 + 100),), ("y",), "regression")
    assert "np.array([1700000050.0])" in calling.python_example(schema)


def test_without_its_data_the_page_says_so_and_takes_other_rows(run, tmp_path):
    model = zoo.load(run)
    model.source["path"] = str(tmp_path / "moved.csv")
    drawn = Page(write_report(model, tmp_path / "drawn.html"))
    assert "made-up rows" in drawn.text and "moved.csv" not in drawn.text and NUMBER in drawn.pictures
    given = Page(write_report(model, tmp_path / "given.html", pd.read_csv(run.parent / "rows.csv")[:50]))
    assert "From 50 of the given rows" in given.text and "made-up" not in given.text


def test_a_preset_is_reported_in_the_current_folder(run, tmp_path, monkeypatch):
    preset = shutil.copytree(
        run, tmp_path / "presets" / "pump", ignore=shutil.ignore_patterns("validation.npz", "source.json", "*.html")
    )
    (preset / "history.json").write_text("[]")
    monkeypatch.setattr("zoo.api.loading.PRESETS", preset.parent)
    monkeypatch.chdir(tmp_path)
    assert zoo_command("report", "pump").exit_code == 0
    text = Page(tmp_path / "pump-report.html").text
    assert "no validation rows" in text and "no training curve" in text
    assert not list(preset.glob("*.html"))


def test_mistakes_are_one_message_and_lose_nothing(run, tmp_path):
    (kept := tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    (earlier := tmp_path / "earlier.html").write_text("earlier")
    for arguments, message in [
        (["--out", kept], "is not an HTML file"),
        (["--out", tmp_path], "is not an HTML file"),
        (["--out", earlier, "--data", kept], "rows.csv"),
    ]:
        result = zoo_command("report", run, *arguments)
        assert result.exit_code == 1 and message in result.output
    assert (kept.read_text(), earlier.read_text()) == ("a,b\n1,2\n", "earlier")


def test_a_classifier_shows_confusion_and_calibration(tmp_path):
    model = zoo.train("parallel-gd", "iris", settings={**QUICK, "task": "classification"})
    page = Page(write_report(model, tmp_path / "report.html"))
    counts = pd.crosstab(model.validation["actual"], model.validation["probabilities"].argmax(axis=1))
    for label, row in zip(model.schema.classes, counts.reindex(columns=range(3), fill_value=0).values, strict=True):
        assert " ".join(map(str, [label, *row])) in page.text
    assert {"Calibration", *(column.name for column in model.schema.columns)} <= set(page.pictures)


def test_a_model_of_a_frame_is_explained_on_given_rows_and_for_its_rare_class(tmp_path):
    frame = pd.DataFrame({"wear": np.linspace(0, 1, 200)})
    labelled = frame.assign(state=np.where(frame.wear > 0.85, "broken", "sound"))
    model = zoo.train("parallel-gd", labelled, settings={**QUICK, "task": "classification"})
    report = model.report(tmp_path / "report.html", data=frame)
    text = Page(report.path).text
    assert "From 200 of the given rows" in text and "The probability of class broken" in text
    assert re.search(r"Importance wear \S+ broken", text)
    assert text.index("Caveats of validation") < text.index("Departures from the paper")
    (tmp_path / "cell.html").write_text(report._repr_html_(), encoding="utf-8")
    ((tag, attributes),) = Page(tmp_path / "cell.html").tags
    assert (tag, attributes["sandbox"], attributes["srcdoc"]) == ("iframe", None, report.html)


def test_a_signal_run_with_channels_and_no_validation(tmp_path):
    x = np.random.default_rng(0).normal(size=(40, 16, 2))
    settings = {"steps": 16, "tune": False, "validation_fraction": 0}
    model = zoo.train("toeplitz-gd", (x, x[:, 5, 1]), settings=settings)
    page = Page(write_report(model, tmp_path / "report.html", (x, x[:, 5, 1])))
    assert "Importance along the signal" in page.pictures
    assert "there is no score" in page.text and re.search(r"channel 0 \S+ channel 1", page.text)
    assert "np.zeros((1, 16, 2))" in page.example


def test_importance_and_curves_of_a_known_function():
    model = Known(3, lambda x: 3 * x[:, 0] + x[:, 2] ** 2)
    x = np.random.default_rng(0).normal(size=(5000, 3))
    probe = Probe(model, Dataset(model.schema, x, x[:, :1]))
    # The difference of two independent copies has √2 times the deviation, and x² has the deviation √2.
    np.testing.assert_allclose(probe.column_importance()[1][:, 0], [3 * 2**0.5, 0, 2], rtol=0.25)
    response = probe.response(2)
    np.testing.assert_allclose(response.means[:, 0] - response.values**2, 3 * probe.rows[:, 0].mean())


def test_a_very_wide_table_is_screened_and_its_few_inputs_found():
    model = Known(3000, lambda x: x[:, 7] + 4 * x[:, 2999])
    probe = Probe(model, None)
    columns, importance = probe.column_importance()
    assert columns[np.argsort(-importance[:, 0])[:2]].tolist() == [2999, 7]
    assert model.rows_run < 3000 * len(probe.rows) / 5


def test_a_signal_matters_where_the_model_looks():
    probe = Probe(Known(300, lambda x: (x[:, 3 * 41 + 2] + 1) / 2, shape=(100, 3), classes=(0, 1)), None)
    for axis, place in enumerate((41, 2)):
        edges, importance = probe.signal_importance(axis)
        (window,) = np.flatnonzero(importance)
        assert edges[window] <= place < edges[window + 1]


def test_reliability_by_hand():
    second = np.array([0.02, 0.04, 0.91, 0.99, 1.0, 0.9])
    bins = quality.reliability(np.array([0, 1, 1, 1, 1, 0]), np.column_stack([1 - second, second]))
    np.testing.assert_allclose(bins, [[0.03, 0.95], [0.5, 0.75], [2, 4]])


def test_many_classes_keep_their_worst_and_every_row():
    schema = replace(Known(1, None).schema, classes=tuple(range(50)))
    table = quality.confusion(schema, np.arange(50), np.eye(50)[[*range(49), 30]])
    assert table["labels"][-3:] == [30, 49, "38 others"]
    assert table["counts"].sum() == 50 and table["counts"][-2, -3] == 1
