"""The embedded, linear and sparse members: their mathematics, and the tables that each is for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from sklearn.linear_model import LogisticRegression, Ridge

import zoo
from zoo.engines.base import Members, Rows
from zoo.engines.fused.engine import FusedEngine
from zoo.networks.arrays import NUMPY
from zoo.networks.embedded import EmbeddedNetwork
from zoo.networks.losses import SQUARED
from zoo.training.bagging.lasso import sparsified
from zoo.training.ensemble.kinds import linear, sparse
from zoo.training.ensemble.ranking import fit_ranks


def rows_of(x, y):
    return Rows(x, y.reshape(len(x), -1), np.ones(len(x)))


def by_definition(network, weights, x):
    total = 0
    for scale, rate, phase, mixing, *layers, outer in zip(*network.split(weights), strict=True):
        waves = [np.sin(np.outer(x[:, i], rate[i]) + phase[i]) @ mixing[i] for i in range(network.periodic)]
        values = np.hstack([x * scale, *waves])
        for layer in layers[:-1]:
            values = (z := values @ layer[:-1] + layer[-1]) * special.expit(z)
        total = total + np.tanh(values @ layers[-1][:-1] + layers[-1][-1]) @ outer
    return total


@pytest.mark.parametrize(("widths", "periodic"), [((7, 6, 2), 3), ((2,), 5), ((9, 2), 0)])
def test_the_embedded_network_and_its_fused_gradient_follow_the_definition(widths, periodic):
    random, engine = np.random.default_rng(0), FusedEngine()
    x, y = 3 * random.normal(size=(150, 5)), random.normal(size=(150, 2))
    network = EmbeddedNetwork(5, 3, widths, 2, periodic=periodic, frequencies=5)
    weights = random.normal(0, 0.5, network.size)
    expected = by_definition(network, weights, x)
    np.testing.assert_allclose(network.forward(weights, x, NUMPY), expected, atol=1e-12)
    np.testing.assert_allclose(engine.outputs(network, weights, x), expected, atol=1e-10)
    np.testing.assert_allclose(engine.outputs(network, weights, x.astype(np.float32)), expected, atol=5e-5)

    single = EmbeddedNetwork(5, 1, widths, 2, periodic=periodic, frequencies=5)
    own, directions = weights[: single.size], random.normal(size=(4, single.size))
    risks = [
        [((by_definition(single, own + h * d, x) - y) ** 2).sum(1).mean() for d in directions] for h in (1e-6, -1e-6)
    ]
    gradient = engine.objective(single, rows_of(x, y), SQUARED).gradient(own)
    np.testing.assert_allclose(directions @ gradient, np.subtract(*risks) / 2e-6, rtol=1e-6)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(-50, 50, width=16), min_size=3, max_size=60, unique=True))
def test_ranks_rise_with_the_value_and_are_standardised(values):
    x = np.sort(values)[:, None]
    ranks = fit_ranks(x, 1, whiten=False)(x)[:, 0]
    assert (np.diff(ranks) > 0).all()
    assert (ranks.mean(), ranks.std()) == pytest.approx((0, 1), abs=1e-6)


def test_ranks_follow_the_true_ranks_of_a_heavy_tail_and_their_axes_are_white():
    x = np.arcsinh(np.random.default_rng(0).standard_cauchy((3000, 2))) @ [[1, 1], [0, 0.5]]
    found = fit_ranks(x, 2, whiten=True)(x)
    assert np.corrcoef(found[:, 0], stats.rankdata(x[:, 0]))[0, 1] > 0.99
    np.testing.assert_allclose(np.cov(found[:, 2:].T), np.eye(2), atol=0.03)


@pytest.mark.parametrize("shape", [(60, 8), (20, 50)])
def test_ridge_weights_are_scikit_learns(shape, monkeypatch):
    monkeypatch.setattr(linear, "_PENALTIES", np.array([0.05]))
    random = np.random.default_rng(0)
    rows = Rows(random.normal(size=shape), random.normal(size=(shape[0], 2)), random.uniform(0.5, 2, shape[0]))
    expected = Ridge(0.05 * shape[0]).fit(rows.x, rows.y, rows.weights)
    kernel, intercept = linear.ridge(rows)
    np.testing.assert_allclose([*kernel, intercept], [*expected.coef_.T, expected.intercept_], atol=1e-9)


def test_logistic_weights_are_scikit_learns(monkeypatch):
    monkeypatch.setattr(linear, "_PENALTIES", np.array([0.02]))
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 4))
    y = np.sign(x @ [2, -1, 0, 0] + 1 + random.logistic(size=200))
    kernel, intercept = linear.logistic_ridge(rows_of(x, y))
    peer = LogisticRegression(C=1 / (0.02 * 200), tol=1e-10).fit(x, y)
    np.testing.assert_allclose([*kernel[:, 0], *intercept], [*peer.coef_[0], *peer.intercept_], atol=1e-5)


def test_an_exactly_linear_target_is_fitted_to_rounding():
    x = np.random.default_rng(0).uniform(size=(1090, 6))
    y = x @ [3, -2, 1, 0.5, 0, 4]
    model = zoo.train("regression", (x[:90], y[:90]), settings={"effort": 0.1})
    assert model.evaluate((x[90:], y[90:]))["rmse"] < 1e-5 * y.std()


def test_screening_finds_curves_and_products_and_little_else():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(1000, 500)), 0.2 * random.normal(size=1000)
    assert sorted(sparse.screen(rows_of(x, np.cos(2 * x[:, 7]) + x[:, 90] * x[:, 300] + noise))) == [7, 90, 300]
    assert len(sparse.screen(rows_of(x, noise))) == 1


def test_two_useful_columns_are_found_among_hundreds_and_noise_is_not(tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=(700, 400))
    y = np.sin(2 * x[:, 5]) + x[:, 77] ** 2 / 2 + 0.1 * random.normal(size=700)
    model = zoo.train("regression", (x[:300], y[:300]), settings={"effort": 0.2})
    assert model.evaluate((x[300:], y[300:]))["r2"] > 0.9
    assert model.export(tmp_path / "model.onnx", gradient=True).exists()
    noise = zoo.train("regression", (x[:100], random.normal(size=100)), settings={"effort": 0.05})
    assert noise.card["scores"]["validation"]["r2"] < 0.05


@pytest.mark.parametrize("changes", [{"tune": False}, {"compact": True}], ids=str)
def test_a_very_wide_table_is_screened_however_it_is_set_up(changes):
    x = np.random.default_rng(0).normal(size=(500, 1000))
    y = x[:, 5] + np.sin(x[:, 900])
    model = zoo.train("regression", (x[:200], y[:200]), settings={"effort": 0.1, **changes}, baseline=False)
    assert model.evaluate((x[200:], y[200:]))["r2"] > 0.9


def test_the_lassos_decay_pulls_each_weight_by_the_penalty_times_its_rate():
    network, random = EmbeddedNetwork(6, 2, (5, 1), 1), np.random.default_rng(0)
    weights = random.normal(size=(2, network.subnetwork_size))
    rate = np.full_like(weights, 1e-6)
    moved = sparsified(network, Members(weights, 0 * rate, 0 * rate, rate, 0 * rate, None, None), 0.3)
    first, rates, decays = (network.dense(each)[0][:, :-1] for each in (weights, moved.rate, moved.decay))
    np.testing.assert_allclose(decays * first, 0.3 * rates * np.sign(first), rtol=1e-3)
    np.testing.assert_allclose(rates.mean(axis=(1, 2)), 1e-6)
    assert stats.spearmanr(np.abs(first[0]).ravel(), rates[0].ravel())[0] > 0.999
    assert np.count_nonzero(moved.decay) == first.size
