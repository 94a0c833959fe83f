"""Honest but awkward data, on its way to and from a recipe."""

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import LEAST, QUICK, smooth
from zoo.training.targets import pull_in_strays


def test_every_one_of_400_categories_is_told_apart_by_the_model_and_its_baseline():
    shops = np.arange(3200) % 400
    table = pd.DataFrame({"shop": [f"s{k}" for k in shops], "z": np.linspace(0, 1, 3200), "y": np.sin(7 * shops)})
    model = zoo.train("regression", table, settings={"tune": False, "num_subnetworks": 2})
    assert model.evaluate(table)["r2"] > 0.98
    assert model.card["scores"]["validation"]["baselines"]["linear"]["r2"] > 0.98


def test_rows_of_weight_0_change_nothing():
    x, y = smooth()
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "w": 1.0, "y": y})
    padded = pd.concat([table, table[:30].assign(a=-999, y=-999, w=0)])
    clean, other = (zoo.train("regression", each, weight="w", settings=LEAST["regression"]) for each in (table, padded))
    pd.testing.assert_frame_equal(other.predict(padded), clean.predict(padded))
    assert "Skipped 30 rows of weight 0." in other.card["notices"]


@pytest.mark.parametrize("recipe", ["regression", "parallel-gd"])
def test_a_continued_model_follows_a_change_of_units(recipe):
    parent, (x, y) = zoo.train(recipe, smooth(), settings=QUICK[recipe]), smooth(200, seed=1)
    for factor, shift in [(145, 0), (2, 0), (1, 273)]:
        child = zoo.train(recipe, (x, factor * y + shift), init=parent, settings=QUICK[recipe])
        assert child.evaluate((x, factor * y + shift))["r2"] > parent.evaluate((x, y))["r2"] - 0.01


def test_test_rows_that_were_trained_on_are_not_called_held_out():
    (x, y), request = smooth(), {"recipe": "parallel-outer", "settings": QUICK["parallel-outer"]}
    shared, apart = (zoo.train(data=(x[:80], y[:80]), test=(x[i:], y[i:]), **request).card for i in (50, 80))
    assert shared["scores"]["test"]["description"].startswith("Test score, on 70 rows, of which 30 are also training")
    assert apart["scores"]["test"]["description"].startswith("Held-out")


def test_only_a_lone_stray_or_a_code_for_missing_is_pulled_in():
    y = np.random.default_rng(0).uniform(0, 5, (600, 1))
    for values, kept in [([1e4], False), ([-999] * 4, False), ([1e3] * 5, True), ([4e4, 5e4, 6e4], True)]:
        changed = np.vstack([y, np.c_[values]])
        expected = changed if kept else changed.clip(y.min(), y.max())
        np.testing.assert_array_equal(pull_in_strays(changed), expected)


def test_a_first_column_that_counts_up_stays_if_it_is_a_quantity():
    table = pd.DataFrame({"temperature": np.arange(1, 71), "z": smooth(70)[1], "y": np.arange(70) ** 1.5})
    assert zoo.train("parallel-outer", table, settings=QUICK["parallel-outer"]).evaluate(table)["r2"] > 0.99


def test_a_long_signal_trains_in_float64_and_exports(tmp_path):
    labels = np.arange(16) % 2
    x = np.random.default_rng(0).normal(size=(16, 5000)) + labels[:, None] * np.sin(np.arange(5000) / 20)
    model = zoo.train("signals", (x, labels), settings={"effort": 0.02})
    assert model.card["scores"]["validation"]["accuracy"] == 1
    assert model.fitted.network.blocks[0].weights.dtype == np.float64
    assert model.export(tmp_path / "long.onnx").exists()
