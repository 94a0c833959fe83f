"""The Keras losses beside the definitions of Shen et al., with a = y·f and η = P(Y = 1 | x)."""

import math

import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.optimize import minimize_scalar
from scipy.special import logit

from zoo import losses

B = 0.45
TABLE = {  # φ(a), the minimiser at η, and the Lipschitz constant on [-B, B]
    losses.Hinge: (lambda a: np.maximum(1 - a, 0), lambda eta: np.sign(2 * eta - 1), 1),
    losses.CrossEntropy: (lambda a: -np.log(0.5 + a), lambda eta: eta - 0.5, 1 / (0.5 - B)),
    losses.Logistic: (lambda a: np.log(1 + np.exp(-a)), logit, 1 / (1 + math.exp(-B))),
    losses.Exponential: (lambda a: np.exp(-a), lambda eta: logit(eta) / 2, math.exp(B)),
    losses.LeastSquares: (lambda a: (1 - a) ** 2, lambda eta: 2 * eta - 1, 2 * (1 + B)),
}
every_loss = pytest.mark.parametrize("kind", TABLE)


def values(loss, y, f):
    f = np.reshape(f, (-1, 1)).astype(float)
    return loss(tf.constant(np.full_like(f, y)), tf.constant(f)).numpy()


def unreduced(kind, *arguments):
    return kind(*arguments, reduction=None, dtype="float64")


@every_loss
def test_the_value_is_phi_of_the_margin_for_either_coding_of_the_labels(kind):
    f = np.linspace(-B, B, 7) if kind is losses.CrossEntropy else np.linspace(-3, 3, 13)
    for label, sign in [(1, 1), (-1, -1), (0, -1)]:
        np.testing.assert_allclose(values(unreduced(kind), label, f), TABLE[kind][0](sign * f), atol=1e-12)


@every_loss
@pytest.mark.parametrize("eta", [0.2, 0.7])
def test_the_risk_is_least_at_the_papers_minimiser(kind, eta):
    loss, reach = unreduced(kind), B if kind is losses.CrossEntropy else 3
    found = minimize_scalar(lambda f: values(loss, 1, [f, -f]) @ [eta, 1 - eta], bounds=(-reach, reach))
    assert found.x == pytest.approx(TABLE[kind][1](eta), abs=1e-3)


@every_loss
def test_a_bound_makes_it_flat_above_and_a_tangent_below(kind):
    phi, _, lipschitz = TABLE[kind]
    expected = [phi(-B) + 2 * lipschitz, phi(-B), phi(B), phi(B)]
    np.testing.assert_allclose(values(unreduced(kind, B), 1, [-B - 2, -B, B, B + 2]), expected, atol=1e-12)


def test_the_floored_cross_entropy_stops_at_its_floor():
    a, floor = np.linspace(-B, B, 19), -math.log(1 - 1 / math.log(1000))
    actual = values(unreduced(losses.FlooredCrossEntropy, 1000, B), 1, a)
    np.testing.assert_allclose(actual, np.maximum(-np.log(0.5 + a), floor), atol=1e-12)
    assert actual[-1] == pytest.approx(floor)


def test_the_logistic_loss_is_finite_far_out_and_has_its_slope_at_zero():
    np.testing.assert_allclose(values(unreduced(losses.Logistic), 1, [-1e4, 1e4]), [1e4, 0])
    f = tf.Variable([0.0])
    with tf.GradientTape() as tape:
        loss = losses.Logistic()(tf.ones(1), f)
    assert tape.gradient(loss, f).numpy().tolist() == [-0.5]


def test_several_classes_add_up_their_one_against_the_rest_losses():
    loss = losses.Hinge()(np.array([[0, 1, 0], [1, 0, 0]]), np.array([[-2, 0.5, 0.25], [1, -1, -1]]))
    assert float(loss) == pytest.approx((0 + 0.5 + 1.25) / 2)


@pytest.mark.parametrize("loss", [*(unreduced(kind, 0.3) for kind in TABLE), unreduced(losses.FlooredCrossEntropy, 99)])
def test_the_config_makes_the_same_loss(loss):
    copy, f = keras.losses.deserialize(keras.losses.serialize(loss)), np.linspace(-1, 1, 9)
    np.testing.assert_array_equal(values(copy, 1, f), values(loss, 1, f))


@pytest.mark.parametrize(("kind", "bound"), [(losses.CrossEntropy, 0.5), (losses.Hinge, 0), (losses.Logistic, -1)])
def test_a_bad_bound_is_refused(kind, bound):
    with pytest.raises(ValueError, match="`bound` must"):
        kind(bound)
