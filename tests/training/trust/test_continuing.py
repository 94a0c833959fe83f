"""Continuing a model on its old rows and new ones together."""

import numpy as np
import pandas as pd
import pytest

import zoo

SETTINGS = {"effort": 0.1, "num_subnetworks": 8}


def table(rows, seed, reach=1.0, kinds="ab"):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.uniform(0, reach, rows), "kind": random.choice(list(kinds), rows)})
    return frame.assign(y=np.sin(3 * frame.x) + frame.kind.map({"a": 0, "b": 1, "c": -1}) + random.normal(0, 0.1, rows))


@pytest.fixture(scope="module")
def parent():
    return zoo.train("regression", table(200, 0), settings=SETTINGS)


def test_it_learns_new_ranges_and_categories(parent, tmp_path):
    both, new = pd.concat([table(200, 0), table(200, 1, 2, "abc")]), table(2000, 2, 2, "abc")
    child = zoo.train("regression", both, init=parent.save(tmp_path / "parent"), settings={"effort": 0.5})
    assert child.evaluate(new)["rmse"] < 0.2 < parent.evaluate(new)["rmse"] / 2
    assert child.predict(new).out_of_range.mean() < 0.03


def test_old_rows_do_not_flatter_the_score_or_narrow_the_interval(parent):
    child = zoo.train("regression", pd.concat([table(200, 0), table(20, 1)]), init=parent, settings=SETTINGS)
    true = child.evaluate(table(2000, 2))
    assert true["coverage"] > 0.85
    assert child.card["scores"]["validation"]["rmse"] > 0.85 * true["rmse"]


def test_test_rows_do_not_shape_the_schema():
    rows, settings = table(40, 0), {"test_fraction": 0.5, "num_subnetworks": 4}
    rows.loc[0, "x"] = 1.2
    highs = {zoo.train("parallel-outer", rows, seed=s, settings=settings).schema.columns[0].high for s in range(8)}
    assert min(highs) < 1.2 == max(highs)


def test_a_shared_classifier_that_meets_its_rows_again_prints_no_score_and_gets_no_worse(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(4500, 12))
    y = x[:, 0] + x[:, 1] * x[:, 2] + random.logistic(size=len(x)) > 0
    parent = zoo.load(zoo.train("classification", (x[:400], y[:400]), baseline=False).save(tmp_path / "m.zoo"))
    child = zoo.train("classification", (x[:500], y[:500]), init=parent, baseline=False)
    before, after = (each.evaluate((x[500:], y[500:]))["log_loss"] for each in (parent, child))
    assert "validation" not in child.card["scores"]
    assert after < 1.02 * before
