"""Targets that are never negative, skewed or mostly 0; and rare classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import zoo
from tests.tables import LEAST, QUICK, smooth
from zoo.networks.losses import Loss


@pytest.mark.parametrize("power", [1.3, 1.8])
def test_the_tweedie_loss_is_scikit_learns_deviance(power):
    random = np.random.default_rng(0)
    y, f = random.poisson(1.0, (50, 1)) * 0.7, random.normal(size=(50, 1))
    expected = metrics.mean_tweedie_deviance(y.ravel(), np.exp(f).ravel(), power=power)
    assert Loss("tweedie", high=power).risk(y, f, np.ones(50)) == pytest.approx(expected)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_target_that_is_never_negative_stays_so_unless_allowed(allowed):
    x, y = smooth(200, noise=0.3)
    model = zoo.train("regression", (x, y.clip(0)), settings={**LEAST["regression"], "allow_negative": allowed})
    assert (model.predict(x).target_lower.min() < 0) == allowed


def test_a_weak_signal_in_a_target_of_mostly_zeros_is_found_and_the_mean_is_kept():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 5))
    mean = np.exp(-2 + 0.5 * x[:, 0])
    y = random.poisson(mean) * random.gamma(1, 1000, 3000)
    said = zoo.train("regression", (x, y)).predict(x).target_prediction
    assert np.corrcoef(said, mean)[0, 1] > 0.8
    assert said.mean() == pytest.approx(y.mean(), rel=0.07)


def test_a_few_huge_values_count_in_the_mean():
    x, y = smooth(1000)
    y = 100 + y + (np.arange(1000) % 100 == 0) * np.linspace(4e4, 6e4, 1000)
    said = zoo.train("regression", (x, y), settings={"effort": 0.1, "num_subnetworks": 16}).predict(x).target_prediction
    assert said.mean() == pytest.approx(y.mean(), rel=0.15)


def loans(rows=600):
    random = np.random.default_rng(0)
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "loan": np.where(x + random.normal(size=rows) > 2, "bad", "good")})


def test_a_rare_class_is_the_positive_one_and_is_scored_beside_the_majority():
    table = loans()
    model, bad = zoo.train("classification", table, settings=QUICK["classification"]), table.loan == "bad"
    scores, chance = model.evaluate(table), model.run(model.encode(table))["probabilities"][:, 0]
    assert scores["average_precision"] == pytest.approx(metrics.average_precision_score(bad, chance))
    assert scores["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(bad, chance > 0.5))
    majority = model.card["scores"]["validation"]["baselines"]["majority class"]
    assert (majority["accuracy"], majority["average_precision"]) == pytest.approx((0.945, 0.055), abs=0.01)


def test_the_threshold_goes_into_the_label_of_every_export(tmp_path):
    import tensorflow as tf

    from zoo.export.onnx_model import open_session, run_session

    table = loans()
    model = zoo.train("classification", table, settings={**QUICK["classification"], "threshold": 0.1})
    chance = model.run(model.encode(table))["probabilities"][:, 0]
    expected, x = np.where(chance >= 0.1, "bad", "good").tolist(), table.x.to_numpy()
    assert (chance >= 0.1).sum() > 2 * (chance > 0.5).sum()
    assert zoo.load(model.save(tmp_path / "run")).predict(table).loan_prediction.tolist() == expected
    assert run_session(open_session(model.export(tmp_path / "m.onnx")), {"x": x})["label"].tolist() == expected
    served = tf.saved_model.load(str(model.export(tmp_path / "saved"))).signatures["serving_default"]
    assert served(x=tf.constant(x))["label"].numpy().astype(str).tolist() == expected
    assert np.array(model.schema.classes)[model.keras(x[:, None])["label"]].tolist() == expected


def test_the_mean_of_a_long_tail_is_calibrated_on_every_fold_of_a_large_table():
    random = np.random.default_rng(0)
    x = random.normal(size=(7000, 2))
    y = np.exp(0.3 * x[:, 0] + 1.5 * random.normal(size=7000))
    model = zoo.train("regression", (x, y), settings={"effort": 0.05, "tune": False})  # a race reuses its folds
    assert model.card["scores"]["validation"]["rows"] == 7000
    assert model.run(x)["prediction"].mean() == pytest.approx(y.mean(), rel=0.03)
