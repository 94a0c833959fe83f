"""Layers that turn a network's outputs into an answer in the user's terms."""

from typing import Any

import keras
from keras import ops

from zoo.layers.columns import Numbers
from zoo.layers.fitted import Fitted

LINKS = ("linear", "logistic", "softmax")


@keras.saving.register_keras_serializable("zoo")
class TargetUnits(Fitted):
    """`centre + scale·f`, with an entry of each for every target."""

    def __init__(self, centre: Numbers, scale: Numbers, **kwargs: Any) -> None:
        super().__init__({"centre": centre, "scale": scale}, **kwargs)

    def call(self, inputs: Any) -> Any:
        return inputs * self.constant("scale") + self.constant("centre")

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape


@keras.saving.register_keras_serializable("zoo")
class Interval(Fitted):
    """The ends `prediction ∓ radius·exp(spread)·(1 + widening·excess)` of a prediction interval.

    Inputs: `[prediction (batch, targets), excess (batch,)]`, and `spread (batch, targets)` if it is not 0.
    The rows that calibrate `radius` say nothing of the world outside their range, hence the last factor.
    """

    def __init__(self, radius: Numbers, widening: float = 4.0, **kwargs: Any) -> None:
        super().__init__({"radius": radius, "widening": widening}, **kwargs)

    def call(self, inputs: list[Any]) -> tuple[Any, Any]:
        prediction, excess, *spread = inputs
        radius = self.value("radius")
        reach = ops.expand_dims(excess, 1) * self.constant(radius * self.value("widening")) + self.constant(radius)
        if spread:
            reach = reach * ops.exp(spread[0])
        return prediction - reach, prediction + reach

    def compute_output_shape(self, input_shape: list[tuple[Any, ...]]) -> tuple[Any, Any]:
        return input_shape[0], input_shape[0]


@keras.saving.register_keras_serializable("zoo")
class ClassProbabilities(Fitted):
    """Scores to probabilities: `(batch, 1)` to `(batch, 2)`, or `(batch, classes)` to the same shape.

    With z = slope·f, the `linear` link is 0.5 + z and the `logistic` link is σ(z). Each class's score then stands
    for that class against the rest, and the results are divided by their sum. `softmax` is softmax(z).
    """

    def __init__(self, link: str, slope: float = 1.0, **kwargs: Any) -> None:
        if link not in LINKS:
            raise ValueError(f"`link` must be one of {LINKS}. Received: link={link!r}")
        super().__init__({"link": link, "slope": slope}, **kwargs)
        self.link = link

    def call(self, inputs: Any) -> Any:
        z = inputs * self.constant("slope")
        if inputs.shape[1] == 1:
            z = z * self.constant([-1, 1]) if self.link != "softmax" else z * self.constant([0, 1])
        if self.link == "softmax":
            return ops.softmax(z)
        odds = ops.sigmoid(z) if self.link == "logistic" else z + self.constant(0.5)
        odds = ops.maximum(odds, self.constant(1e-6))  # no class is ever ruled out, and the sum is never 0
        return odds / ops.sum(odds, axis=1, keepdims=True)

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (input_shape[0], max(input_shape[1], 2))
