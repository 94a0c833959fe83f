import gc
import pickle

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tests.tables import LEAST, QUICK, awkward, smooth
from zoo import ZooClassifier, ZooRegressor

# The checks make about fifty fits of each, and are about the interface: the recipes' own tests cover their searches.
UNTUNED = {recipe: settings | {"tune": False} for recipe, settings in LEAST.items()}
UNTUNED |= {
    recipe: UNTUNED[recipe] | {"effort": 0.05, "num_subnetworks": 2} for recipe in ("regression", "classification")
}


@pytest.mark.parametrize(
    "estimator",
    [ZooRegressor(recipe, settings=UNTUNED[recipe]) for recipe in ("regression", "parallel-gd", "parallel-outer")]
    + [
        ZooClassifier(recipe, settings=UNTUNED[recipe]) for recipe in ("classification", "toeplitz-manifold", "signals")
    ],
    ids=lambda estimator: estimator.recipe,
)
def test_scikit_learns_own_checks(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert not {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


def test_a_grid_search_over_a_setting_inside_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), ZooRegressor("parallel-gd", settings={"tune": False}))
    search = GridSearchCV(pipeline, {"zooregressor__settings__steps": [1, 256]}, cv=2).fit(*smooth())
    assert search.best_params_ == {"zooregressor__settings__steps": 256}
    assert pipeline[-1].settings == {"tune": False}


def test_a_frame_with_text_and_blanks_survives_clone_and_pickle():
    table, signal = awkward()
    labels = pd.Series(np.where(signal > 0.5, " High", "high"), name="level")
    fitted = clone(ZooClassifier(settings=QUICK["classification"])).fit(table, labels)
    assert fitted.score(table, labels) > 0.9
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(table), fitted.predict_proba(table))


def test_memory_does_not_grow_from_fit_to_fit():
    def resident_after(fits):
        for seed in range(fits):
            ZooRegressor("parallel-gd", settings={"steps": 8, "tune": False}, random_state=seed).fit(x, y).predict(x)
        gc.collect()
        return psutil.Process().memory_info().rss

    x, y = smooth(40)
    before = resident_after(3)
    assert resident_after(25) < before + 25e6


@pytest.mark.parametrize("frame", [pd.DataFrame, pa.table, pl.from_pandas], ids=["pandas", "arrow", "polars"])
def test_any_frame_is_matched_by_name(frame):
    table, signal = awkward()
    fitted = ZooRegressor("parallel-outer", settings=QUICK["parallel-outer"]).fit(frame(table), signal)
    assert list(fitted.feature_names_in_) == list(table)
    assert fitted.score(frame(table.iloc[:, ::-1]), signal) > 0.9
    assert fitted.predict(table.iloc[1].to_dict()) == pytest.approx(fitted.predict(table)[1:2])


def test_the_classes_match_the_columns_when_one_has_no_weight():
    y = np.repeat(["a", "b", "c"], 20)
    x = pd.DataFrame({"x": np.linspace(0, 1, 60) + np.repeat([0, 5, 10], 20), "w": np.repeat([0.0, 1, 1], 20)})
    fitted = ZooClassifier(settings=UNTUNED["classification"], weight="w").fit(x, y)
    assert (fitted.classes_.tolist(), fitted.predict_proba(x).shape[1]) == (["b", "c"], 2)
    assert (fitted.predict(x)[20:] == y[20:]).all()


def test_the_reading_options_and_the_device_reach_training():
    x = pd.DataFrame({"code": np.arange(60) % 3, "day": [f"0{1 + i % 9}/02/2024" for i in range(60)]})
    read = {"categorical": "code", "date_order": "dmy"}
    estimator = ZooRegressor("parallel-outer", settings=QUICK["parallel-outer"], read=read)
    assert [column.kind for column in estimator.fit(x, x.code).model_.schema.columns] == ["category", "date"]
    with pytest.raises(ValueError, match="no device"):
        estimator.set_params(device="abacus").fit(x, x.code)
