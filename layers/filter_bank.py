"""Many Toeplitz filters side by side, at several scales, pooled over time."""

from collections.abc import Sequence
from typing import Any

import keras

from zoo.layers.arguments import count
from zoo.layers.namespace import KERAS
from zoo.layers.signals import channels_of, flattened
from zoo.layers.weighted import WeightedLayer
from zoo.networks.filter_bank import BankNetwork

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class FilterBank(WeightedLayer):
    """Signals `(batch, length, channels)`, or `(batch, length·channels)`, to pooled features `(batch, num_features)`.

    The bank looks at three views of a signal: the signal itself, its differences, and their sizes. A scale (h, δ)
    halves the views h times, each time convolving with (1, 2, 1)/4 and downsampling by 2. It then mixes the channels
    of each view into streams. Each stream goes through K filters of nine taps, δ apart, with zeros beyond the ends:
    z = Tx + b with T Toeplitz. The ramp of z is a = relu(z) - relu(z - 6). A stream's features are, in this order:

    - for each filter, the means of a·cos(πjt), where t runs from 0 to 1: how often it fires, and where. At scale
      number s, j is 0, 1 + (s mod 3) and 4 + (3s mod 7), so that the scales between them resolve ten frequencies;
    - for each filter, the largest z;
    - for k below K/2 - 1, √(0.03 + the mean of the least ramp among filters k, k + 1, K/2 + k and K/2 + k + 1):
      how often four filters fire together.

    NaN after a signal's last sample is padding, and changes no feature. Any other NaN counts as 0.

    Weights: `mixing (scales, 3, mixtures, channels)`, `kernel (scales, 3·mixtures, K, 9)` and
    `bias (scales, 3·mixtures, K)`. Tap j multiplies the sample (j - 4)·δ places ahead. Each has a regulariser and a
    constraint.

    Args:
        scales: pairs (h, δ).
        filters: K, an even number of at least 4.
        channels: needed only for flattened signals of several.
        mixtures: the streams made from each view at each scale.
        keep_samples: end the features with the inputs themselves, which then need one length.
        normalize: divide Tx by √(1 + the sum of squared deviations of the nine samples), so that a filter responds to
            their shape and hardly to their size.
        stretch: first interpolate each signal to this many samples, so that the features ignore its speed.
    """

    def __init__(
        self,
        scales: Sequence[Sequence[int]] = ((0, 1), (1, 1), (2, 1)),
        filters: int = 8,
        channels: int | None = None,
        mixtures: int = 1,
        keep_samples: bool = False,
        kernel_initializer: Any = "random_uniform",  # JAX fails to draw float64 normal numbers under Keras
        normalize: bool = False,
        stretch: int | None = None,
        kernel_regularizer: Any = None,
        mixing_regularizer: Any = None,
        bias_regularizer: Any = None,
        kernel_constraint: Any = None,
        mixing_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not len(scales) or any(halvings < 0 or dilation < 1 for halvings, dilation in scales):
            raise ValueError(f"`scales` must be pairs (halvings ≥ 0, dilation ≥ 1). Received: scales={scales!r}")
        if count("filters", filters) % 2 or filters < 4:
            raise ValueError(f"`filters` must be even and at least 4. Received: filters={filters!r}")
        if keep_samples and stretch:
            raise ValueError("`keep_samples` needs one length, and `stretch` is for several. Give only one of them.")
        self.scales = tuple((int(halvings), int(dilation)) for halvings, dilation in scales)
        self.filters, self.keep_samples, self.normalize = int(filters), keep_samples, normalize
        self.channels, self.mixtures = (
            None if channels is None else count("channels", channels),
            count("mixtures", mixtures),
        )
        self.stretch = None if stretch is None else count("stretch", stretch)
        self._configure(
            "kernel", initializer=kernel_initializer, regularizer=kernel_regularizer, constraint=kernel_constraint
        )
        self._configure("mixing", regularizer=mixing_regularizer, constraint=mixing_constraint)
        self._configure("bias", regularizer=bias_regularizer, constraint=bias_constraint)
        self.input_spec = keras.InputSpec(min_ndim=2, max_ndim=3)

    def build(self, input_shape: Shape) -> None:
        mixing, taps, biases = self._network(input_shape).shapes
        self.mixing = self._add("mixing", mixing, initializer=self.kernel_initializer)
        self.kernel, self.bias = self._add("kernel", taps), self._add("bias", biases, initializer="zeros")

    def call(self, inputs: Any) -> Any:
        return self._network(inputs.shape).pooled([self.mixing, self.kernel, self.bias], flattened(inputs), KERAS)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self._network(input_shape).features)

    def _network(self, input_shape: Shape) -> BankNetwork:
        channels = channels_of(input_shape, self.channels)
        sizes = (channels, self.scales, self.filters, self.mixtures, self.keep_samples)
        length = self.stretch or (input_shape[1] or 0) // (channels if len(input_shape) == 2 else 1)
        return BankNetwork(length, *sizes, normalize=self.normalize, stretch=bool(self.stretch))

    def get_config(self) -> dict[str, Any]:
        names = ("scales", "filters", "channels", "mixtures", "keep_samples", "normalize", "stretch")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
