"""Update rules. They use arithmetic operators only, so each engine applies these very functions to its own arrays."""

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


def adam_step(weight: Any, mean: Any, square: Any, gradient: Any, step: Any, shrink: Any, constants: Any) -> Any:
    """One Adam step with decoupled decay: the new weight and its two running moments.

    `step` includes the correction for the moments' start at zero. `constants` is `ADAM` in the weights' precision.
    """
    forget_mean, forget_square, floor, half = constants
    gradient = gradient + floor * floor  # a moment that decays to zero would become a slow, denormal number
    mean = mean + forget_mean * (gradient - mean)
    square = square + forget_square * (gradient * gradient - square)
    return weight - shrink * weight - step * mean / (square**half + floor), mean, square


ADAM = (1 - MOMENTUM, 1 - SQUARE_MOMENTUM, 1e-8, 0.5)
