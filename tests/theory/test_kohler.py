"""Theorem 1 against values worked out on paper."""

import math

import pytest

from zoo.errors import ZooError
from zoo.theory import kohler, parallel


@pytest.mark.parametrize(
    ("d", "p", "depth", "width", "exponent", "rate"),
    [
        (1, 1, 1, 18, 186, -2 / 3),
        (1, 2, 2, 50, 10_200 + 500 + 6, -0.8),
        (1, 2.25, 3, 62, 31_248 + 620 + 6, -9 / 11),
        (2, 0.5, 2, 18, 1_368 + 252 + 6, -1 / 3),
        (8, 1, 4, 200, 482_400 + 7_600 + 6, -0.2),
        (8, 2, 5, 288, 1_331_712 + 10_944 + 6, -1 / 3),
    ],
)
def test_sizes_and_rate(d, p, depth, width, exponent, rate):
    theory = parallel(n=100, d=d, smoothness=p)
    assert (theory.depth, theory.width, theory.required_exponent) == (depth, width, exponent)
    assert theory.rate_exponent == pytest.approx(rate)


def test_a_feasible_run():
    theory = parallel(1000, 1, 1, num_subnetworks=10, c2=2, c3=3, c5=5, c6=7)
    assert theory.tau == pytest.approx(1 / 3)
    assert theory.input_bound == pytest.approx(138.1551)
    assert theory.truncation == pytest.approx(20.72327)
    assert theory.step_size.value == pytest.approx(5e-6) == kohler.step_size(1000, 10, 5)
    assert theory.steps.value == 338  # 7000 / 20.72 = 337.8
    assert theory.flow_time.value == pytest.approx(338 * 5e-6)
    assert theory.error_bound.value == pytest.approx(0.01)


def test_the_required_run_is_given_in_logarithms():
    theory = parallel(1000, 1, 1)
    assert theory.num_subnetworks.value is None
    assert theory.num_subnetworks.log10 == pytest.approx(558)
    assert theory.step_size.log10 == pytest.approx(-1677)
    assert theory.steps.log10 == pytest.approx(1674 - 0.839337, abs=1e-6)


def test_flow_time_survives_an_astronomical_count():
    assert parallel(1000, 10**6, 2).flow_time.value == pytest.approx(1 / 6907.755)


def test_steps_are_exact_beyond_floats():
    assert math.log10(kohler.steps(1000, 10**200, 1, 1)) == pytest.approx(600 - 0.839337, abs=1e-6)


@pytest.mark.parametrize(
    ("p", "constants", "words"),
    [(0.4, {}, "smoothness"), (1, {"c3": 0.5}, "c3·c4"), (1, {"num_subnetworks": 9}, "below")],
)
def test_a_broken_condition_is_named(p, constants, words):
    (note,) = [note for note in parallel(100, 1, p, **constants).notes if "does not apply" in note]
    assert words in note


@pytest.mark.parametrize(
    ("arguments", "constants", "words"),
    [
        ((1, 1, 1), {}, "n must be at least 2"),
        ((10, 1.5, 1), {}, "d must be a whole"),
        ((10, 1, math.nan), {}, "smoothness"),
        ((10, 1, 1), {"c5": 0}, "c5"),
        ((10, 1, 1), {"num_subnetwork": 3}, "num_subnetworks"),
    ],
)
def test_mistakes(arguments, constants, words):
    with pytest.raises(ZooError, match=words):
        parallel(*arguments, **constants)
