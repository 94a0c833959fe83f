from functools import reduce
from itertools import pairwise

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from zoo.constructions import dense_to_toeplitz, free_parameters
from zoo.constructions.factoring import factor_filter
from zoo.errors import ZooError
from zoo.layers import Downsampling, ToeplitzConv


def random_network(sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.normal(0, np.sqrt(2 / m), (m, n)), rng.normal(0, 0.5, n)) for m, n in pairwise(sizes)]


def assert_equal_cnn(pairs, bound=1.0, filter_length=8):
    model = dense_to_toeplitz(pairs, bound, filter_length).model
    inputs = hidden = np.random.default_rng(1).uniform(-bound, bound, (200, len(pairs[0][0])))
    for kernel, bias in pairs:
        expected = hidden @ kernel + bias
        hidden = np.maximum(expected, 0)
    np.testing.assert_allclose(model(inputs), expected, rtol=0, atol=1e-8)
    assert {type(layer) for layer in model.layers} == {ToeplitzConv, Downsampling}
    convolutions = [layer for layer in model.layers if isinstance(layer, ToeplitzConv)]
    assert max(layer.filter_length for layer in convolutions) <= filter_length
    assert all(layer.activation is keras.activations.relu for layer in convolutions[:-1])
    assert free_parameters(model) <= 8 * sum(kernel.size + bias.size for kernel, bias in pairs)


def test_two_hidden_layers_of_width_16():
    assert_equal_cnn(random_network([16, 16, 16, 1]))


@pytest.mark.parametrize(
    ("sizes", "bound", "filter_length"),
    [([1, 1, 1], 1, 2), ([1, 7, 1, 3], 5, 2), ([5, 6, 2], 100, 3), ([3, 2], 0.01, 8)],
)
def test_other_shapes(sizes, bound, filter_length):
    assert_equal_cnn(random_network(sizes), bound, filter_length)


def test_zero_dead_and_unevenly_scaled_neurons():
    (kernel, bias), (outer, last) = random_network([4, 6, 2])
    kernel[:, [0, 5]], bias[0], bias[1] = 0, 0, -100
    kernel[:, 2], bias[2], outer[2] = kernel[:, 2] * 1e-12, bias[2] * 1e-12, outer[2] * 1e12
    assert_equal_cnn([(kernel, bias), (outer, last)])


NOISE = np.random.default_rng(0).normal(size=128)
AWKWARD = {
    "one root 40 times": np.poly(-np.ones(40)),
    "double roots": np.convolve(NOISE, NOISE),
    "zero ends": np.pad(NOISE, (11, 20)),
    "tiny ends": np.r_[1e-14, NOISE, 1e-14],
    "identity": np.eye(16)[::-1].ravel(),
    "ones": np.ones(256),
    "zeros": np.zeros(30),
    "one tap": np.eye(30)[17],
}


def assert_factors(taps, filter_length):
    filters = factor_filter(taps, filter_length)
    assert max(map(len, filters)) <= filter_length + 1
    assert len(filters) <= np.ceil((len(taps) - 1) / (filter_length - 1))
    np.testing.assert_allclose(reduce(np.convolve, filters), taps, rtol=0, atol=1e-10 * np.abs(taps).max())


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_filters(name):
    assert_factors(AWKWARD[name], 8)


@settings(derandomize=True, deadline=None)
@given(arrays(float, st.integers(2, 40), elements=st.floats(-10, 10, width=32)), st.integers(2, 8))
def test_any_filter_factors(taps, filter_length):
    assert_factors(taps, filter_length)


def test_zhous_count():
    model = dense_to_toeplitz(random_network([5, 1]), filter_length=2).model
    # Two filters of 3 taps. The first bias has 7 entries, the middle 3 equal; the last has 9, one of them shifted.
    assert free_parameters(model) == 3 + 5 + 3 + 9


def test_a_keras_model_converts_and_the_result_saves(tmp_path):
    keras.utils.set_random_seed(0)
    dense = keras.Sequential(
        [
            keras.Input((3,)),
            keras.layers.Dense(4, use_bias=False),
            keras.layers.Dense(3, "relu", bias_initializer="ones"),
        ]
    )
    model = dense_to_toeplitz(dense, bound=2).model
    model.save(tmp_path / "cnn.keras")
    inputs = np.random.default_rng(0).uniform(-2, 2, (50, 3))
    np.testing.assert_allclose(model(inputs), dense(inputs), atol=1e-5)
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "cnn.keras")(inputs), model(inputs))


def with_skip_connection():
    inputs = keras.Input((3,))
    return keras.Model(inputs, keras.layers.Dense(3, "relu")(inputs) + inputs)


@pytest.mark.parametrize(
    ("network", "options", "words"),
    [
        (lambda: random_network([4, 4, 1]), {"bound": 1e12}, "Float64 cannot hold"),
        (lambda: random_network([4, 1]), {"filter_length": 1}, "filter_length"),
        (lambda: random_network([4, 1]), {"bound": 0}, "bound"),
        (lambda: random_network([100, 100]), {}, "too large"),
        (lambda: random_network([12] * 11), {"filter_length": 2}, "Raise `filter_length`"),
        (lambda: random_network([4, 3]) * 2, {}, "Layer 2"),
        (lambda: [([[np.nan]], [0])], {}, "NaN"),
        (lambda: [], {}, "no layers"),
        (lambda: "model.keras", {}, "pairs"),
        (lambda: keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, "tanh")]), {}, "relu"),
        (lambda: keras.Sequential([keras.layers.Dense(2)]), {}, "no weights"),
        (with_skip_connection, {}, "plain chain"),
    ],
)
def test_refusals(network, options, words):
    with pytest.raises(ZooError, match=words):
        dense_to_toeplitz(network(), **options)
