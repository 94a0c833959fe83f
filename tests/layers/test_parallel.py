"""`ParallelLogistic` beside Kohler's equations 8-14, written out one neuron at a time."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from zoo.layers import InputSubsets, InputUniform, ParallelDense, ParallelLogistic, SymmetricUniform, Truncation

K, L, R, D, N = 3, 3, 2, 2, 7
X, Y = np.random.default_rng(0).normal(size=(N, D)), np.random.default_rng(1).normal(size=N)


def network(weights, x):
    outer, *inner = weights
    total = 0.0
    for k in range(K):
        values = list(x)
        for kernel, bias in zip(inner[::2], inner[1::2], strict=True):  # equations 10 and 9
            sums = [bias[k, i] + sum(kernel[k, j, i] * v for j, v in enumerate(values)) for i in range(bias.shape[1])]
            values = [1 / (1 + np.exp(-z)) for z in sums]
        total += outer[k, 0] * values[0]  # equation 8
    return total


def risk(weights):
    return sum((y - network(weights, x)) ** 2 for x, y in zip(X, Y, strict=True)) / N  # equation 12


def step(weights, size):
    """Equation 13. The imaginary part of a tiny complex step is the derivative, to rounding error."""
    moved = [array.copy() for array in weights]
    for i, array in enumerate(weights):
        for place in np.ndindex(array.shape):
            nudged = [each.astype(complex) for each in weights]
            nudged[i][place] += 1e-30j
            moved[i][place] -= size * risk(nudged).imag / 1e-30
    return moved


def test_two_steps_from_the_papers_start_are_its_estimate():
    starts = {"input_initializer": InputUniform(N, D, seed=0), "hidden_initializer": SymmetricUniform(2, seed=1)}
    layer = ParallelLogistic(K, L, R, **starts, dtype="float64")
    layer.build((None, D))
    expected = layer.get_weights()
    assert [w.shape for w in expected] == [(K, 1), (K, D, R), (K, R), (K, R, R), (K, R), (K, R, 1), (K, 1)]
    assert not expected[0].any()  # equation 11

    for _ in range(2):  # the first step moves the outer weights alone
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((Y - layer(tf.constant(X))[:, 0]) ** 2)
        for weight, slope in zip(layer.weights, tape.gradient(loss, layer.weights), strict=True):
            weight.assign_sub(0.3 * slope)
        expected = step(expected, 0.3)
    for ours, theirs in zip(layer.get_weights(), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-13)

    values = np.array([network(expected, x) for x in X])
    bound = float(np.median(np.abs(values)))
    estimate = Truncation(bound, dtype="float64")(layer(tf.constant(X)))[:, 0]
    np.testing.assert_allclose(estimate, [max(min(value, bound), -bound) for value in values], atol=1e-13)  # 14


def test_each_subnetwork_can_have_its_own_inputs():
    x, subsets = np.random.default_rng(0).normal(size=(5, 4)).astype("float32"), [[0, 1], [3, 1], [2, 3]]
    layer = ParallelDense(3, 2)
    outputs, (kernel, bias) = layer(InputSubsets(subsets)(x)), layer.get_weights()
    for k, subset in enumerate(subsets):
        np.testing.assert_allclose(outputs[:, k], x[:, subset] @ kernel[k] + bias[k], atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ParallelLogistic(0, 2, 2), "num_subnetworks=0"),
        (lambda: ParallelLogistic(2, 2.5, 2), "depth=2.5"),
        (lambda: ParallelLogistic(2, 3, [4]), "depth - 1 = 2"),
        (lambda: ParallelDense(2, 3)(keras.Input((5, 4))), r"\(batch, 2, d\)"),
        (lambda: Truncation(math.nan), "bound=nan"),
    ],
)
def test_a_bad_argument_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
