"""Columns of many categories: what is stored of them, and that no row is scored on its own target."""

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.training.target_statistics import Statistics
from zoo.transforms.features import FeatureMap

QUICK = {"effort": 0.1}


def orders(count, seed=0, shops=300, effect=1.0):
    effects, random = np.random.default_rng(99).normal(size=(2, shops)), np.random.default_rng(seed)
    shop, item, size = random.integers(shops, size=count), random.integers(40, size=count), random.normal(size=count)
    y = effect * (effects[0, shop] + effects[1, item] + size) + random.normal(size=count)
    return pd.DataFrame({"shop": [f"s{i}" for i in shop], "item": [f"i{i}" for i in item], "size": size, "y": y})


def statistics_of(x, y):
    nothing, tables = np.zeros(0), np.array([[0, 0, 22, 0, 0], [0, 1, 22, 0, 0]])
    scaling = FeatureMap(nothing, nothing, nothing, nothing, feature_dtype="float64", tables=tables)
    return Statistics(scaling, x, y[:, None], np.ones(len(x)), np.arange(len(x)) % 10)


def test_a_cell_holds_its_count_and_a_shrunken_mean_unless_it_has_under_three_rows():
    random = np.random.default_rng(0)
    x = random.integers([20, 15], size=(900, 2)).astype(float)
    y = np.sin(x[:, 0] * x[:, 1]) + x[:, 0] / 10 + 0.1 * random.normal(size=900)
    scaling, table = statistics_of(x, y).scaling, pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y - y.mean()})
    found, unknown = scaling.looked_up(x), scaling.looked_up(np.array([[-1, 3], [25, 3], [np.nan, np.inf]]))
    assert (unknown == unknown[0]).all()
    singles, pairs = table.groupby("a").y, table.groupby(["a", "b"]).y
    assert np.corrcoef(found[:, 0], np.log1p(singles.transform("size")))[0, 1] == pytest.approx(1)
    assert np.corrcoef(found[:, 1], singles.transform("mean"))[0, 1] > 0.999
    stored, sizes = found[:, 3] != unknown[0, 3], pairs.transform("size").to_numpy()
    assert not stored[sizes < 3].any()
    assert stored[sizes >= 3].mean() > 0.9
    assert np.corrcoef(found[stored, 3], (pairs.transform("sum") / (sizes + 1))[stored])[0, 1] == pytest.approx(1)


def test_statistics_within_some_rows_know_nothing_of_the_others_targets():
    random = np.random.default_rng(0)
    x, y = random.integers(8, size=(400, 2)).astype(float), random.normal(size=400)
    statistics = statistics_of(x, y)
    before = statistics.within(np.arange(300))
    statistics._y[300:] = random.normal(size=(100, 1))
    np.testing.assert_allclose(statistics.within(np.arange(300)), before, atol=1e-12)
    statistics._y[5] += 1
    assert (statistics.within(np.arange(300))[x[:, 0] == x[5, 0]] != before[x[:, 0] == x[5, 0]]).any()


@pytest.fixture(scope="module")
def model():
    return zoo.train("regression", orders(2500), settings={"effort": 0.4}, group=False)


def test_many_categories_are_learnt_from_few_features_and_scored_truly(model):
    rmse = model.evaluate(orders(3000, seed=1))["rmse"]
    assert rmse < 1.2  # the noise is 1, and without the shops it would be 1.41
    assert model.card["scores"]["validation"]["rmse"] == pytest.approx(rmse, rel=0.06)
    assert model.fitted.scaling.num_features < 100


@pytest.mark.parametrize(
    ("name", "options"), [("m.onnx", {"gradient": True}), ("p.onnx", {"portable": True}), ("m.keras", {})]
)
def test_the_tables_export(model, name, options, tmp_path):
    assert model.export(tmp_path / name, **options).exists()


@pytest.mark.parametrize("rows", [300, 2500])
def test_continuing_on_old_rows_is_not_flattered_by_the_tables(model, rows, tmp_path):
    model.save(tmp_path / "run")
    table = pd.concat([orders(2500)[:rows], orders(200, seed=2)])
    child = zoo.train("regression", table, init=tmp_path / "run", settings=QUICK, group=False)
    rmse = child.evaluate(orders(3000, seed=1))["rmse"]
    assert rmse < 1.25
    assert child.card["scores"]["validation"]["rmse"] == pytest.approx(rmse, rel=0.1)


def test_continuing_on_a_few_shops_keeps_what_was_known_of_the_others(model):
    new, later = orders(12_000, seed=3), orders(3000, seed=1)
    child = zoo.train("regression", new[new.shop.str.len() < 4][:1500], init=model, settings=QUICK, group=False)
    later = later[later.shop.str.len() == 4]
    assert child.evaluate(later)["rmse"] < 1.08 * model.evaluate(later)["rmse"]


def test_rows_of_next_to_no_weight_move_no_mean():
    random = np.random.default_rng(0)
    x, y = random.integers(8, size=(400, 2)).astype(float), random.normal(size=(400, 1))
    scaling, weights = statistics_of(x, y[:, 0]).scaling, np.tile([2, 1e-12], 200)
    found = [
        Statistics(scaling, x, each, weights, np.arange(400) % 9).crossed
        for each in (y, y + 4 * (weights < 1)[:, None])
    ]
    np.testing.assert_allclose(*found, atol=1e-6)


def test_one_column_of_categories_is_learnt():
    table = orders(600, shops=40, effect=0)[["shop", "y"]]
    table["y"] += table.shop.str[1:].astype(int) % 5
    assert zoo.train("regression", table, settings=QUICK).card["scores"]["validation"]["rmse"] < 1.15


def test_a_named_group_gives_no_statistics():
    table = orders(1500, shops=100)
    model = zoo.train("regression", table.assign(shop=table.shop.mask(table.index < 40)), settings=QUICK, group="shop")
    assert 0 not in model.fitted.scaling.tables.reshape(-1, 5)[:, :2]
    new = orders(1500, seed=1, shops=100).assign(shop="another")
    assert model.card["scores"]["validation"]["rmse"] == pytest.approx(model.evaluate(new)["rmse"], rel=0.12)
