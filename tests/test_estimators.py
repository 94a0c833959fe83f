import gc
import pickle

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tests.tables import QUICK, awkward, smooth
from zoo import ZooClassifier, ZooRegressor


@pytest.mark.parametrize(
    "estimator",
    [ZooRegressor(recipe, settings=QUICK[recipe]) for recipe in ("regression", "parallel-gd", "parallel-outer")]
    + [ZooClassifier(recipe, settings=QUICK[recipe]) for recipe in ("classification", "toeplitz-manifold", "signals")],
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


def test_memory_does_not_grow_over_100_fits():
    def resident_after(fits):
        for seed in range(fits):
            ZooRegressor("parallel-gd", settings={"steps": 8, "tune": False}, random_state=seed).fit(x, y).predict(x)
        gc.collect()
        return psutil.Process().memory_info().rss

    x, y = smooth(40)
    before = resident_after(10)
    assert resident_after(100) < 1.1 * before
