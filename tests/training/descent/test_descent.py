"""Plain gradient descent, its closed form and its flow, each against steps that are taken one by one."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo
from tests.tables import smooth
from zoo.training.descent import schedules
from zoo.training.descent.gradient_flow import chebyshev_step

EXACT = {"tune": False, "validation_fraction": 0, "scale_data": False, "dtype": "float64"}


def network_of(model):
    return model.fitted.network.blocks[0]


def subnetworks(layers, x):
    """Equations 9 and 10, one subnetwork at a time."""
    columns = []
    for k in range(len(layers[0])):
        values = x
        for layer in layers:
            values = 1 / (1 + np.exp(-(values @ layer[k, :-1] + layer[k, -1])))
        columns.append(values[:, 0])
    return np.column_stack(columns)


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 9), st.floats(1e-3, 1e3))
def test_a_chebyshev_cycle_shrinks_every_direction_and_outruns_constant_steps(power, curvature):
    count = 2**power
    sizes, curvatures = schedules.chebyshev(count, curvature), np.linspace(0, 1.5 * curvature, 2001)[1:]
    factors = np.cumprod(1 - np.outer(sizes, curvatures), axis=0)
    assert np.abs(factors[-1]).max() < 1
    assert np.abs(factors).max() <= count**2  # in the natural order these grow exponentially
    assert sizes.sum() * curvature >= 0.6 * count**2


def test_a_cycle_must_have_a_power_of_two_steps():
    with pytest.raises(ValueError, match="power of two"):
        schedules.chebyshev(12, 1.0)


def test_the_start_is_the_papers():
    x, y = smooth(50)
    constants = {"c1": 0.7, "c2": 2.0, "smoothness": 1.5, "num_subnetworks": 300, "steps": 0}
    start = network_of(zoo.train("parallel-gd", (x, y), settings={**EXACT, **constants}))
    first, *inner, outer = start.network.split(start.weights)
    for layer, bound in zip([first, *inner], [2.0 * math.log(50) * 50 ** (1 / 5), 0.7, 0.7], strict=True):
        assert 0.99 * bound < np.abs(layer).max() <= bound
        assert layer.std() == pytest.approx(bound / math.sqrt(3), rel=0.05)
    assert not outer.any()


def test_an_untuned_run_is_equations_12_to_14_and_nothing_else():
    x, y = smooth(20)
    fixed = {
        **EXACT,
        "num_subnetworks": 3,
        "depth": 2,
        "width": 2,
        "schedule": "constant",
        "step_size": 0.3,
        "c3": 0.15,
    }
    start = network_of(zoo.train("parallel-gd", (x, y), settings={**fixed, "steps": 0}))

    def outputs(weights):
        *layers, outer = start.network.split(weights)
        return subnetworks(layers, x) @ outer.ravel()

    weights = start.weights
    for _ in range(9):  # a complex step gives the derivative to rounding error
        risks = [np.mean((y - outputs(weights + 1e-20j * unit)) ** 2) for unit in np.eye(len(weights))]
        weights = weights - 0.3 * np.imag(risks) / 1e-20
    model = zoo.train("parallel-gd", (x, y), settings={**fixed, "steps": 9})
    np.testing.assert_allclose(network_of(model).weights, weights, atol=1e-12)
    bound = 0.15 * math.log(20)
    assert (np.abs(outputs(weights)) > bound).any()
    np.testing.assert_allclose(model.run(x)["prediction"][:, 0], outputs(weights).clip(-bound, bound), atol=1e-12)


def test_the_closed_form_equals_literal_steps_on_duplicate_rows():
    x, y = (np.concatenate([part, part[:15]]) for part in smooth(40))
    model = zoo.train("parallel-outer", (x, y), settings={**EXACT, "num_subnetworks": 60, "steps": 100_000})
    trained = network_of(model)
    *layers, outer = trained.network.split(trained.weights)
    values, literal = subnetworks(layers, x), np.zeros(60)
    for _ in range(100_000):
        literal -= model.settings["step_size"] * 2 * values.T @ (values @ literal - y) / len(y)
    assert np.abs(values @ (outer.ravel() - literal)).max() < 1e-6 * y.std()
    assert model.history[-1]["risk"] == pytest.approx(np.mean((values @ literal - y) ** 2))


def test_the_theorems_schedule_and_its_flow_against_100000_literal_steps():
    x, y = smooth(40, inputs=1)
    constants = {"schedule": "theorem", "num_subnetworks": 4, "smoothness": 1, "c3": 1.0, "c5": 2.0, "c6": 6000}
    flow, literal = (
        zoo.train("parallel-gd", (x, y), settings={**EXACT, **constants, "stepping": each})
        for each in ("flow", "literal")
    )
    assert (flow.settings["depth"], flow.settings["width"]) == (1, 18)  # q = 0: ⌈log₂ 1⌉ + 1 and 2·3²
    assert flow.card["details"] == {"steps": math.ceil(6000 * 4**3 / math.log(40)), "step_size": 2 / (40 * 4**3)}
    assert literal.history[-1]["step"] == flow.card["details"]["steps"] > 100_000
    assert literal.history[-1]["risk"] < literal.history[0]["risk"] / 3
    assert np.abs(flow.run(x)["prediction"] - literal.run(x)["prediction"]).max() < 1e-3 * y.std()
    assert any("not taken one by one" in line for line in flow.card["departures"])


def test_the_integrator_has_order_two_and_is_stable_on_a_stiff_flow():
    rates = np.array([1.0, 5000.0])

    def error(strides):
        w = np.ones(2)
        for _ in range(strides):
            w = chebyshev_step(lambda w: -rates * w, w, -rates * w, 1 / strides, 40)
        assert abs(w[1]) < 1
        return abs(w[0] - math.exp(-1))

    assert error(10) / error(20) == pytest.approx(4, rel=0.1)


def test_projection_keeps_every_step_in_the_ball():
    free, held = (
        zoo.train("parallel-gd", smooth(), settings={"num_subnetworks": 8, "steps": 256, "tune": False, **each}).history
        for each in ({}, {"radius": 0.5})
    )
    assert free[-1]["distance"] > 1
    assert max(line["distance"] for line in held) == pytest.approx(0.5, rel=1e-5)
    assert all(line["gradient_norm"] > 0 for line in held)


def test_a_diverging_run_stops_with_a_message_and_leaves_nothing(tmp_path):
    wild = {"schedule": "constant", "step_size": 50.0, "steps": 200}
    with pytest.raises(zoo.ZooError, match=r"diverged.*allows steps below"):
        zoo.train("parallel-gd", smooth(), settings=wild, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_chebyshev_steps_go_much_further_than_constant_ones():
    risks = [
        zoo.train("parallel-gd", smooth(), settings={"schedule": each, "steps": 512, "tune": False}).history[-1]["risk"]
        for each in ("constant", "chebyshev")
    ]
    assert risks[1] < risks[0] / 3
