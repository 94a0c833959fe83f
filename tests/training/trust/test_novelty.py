"""The flag and the interval away from the data, and on ordinary rows."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import QUICK
from zoo.model.numpy_view import predict
from zoo.transforms.novelty import Disagreement


def table(rows=500, seed=0):
    """b follows a closely, and c has nothing between 0.4 and 0.7."""
    random = np.random.default_rng(seed)
    a, c = random.random(rows), 0.7 * random.random(rows)
    frame = pd.DataFrame({"a": a, "b": a + 0.02 * random.normal(size=rows), "c": c + 0.3 * (c > 0.4)})
    return frame.assign(y=3 * frame.a + np.sin(4 * frame.b) + frame.c + 0.05 * random.normal(size=rows))


@functools.cache
def model():
    return zoo.train("regression", table(), settings=QUICK["regression"])


@pytest.mark.parametrize(
    "change",
    [{"c": 0.55}, {"c": np.nan}, {"c": 1.5}, {"a": 0.2, "b": 0.8}],
    ids=["hole", "blank", "beyond", "combination"],
)
def test_an_unusual_row_is_flagged_and_gets_a_wider_interval(change):
    usual, unusual = (model().predict(rows) for rows in (table(50, 1), table(50, 1).assign(**change)))
    assert unusual.out_of_range.all()
    assert (unusual.y_upper - unusual.y_lower).mean() > 2 * (usual.y_upper - usual.y_lower).mean()


def test_ordinary_rows_are_left_alone():
    assert model().predict(table(3000, 1)).out_of_range.mean() < 0.02
    assert 0.86 < model().evaluate(table(3000, 1))["coverage"] < 0.96


def test_hundreds_of_long_tailed_columns_do_not_flag_ordinary_rows():
    x = np.random.default_rng(0).lognormal(size=(1200, 300))
    wide = zoo.train("parallel-outer", (x[:200], np.log(x[:200, 0])), settings=QUICK["parallel-outer"])
    assert wide.predict(x[200:]).out_of_range.mean() < 0.04


def test_a_stray_input_does_not_blind_the_flag():
    rows = table()
    rows.loc[3, "c"] = 99_999
    assert zoo.train("regression", rows, settings=QUICK["regression"]).predict(rows[:5].assign(c=50)).out_of_range.all()


def test_a_rare_category_is_not_an_unseen_one():
    rows = table(4000)
    rows.insert(0, "shop", [f"s{i}" for i in np.random.default_rng(0).integers(1500, size=4000)])
    trained = zoo.train("regression", rows, settings={"effort": 0.02, "tune": False, "num_subnetworks": 2})
    assert trained.predict(rows).out_of_range.mean() < 0.02
    assert trained.predict(rows[:5].assign(shop="elsewhere")).out_of_range.all()


def test_the_disagreement_is_the_weighted_deviation_of_the_members_answers():
    random, shares = np.random.default_rng(0), np.array([0.5, 0.3, 0.2])
    answers, centres = random.normal(size=(6, 3, 2)), random.normal(size=(3, 2))
    mean = np.average(answers, axis=1, weights=shares, keepdims=True)
    expected = np.sqrt(np.average((answers - mean) ** 2, axis=1, weights=shares)) * [2, 5]
    found = Disagreement(shares, centres, np.array([2, 5]))(answers * shares[:, None] + centres)
    np.testing.assert_allclose(found, expected)


def test_members_that_disagree_widen_the_interval_in_a_hole_that_no_column_shows():
    x = np.random.default_rng(0).uniform(-1, 1, (900, 2))
    y, hole = np.sin(5 * x[:, 0]) * np.cos(4 * x[:, 1]), np.hypot(*x.T) < 0.5
    fitted = zoo.train("regression", (x[~hole], y[~hole]), settings={"effort": 0.1}).fitted
    fitted = replace(fitted, combinations=None)
    without = replace(fitted, disagreement=None, interval=replace(fitted.interval, ensemble=False))
    after, before = (each["upper"] - each["lower"] for each in (predict(fitted, x), predict(without, x)))
    assert after[hole].mean() > 1.5 * before[hole].mean()
    assert (after[~hole] > 1.001 * before[~hole]).mean() < 0.04


def test_the_distances_from_the_centres_follow_their_stated_formula():
    fitted = model().fitted
    part, features = fitted.combinations, np.random.default_rng(1).normal(size=(50, fitted.scaling.num_features))
    z = features[:, part.columns] @ part.projection
    distances = np.sqrt(np.hstack([z * z, z]) @ part.form + part.constant)
    np.testing.assert_allclose(part.distances(features), np.c_[distances[:, 0], distances[:, 1:].min(axis=1)])
