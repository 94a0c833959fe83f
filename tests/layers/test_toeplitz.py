import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.layers import Downsampling, ToeplitzConv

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
