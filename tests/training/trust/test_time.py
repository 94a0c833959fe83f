"""Calendars, and scores and intervals for rows that come after the training rows."""

import numpy as np
import pandas as pd
import pytest

import zoo
from tests.tables import LEAST, QUICK
from zoo.transforms.calendars import cycles

DAY = 86_400


def periods(moments):
    return {round(period / DAY, 2) for period, _ in cycles(moments.to_numpy("datetime64[s]").astype(float))}


def series(rows, seed=0, drift=1.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"date": pd.date_range("2022-01-01", periods=rows), "x": random.normal(size=rows)})
    return table.assign(y=drift * np.cumsum(random.normal(size=rows)) + table.x + 0.1 * random.normal(size=rows))


@pytest.mark.parametrize(
    ("step", "count", "expected"),
    [("h", 72, {1}), ("D", 90, {7}), ("7D", 80, {365.24}), ("MS", 40, {365.24}), ("YS", 40, set()), ("s", 90, set())],
)
def test_a_cycle_needs_the_span_and_the_resolution(step, count, expected):
    assert periods(pd.date_range("1990-01-01", periods=count, freq=step)) == expected


def test_the_hour_and_the_weekend_are_learnt_and_the_trend_stops_where_the_data_do():
    when = pd.date_range("2024-01-01", periods=24 * 49, freq="h")
    table = pd.DataFrame({"when": when, "y": 10 * np.sin(when.hour / 24 * 2 * np.pi) + 5 * (when.day_of_week > 4)})
    model = zoo.train("regression", table[: 24 * 42], settings={"effort": 0.1, "num_subnetworks": 4})
    week = table[24 * 42 :]
    assert model.evaluate(week)["rmse"] < 1
    far = model.predict(week.assign(when=week.when + pd.Timedelta(weeks=5000)))
    np.testing.assert_allclose(far.y_prediction, model.predict(week).y_prediction, atol=1e-3)
    assert far.out_of_range.all()


def test_later_rows_of_a_drifting_series_get_a_true_score_and_interval():
    found = []
    for seed in range(5):
        table = series(440, seed)
        model = zoo.train("regression", table[:400], settings=QUICK["regression"] | {"tune": seed == 4})
        true, scores = model.evaluate(table[400:]), model.card["scores"]
        found.append((true["coverage"], true["rmse"], scores["later"]["rmse"], scores["validation"]["rmse"]))
    coverage, true, later, shuffled = np.mean(found, axis=0)
    assert coverage > 0.8
    assert 0.6 < later / true < 1.7
    assert later > 1.3 * shuffled
    ahead = model.predict(pd.DataFrame({"date": table.date[[399, 401, 420, 439]], "x": 0}))
    assert (np.diff(ahead.y_upper - ahead.y_lower) > 0).all()


def test_a_named_time_makes_the_latest_rows_the_test_rows():
    table = series(200).assign(date=np.arange(200) * 0.5).sample(frac=1, random_state=0)
    model = zoo.train("regression", table, time="date", settings={**LEAST["regression"], "test_fraction": 0.2})
    assert model.schema.columns[0].high == 159 * 0.5
    assert "the latest of all" in model.card["scores"]["test"]["description"]


def test_the_search_for_a_time_can_be_turned_off():
    assert "later" not in zoo.train("regression", series(100), time=False, settings=LEAST["regression"]).card["scores"]


def test_a_paper_recipe_is_validated_forward_too():
    scores = zoo.train("parallel-outer", series(300), settings=QUICK["parallel-outer"]).card["scores"]
    assert scores["later"]["rmse"] > 0
    assert "earlier rows alone" in scores["later"]["description"]


def test_a_classifier_is_less_sure_of_later_rows_where_its_rule_drifts():
    x, days = np.random.default_rng(0).normal(size=600), np.arange(600)
    table = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"), "x": x})
    table["y"] = x * np.sin(days / 13) > 0
    model = zoo.train("classification", table, settings={"effort": 0.2, "num_subnetworks": 4})
    edge = table[-50:].assign(day=table.day.max())
    now, later = (model.run(model.encode(edge.assign(day=edge.day + pd.Timedelta(days=n)))) for n in (0, 5))
    sure, less = (np.abs(each["probabilities"] - 0.5).mean() for each in (now, later))
    assert less < 0.8 * sure
