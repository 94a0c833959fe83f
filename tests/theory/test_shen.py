"""The bounds of Shen et al. against arithmetic done apart, and each loss against a brute-force search."""

import math

import numpy as np
import pytest
from pytest import approx

from zoo.errors import ZooError
from zoo.theory import losses, toeplitz


def test_section_5_for_the_cross_entropy():
    theory = toeplitz(n=10**6, d=1, smoothness=1)
    depth = 42 * 10 * 7 * 12_995
    size = 8 * 12_996 * depth
    assert (theory.depth_factor, theory.width.value, theory.depth.value, theory.size.value) == (10, 12_996, depth, size)
    assert (theory.loss.bound, theory.loss.lipschitz, theory.rate_exponent) == approx((0.4, 10, -1 / 6))
    assert theory.holder_error.value == approx(0.72)
    assert theory.approximation_error.value == approx(7.2 - math.log(0.9))
    stochastic = math.log(10) / 500 * (math.sqrt(size * depth * math.log(size) * math.log(1e6)) + math.log(20) ** 0.5)
    assert theory.stochastic_error.value == approx(stochastic, rel=1e-12)
    assert theory.excess_risk.value == approx(stochastic + 7.2 - math.log(0.9), rel=1e-12)
    assert theory.excess_misclassification == 1
    assert any("says nothing" in note for note in theory.notes)


def test_sizes_and_approximation_bounds():
    theory = toeplitz(100, 2, 2, width_factor=3, depth_factor=2, filter_length=9, norm=5, integrability=2)
    assert theory.width.value == 1444 * 16 * 16 * 9 * 25 == 83_174_400
    assert theory.depth.value == 42 * 4 * 2 * 4 * 10_396_800
    assert theory.holder_error.value == approx(18 * 5 * 9 * 8 / 36)
    prefactor = 37 * 64 * 25 * 27 / math.pi**2 * (1 + 2 * math.sqrt(2)) ** 2 * 256
    assert theory.sobolev.value_error.value == approx(prefactor / 36)
    assert theory.sobolev.derivative_error.value == approx(prefactor / 6)


def test_a_fractional_smoothness():
    theory = toeplitz(100, 4, 0.5, depth_factor=16)
    assert theory.holder_error.value == approx(18 * 2.25 * 4 / 2)
    assert theory.sobolev is None


def test_the_manifold_bounds():
    manifold = toeplitz(10**6, 100, 2, intrinsic_dimension=1, depth_factor=4, c1=3, c2=2, loss="hinge").manifold
    assert manifold.reduced_dimension == 22  # 4·log 200 = 21.2
    assert manifold.width.value == 1444 * 16 * 22**4 * 9
    assert manifold.holder_error.value == approx(20 * 4 * 9 * 10 * 22**3 * 4 ** (-2 / 11))
    assert manifold.radius.value == approx(2 * 4 ** (-2 / 11) * 9 * 10 * 22**3 * 2 / (math.sqrt(100 / 22) + 0.5))
    size, depth = manifold.size.value, manifold.depth.value
    assert manifold.stochastic_error.value == approx(0.012 * math.sqrt(size * depth * math.log(size) * math.log(1e6)))
    assert manifold.rate_exponent == approx(-1 / 13)


FLOOR = 0.5 - 1 / math.log(1000)
DEFINITIONS = {
    "hinge": (lambda a: np.maximum(1 - a, 0), 3, 1.5),
    "cross-entropy": (lambda a: -np.log(0.5 + a), 0.5 - 1e-9, 0.4),
    "floored-cross-entropy": (lambda a: np.maximum(-np.log(0.5 + a), -np.log(0.5 + FLOOR)), 0.5 - 1e-9, 0.4),
    "logistic": (lambda a: np.log(1 + np.exp(-a)), 30, 2),
    "exponential": (lambda a: np.exp(-a), 30, 2),
    "least-squares": (lambda a: (1 - a) ** 2, 3, 1.5),
}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("share", [0.5, 1])
def test_loss_constants(name, share):
    phi, reach, bound = DEFINITIONS[name]
    loss = toeplitz(1000, 1, 1, loss=name, bound=bound, truncation=share * bound).loss
    unit = np.linspace(-1, 1, 60_001)
    assert loss.largest == approx(phi(bound * unit).max())
    assert loss.lipschitz == approx(np.abs(np.diff(phi(bound * unit)) / np.diff(bound * unit)).max(), rel=1e-3)
    assert loss.truncation_error == approx(phi(share * bound * unit).min() - phi(reach * unit).min(), abs=1e-6)


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize("theta", [0.2, 0.9])
def test_calibration_is_the_cost_of_the_wrong_sign(name, theta):
    phi, reach, _ = DEFINITIONS[name]
    f, eta = np.linspace(-reach, reach, 600_001), (1 + theta) / 2
    risk = eta * phi(f) + (1 - eta) * phi(-f)
    loss = losses.floored(FLOOR) if name.startswith("floored") else losses.LOSSES[name]
    assert loss.misclassification(risk[f <= 1e-12].min() - risk.min()) == approx(theta, abs=1e-4)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_the_bound_falls_at_the_stated_rate_up_to_logarithms(name):
    small, large = (toeplitz(n, 2, 2, loss=name) for n in (10**30, 10**39))
    approximation = (large.approximation_error.log10 - small.approximation_error.log10) / 9
    stochastic = (large.stochastic_error.log10 - small.stochastic_error.log10) / 9
    assert max(approximation, stochastic) == approx(large.rate_exponent, abs=0.05)


def test_a_negative_choice_of_bound_is_replaced_and_said():
    theory = toeplitz(1000, 10, 2)
    assert theory.loss.bound == 0.25
    assert any("not positive" in note for note in theory.notes)


@pytest.mark.parametrize(
    ("constants", "words"),
    [
        ({"bound": 0.5}, "below 0.5"),
        ({"loss": "floored-cross-entropy", "bound": 1}, "below 0.5"),
        ({"bound": 0.3, "truncation": 0.4}, "at most bound"),
        ({"filter_length": 1}, "at least 2"),
        ({"filter_length": 12_997}, "at most the width"),
        ({"intrinsic_dimension": 2}, "at most d"),
        ({"loss": "huber"}, "hinge"),
    ],
)
def test_mistakes(constants, words):
    with pytest.raises(ZooError, match=words):
        toeplitz(1000, 1, 1, **constants)
