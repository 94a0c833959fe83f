import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.layers import Downsampling, NearIdentity, ToeplitzConv

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@quick
@given(st.integers(1, 20), st.integers(1, 12), st.sampled_from(["float32", "float64"]))
def test_the_layer_is_a_product_with_the_toeplitz_matrix(d, s, dtype):
    random = np.random.default_rng([d, s])
    x, taps, bias = random.normal(size=(4, d)), random.normal(size=s + 1), random.normal(size=d + s)
    matrix = np.array([[taps[i - k] if 0 <= i - k <= s else 0 for k in range(d)] for i in range(d + s)])
    layer = ToeplitzConv(s, dtype=dtype)
    layer.build((None, d))
    layer.set_weights([taps, bias])
    expected = np.maximum(x @ matrix.T + bias, 0)
    np.testing.assert_allclose(layer(tf.constant(x, dtype)), expected, atol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("shape", "filters"), [((7, 3), 2), ((7, 1), 1), ((7,), 4)])
def test_each_filter_adds_up_a_convolution_of_each_channel(shape, filters, dtype):
    random, layer = np.random.default_rng(0), ToeplitzConv(2, None, filters=filters, dtype=dtype)
    layer.build((None, *shape))
    layer.set_weights([kernel := random.normal(size=layer.kernel.shape), bias := random.normal(size=(9, filters))])
    x = random.normal(size=shape)
    expected = [sum(map(np.convolve, x.reshape(7, -1).T, taps)) for taps in kernel.T]
    np.testing.assert_allclose(
        layer(tf.constant(x[None], dtype))[0], np.transpose(expected) + bias, atol=100 * np.finfo(dtype).eps
    )


def test_an_open_length_needs_a_shared_bias_and_a_new_layer_passes_each_channel_on():
    with pytest.raises(ValueError, match="shared_bias=True"):
        ToeplitzConv(2)(keras.Input((None, 2)))
    layer = ToeplitzConv(2, None, NearIdentity(noise=0), filters=4, shared_bias=True)
    model = keras.Sequential([keras.Input((None, 2)), layer, Downsampling(2)])
    for length in (5, 8):
        x = np.random.default_rng(0).normal(size=(3, length, 2)).astype("float32")
        np.testing.assert_allclose(model(x)[:, : (length + 1) // 2], np.tile(x, 2)[:, ::2], atol=1e-6)


@quick
@given(st.integers(1, 6), st.integers(0, 20))
def test_downsampling_keeps_entries_m_2m_and_so_on(m, extra):
    positions = np.arange(1, m + extra + 1, dtype="float32")[None]
    assert Downsampling(m)(positions).numpy().tolist() == [[m * i for i in range(1, (m + extra) // m + 1)]]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_memory_is_linear_in_the_length(dtype):
    length, s = 50_000, 8
    layer, x = ToeplitzConv(s, activation=None, dtype=dtype), np.random.default_rng(0).normal(size=(2, length))
    layer.build((None, length))

    @tf.function(autograph=False)
    def both_ways(x):
        with tf.GradientTape() as tape:
            outputs = layer(x)
        return outputs, tape.gradient(outputs, layer.weights)

    function = both_ways.get_concrete_function(tf.TensorSpec(x.shape, dtype))
    sizes = [tensor.shape.num_elements() for node in function.graph.get_operations() for tensor in node.outputs]
    assert x.size <= max(size or 0 for size in sizes) < 2 * x.size
    np.testing.assert_allclose(function(tf.constant(x, dtype))[0][1], np.convolve(layer.kernel, x[1]), atol=1e-5)


def test_downsampling_refuses_to_leave_nothing():
    with pytest.raises(ValueError, match="at most the length, 3"):
        Downsampling(4)(keras.Input((3,)))
