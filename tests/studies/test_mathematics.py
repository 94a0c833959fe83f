import math

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from zoo.studies import classification, fitting, functions, regression
from zoo.studies.manifold import near_manifold
from zoo.studies.slopes import fit_line

SIZES = [100, 400, 1600, 6400]
LOSSES = {
    "hinge": (lambda a: max(1 - a, 0), 5),
    "cross-entropy": (lambda a: -math.log(0.5 + a), 0.499),
    "floored-cross-entropy": (lambda a: max(-math.log(0.5 + a), -math.log(1 - 1 / math.log(100))), 0.499),
    "logistic": (lambda a: math.log(1 + math.exp(-a)), 5),
    "exponential": (lambda a: math.exp(-a), 5),
    "least-squares": (lambda a: (1 - a) ** 2, 5),
}


def test_the_slope_is_that_of_the_mean_error():
    line = fit_line("s", "m", {10: [1.0, 1.0], 1000: [0.001, 0.199]}, None)
    assert line.slope == pytest.approx(-0.5)
    assert line.means == pytest.approx([1.0, 0.1])


def test_the_interval_covers_the_true_slope_about_as_often_as_it_says():
    random = np.random.default_rng(0)
    lines = [fit_line("s", "m", {n: n**-0.8 * random.gamma(4, size=10) for n in SIZES}, None) for _ in range(200)]
    assert 0.88 < np.mean([low < -0.8 < high for low, high in (line.interval for line in lines)]) < 0.99


def test_too_few_fits_give_no_interval_or_no_slope():
    assert fit_line("s", "m", {10: [1.0, 2.0], 20: [1.0]}, None).interval is None
    line = fit_line("s", "m", {10: [1.0, 2.0], 20: [0.0, 0.0]}, None)
    assert (line.slope, line.sizes) == (None, [10])


@pytest.mark.parametrize("smoothness", [0.5, 1, 2, 2.5])
@pytest.mark.parametrize("start", [-0.9, 0.0, 0.6])
def test_the_true_function_has_its_smoothness_everywhere(smoothness, start):
    function, steps = functions.weierstrass(smoothness), np.geomspace(1e-5, 1e-3, 9)
    x = np.linspace(start, start + 0.1, 301)[:, None]
    differences = [np.abs(np.diff([function(x + i * h) for i in range(5)], 4, axis=0)).max() for h in steps]
    assert np.polyfit(np.log(steps), np.log(differences), 1)[0] == pytest.approx(smoothness, abs=0.1)


@pytest.mark.parametrize(
    ("function", "pair", "interacts"),
    [
        (functions.interaction(2, 1), (0, 1), False),
        (functions.interaction(2, 2), (0, 1), True),
        (functions.interaction(2, 2), (0, 2), False),
        (functions.hierarchy(2), (0, 3), True),
    ],
)
def test_which_inputs_interact(function, pair, interacts):
    x = np.random.default_rng(0).uniform(-1, 0.5, (20, 4))
    a, b = 0.5 * np.eye(4)[list(pair)]
    mixed = function(x + a + b) - function(x + a) - function(x + b) + function(x)
    assert (np.abs(mixed).max() > 1e-9) == interacts


def test_errors_in_value_and_gradient_match_their_integrals():
    problem = fitting.problem_of(lambda x: x[:, 0] ** 2, 2, noise=0.0)

    def estimate(x):
        return 3 * x[:, 1]

    assert regression.squared_error(estimate, problem, 50_000) == pytest.approx(1 / 5 + 3, rel=0.02)
    assert regression.squared_gradient_error(estimate, problem, 50_000) == pytest.approx(4 / 3 + 9, rel=0.01)


@pytest.mark.parametrize("loss", LOSSES)
def test_excess_risks_match_a_numerical_minimum(loss):
    phi, reach = LOSSES[loss]
    etas, scores = [0.05, 0.4, 0.7, 0.9], [-0.45, 0.2, -0.1, 0.4]

    def risk(f, eta):
        return eta * phi(f) + (1 - eta) * phi(-f)

    least = [minimize_scalar(risk, bounds=(-reach, reach), args=(eta,), options={"xatol": 1e-9}).fun for eta in etas]
    excess = classification.excess_risks(np.array(scores), np.array(etas), loss, 100)
    assert excess["excess_risk"] == pytest.approx(np.mean(list(map(risk, scores, etas))) - np.mean(least), abs=1e-6)
    assert excess["excess_misclassification"] == pytest.approx((0.2 + 0.4) / 4)


def test_inputs_lie_at_the_radius_from_a_manifold_whose_coordinates_are_uniform():
    problem = near_manifold(lambda u: u, intrinsic=2, ambient=30, radius=0.1)
    x = fitting.integration_points(problem, 4000)
    np.testing.assert_allclose(np.linalg.norm(x, axis=1) ** 2, 2 + 0.1**2)
    assert (np.linalg.svd(x, compute_uv=False) > 10).sum() == 4
    np.testing.assert_allclose(np.quantile(problem.truth(x), [0, 0.25, 0.75, 1]), [-1, -0.5, 0.5, 1], atol=0.04)
