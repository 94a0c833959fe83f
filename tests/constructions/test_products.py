import keras
import numpy as np
import pytest

from zoo.constructions import monomial_network, product_network
from zoo.errors import ZooError


def order(model, target, points):
    """The power of A at which the error on A·points falls."""
    wide, narrow = (np.abs(np.ravel(model(a * points)) - target(a * points)).max() for a in (0.2, 0.1))
    return np.log2(wide / narrow)


@pytest.mark.parametrize(("power", "num_neurons"), [(1, 2), (1, 5), (2, 3), (2, 6), (3, 5), (4, 6)])
def test_lemma_9(power, num_neurons):
    model = monomial_network(power, num_neurons).model
    assert order(model, lambda x: x[:, 0] ** power, np.linspace(-1, 1, 41)[:, None]) > num_neurons - 0.3


@pytest.mark.parametrize(("num_factors", "depth"), [(2, 1), (3, 2), (4, 2), (5, 3)])
def test_lemmas_10_and_11(num_factors, depth):
    model = product_network(num_factors, 7).model
    (layer,) = model.layers
    assert layer.depth == depth
    assert max(hidden.units for hidden in layer.hidden) <= 2 * 7 * num_factors
    assert order(model, lambda x: x.prod(axis=1), np.random.default_rng(0).uniform(-1, 1, (300, num_factors))) > 6.7


def test_the_reported_error_is_the_largest():
    built = monomial_network(2, 4, bound=0.5)
    x = np.linspace(-0.5, 0.5, 101)[:, None]
    assert built.error == pytest.approx(np.abs(np.asarray(built.model(x)) - x**2).max())


@pytest.mark.parametrize(("build", "arguments"), [(monomial_network, (3, 3)), (product_network, (2, 2))])
def test_too_few_neurons(build, arguments):
    with pytest.raises(ZooError, match="num_neurons"):
        build(*arguments)


def test_a_backend_that_would_round_to_float32_is_refused(monkeypatch):
    monkeypatch.setattr(keras.config, "x64_mode", lambda: "off")
    with pytest.raises(ZooError, match="KERAS_X64_MODE"):
        monomial_network(2, 4)
