"""Update rules. They are pure functions of arrays, and each engine applies these very functions to its own arrays."""

from typing import Any

MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99


def gradient_step(weights: Any, gradient: Any, step_size: Any) -> Any:
    """Kohler's equation 13."""
    return weights - step_size * gradient


def project(weights: Any, centre: Any, radius: Any, ops: Any) -> Any:
    """The nearest point in the ball around `centre`: Lemma 1's projection. `ops` is NumPy or `keras.ops`."""
    away = weights - centre
    return centre + away * (radius / ops.maximum(ops.sqrt(ops.sum(away * away)), radius))


def adam_direction(mean: Any, square: Any, gradient: Any, constants: Any, ops: Any) -> Any:
    """Adam's direction of ascent, and its two new running moments. `constants` is `ADAM` in the weights' precision."""
    forget_mean, forget_square, floor, tiny = constants
    gradient = gradient + tiny  # a moment that decays to zero would become a slow, denormal number
    mean = mean + forget_mean * (gradient - mean)
    square = square + forget_square * (gradient * gradient - square)
    return mean / (ops.sqrt(square) + floor), mean, square


def decayed_step(weight: Any, direction: Any, step: Any, shrink: Any) -> Any:
    """A step with decoupled weight decay."""
    return weight - shrink * weight - step * direction


ADAM = (1 - MOMENTUM, 1 - SQUARE_MOMENTUM, 1e-10, 1e-16)
