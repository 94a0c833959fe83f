"""The members of one wide random layer: their mathematics, and what they do for a small design."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import zoo
from zoo.data.builtin.synthetic import PROBLEMS
from zoo.engines.base import Rows
from zoo.networks.blocks import Block, BlockSum
from zoo.training.ensemble.marginal_likelihood import Basis, Warp, subnetwork_shape


def draw(count, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 3))
    y = np.c_[np.exp(x[:, 0]), np.sin(x[:, 1])] + 0.1 * random.normal(size=(count, 2))
    basis = Basis.draw(3, 2, random)
    return basis, basis.start + 0.3 * random.normal(size=len(basis.start)), Rows(x, y, random.uniform(0.5, 2, count))


def covariance(basis, parameters, a, b):
    kernel, biases, deviations, _ = basis.prior(parameters)
    return np.tanh(a @ kernel + biases) * deviations**2 @ np.tanh(b @ kernel + biases).T + 1


def test_the_objective_is_the_density_of_the_warped_targets():
    basis, parameters, rows = draw(30)

    def density(own):
        noisy = covariance(basis, own, rows.x, rows.x) + np.diag(basis.prior(own)[3] / rows.weights)
        warp = Warp.of(rows.y, own[-4:])
        above, below = (special.logit((rows.y + h - warp.low) / (warp.high - warp.low)) for h in (1e-6, -1e-6))
        slopes = (above - below) / 2e-6 / warp.scale
        return stats.multivariate_normal(cov=noisy).logpdf(warp.z.T).sum() + np.log(slopes).sum()

    mirrored = 2 * basis.start - parameters  # the prior is the same there
    change = basis.surprise(parameters, rows)[0] - basis.surprise(mirrored, rows)[0]
    assert change == pytest.approx(density(mirrored) - density(parameters), rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_its_gradient_matches_differences(seed):
    basis, parameters, rows = draw(30, seed)
    expected = optimize.approx_fprime(parameters, lambda own: basis.surprise(own, rows)[0], 1e-6)
    np.testing.assert_allclose(basis.surprise(parameters, rows)[1], expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("count", [40, 700])
def test_the_subnetwork_is_the_posterior_mean(count):
    (basis, parameters, rows), new = draw(count), draw(20, 1)[2].x
    warp, noise = Warp.of(rows.y, parameters[-4:]), np.diag(basis.prior(parameters)[3] / rows.weights)
    dual = np.linalg.solve(covariance(basis, parameters, rows.x, rows.x) + noise, warp.z)
    z = covariance(basis, parameters, new, rows.x) @ dual
    weights, offset = basis.subnetwork(parameters, rows)
    network = BlockSum((Block(subnetwork_shape(3, 2), weights),))
    np.testing.assert_allclose(network(new), (warp.high - warp.low) * special.expit(warp.centre + warp.scale * z))
    assert np.average(network(rows.x) + offset - rows.y, axis=0, weights=rows.weights) == pytest.approx(
        [0, 0], abs=1e-9
    )


def test_a_small_smooth_design_is_fitted_closely_and_exports(tmp_path):
    problem = PROBLEMS["wing-weight"]
    model, new = zoo.train("regression", problem.sample(150, seed=1)), problem.sample(1000, seed=2)
    assert "random-feature" in model.card["details"]["subnetworks"]
    assert model.evaluate(new)["rmse"] < 0.005 * new[1].std()
    for name in ("model.onnx", "model.keras"):
        assert model.export(tmp_path / name).exists()


def test_a_width_that_was_asked_for_is_kept():
    model = zoo.train("regression", PROBLEMS["borehole"].sample(40), settings={"width": 8, "effort": 0.2})
    assert all(max(block.network.widths) <= 8 for block in model.fitted.network.blocks)
