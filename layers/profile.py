"""A signal's shape at fixed fractions of its length, its extremes over intervals, and its spectrum."""

from typing import Any

import keras

from zoo.layers.arguments import count
from zoo.layers.namespace import KERAS
from zoo.layers.signals import channels_of, flattened
from zoo.layers.weighted import WeightedLayer
from zoo.networks.profile import ProfileNetwork

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class SignalProfile(WeightedLayer):
    """Signals `(batch, positions, channels)`, or flattened, to `(batch, num_features)`, each tanh(gain·u + bias).

    NaN after a signal's last sample is padding. The signal is halved again and again, as in `FilterBank`. A level
    counts if a signal of the usual `length` has N samples there, from 4 to `points`; its lines are the channels, their
    differences, and the differences of those. The measures u are, in this order:

    - at each level, every line at N places, evenly spread over the signal's own length;
    - at the first, third and fifth level, every line's largest value, largest negative and mean size over up to 64
      equal intervals, then over half as many, and so on down to one;
    - for each channel, the fourth root of the mean power in Hann-windowed frames of up to 512 samples, which are evenly
      spread too. Frequencies are per sample, whatever the signal's length.

    Weights: `gain` and `bias`, each `(num_features,)`, and each with a regulariser and a constraint.
    """

    def __init__(
        self,
        length: int,
        channels: int = 1,
        points: int = 2048,
        gain_regularizer: Any = None,
        bias_regularizer: Any = None,
        gain_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.network = ProfileNetwork(count("length", length), count("channels", channels), count("points", points))
        self._configure("gain", regularizer=gain_regularizer, constraint=gain_constraint)
        self._configure("bias", regularizer=bias_regularizer, constraint=bias_constraint)
        self.input_spec = keras.InputSpec(min_ndim=2, max_ndim=3)

    def build(self, input_shape: Shape) -> None:
        channels_of(input_shape, self.network.channels)
        self.gain = self._add("gain", (self.network.features,), initializer="ones")
        self.bias = self._add("bias", (self.network.features,), initializer="zeros")

    def call(self, inputs: Any) -> Any:
        return self.network.pooled([self.gain, self.bias], flattened(inputs), KERAS)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self.network.features)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **{n: getattr(self.network, n) for n in ("length", "channels", "points")}}
