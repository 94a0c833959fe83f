import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engines.problems import (
    INTERACTION,
    LOSSES,
    PARALLEL,
    TOEPLITZ,
    assert_close,
    automatic,
    draw,
    member_results,
)
from zoo.engines.base import Ball
from zoo.engines.fused.engine import FusedEngine
from zoo.networks.losses import SQUARED
from zoo.networks.parallel import ParallelNetwork
from zoo.networks.toeplitz import ToeplitzNetwork

quick = settings(max_examples=20, deadline=None, derandomize=True, database=None)
counts, dtypes = st.integers(1, 300), st.sampled_from(["float32", "float64"])


def check(network, count, dtype, loss):
    weights, rows = draw(network, count, dtype, loss)
    outputs, gradient = automatic(network, weights, rows, loss)
    assert_close(FusedEngine().outputs(network, weights, rows.x), outputs, dtype)
    assert_close(FusedEngine().objective(network, rows, loss).gradient(weights), gradient, dtype)
    return gradient


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize(("network", "dtype"), [(PARALLEL, "float32"), (TOEPLITZ, "float64")])
def test_every_loss_has_the_automatic_gradient(network, dtype, name):
    assert np.abs(check(network, 37, dtype, LOSSES[name])).max() > 1e-3


@st.composite
def parallel_networks(draw):
    inputs, count = draw(st.integers(1, 9)), draw(st.integers(1, 6))
    widths, seen = draw(st.lists(st.integers(1, 13), min_size=1, max_size=4)), draw(st.integers(0, inputs))
    subsets = tuple(tuple(draw(st.permutations(range(inputs)))[:seen]) for _ in range(count)) if seen else ()
    return ParallelNetwork(inputs, count, tuple(widths), draw(st.integers(1, 5)), subsets)


@st.composite
def toeplitz_networks(draw):
    stages, length = [], (inputs := draw(st.integers(1, 40)))
    for _ in range(draw(st.integers(1, 5))):
        down = draw(st.booleans())
        size = draw(st.integers(1, min(length, 4) if down else 11))
        stages.append(("down" if down else "conv", size))
        length = length // size if down else length + size
    return ToeplitzNetwork(inputs, tuple(stages), draw(st.integers(1, 5)))


@quick
@given(parallel_networks(), counts, dtypes)
def test_any_parallel_shape_has_the_automatic_gradient(network, count, dtype):
    check(network, count, dtype, SQUARED)


@quick
@given(toeplitz_networks(), counts, dtypes)
def test_any_toeplitz_shape_has_the_automatic_gradient(network, count, dtype):
    check(network, count, dtype, SQUARED)


@pytest.mark.parametrize("network", [PARALLEL, TOEPLITZ])
@pytest.mark.parametrize("name", ["logistic", "hinge", "softmax"])
def test_the_gradient_is_right_where_training_starts_with_outputs_of_zero(network, name):
    weights, rows = draw(network, loss=LOSSES[name])
    for part in network.split(weights)[-1 if network is PARALLEL else -2 :]:
        part[:] = 0
    gradient = FusedEngine().objective(network, rows, LOSSES[name]).gradient(weights)
    assert_close(gradient, automatic(network, weights, rows, LOSSES[name])[1])


@pytest.mark.parametrize("network", [PARALLEL, INTERACTION])
def test_a_contribution_is_the_output_with_the_other_subnetworks_silent(network):
    weights, rows = draw(network)
    contributions = FusedEngine().contributions(network, weights, rows.x)
    for k in range(network.num_subnetworks):
        alone = weights.copy()
        network.split(alone)[-1][np.arange(network.num_subnetworks) != k] = 0
        assert_close(contributions[:, k], automatic(network, alone, rows, SQUARED)[0])


@pytest.mark.parametrize("radius", [None, 0.05])
def test_descent_takes_plain_steps_and_stays_in_its_ball(radius):
    start, rows = draw(INTERACTION)
    expected, sizes = start, np.array([0.1, 0.3, 0.2])
    for size in sizes:
        expected = expected - size * automatic(INTERACTION, expected, rows, SQUARED)[1]
        if radius:
            assert np.linalg.norm(expected - start) > radius
            expected = start + radius * (expected - start) / np.linalg.norm(expected - start)
    objective = FusedEngine().objective(INTERACTION, rows, SQUARED)
    assert_close(objective.descend(start, sizes, radius and Ball(start, radius)), expected)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    def results(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        engine, found = FusedEngine(), []
        assert f"{threads} thread" in engine.description
        for network in (ParallelNetwork(5, 24, (9, 9, 1)), ToeplitzNetwork(150, (("conv", 7),) * 3)):
            weights, rows = draw(network, 4099, "float32")
            found.append(engine.objective(network, rows, SQUARED).gradient(weights))
            found.append(engine.outputs(network, weights, rows.x))
        return [*found, *member_results(engine, PARALLEL, "float32")]

    for alone, together in zip(results(1), results(3), strict=True):
        np.testing.assert_array_equal(alone, together)
