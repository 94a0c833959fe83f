"""Many Toeplitz filters side by side, at several scales, pooled over time."""

from collections.abc import Sequence
from typing import Any

import keras

from zoo.layers.arguments import count
from zoo.layers.namespace import KERAS
from zoo.networks.filter_bank import BankNetwork

Shape = tuple[Any, ...]


@keras.saving.register_keras_serializable("zoo")
class FilterBank(keras.layers.Layer):
    """Signals `(batch, length·channels)`, channels last, to pooled features `(batch, num_features)`.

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
    `bias (scales, 3·mixtures, K)`. Tap j multiplies the sample (j - 4)·δ places ahead.

    Args:
        scales: pairs (h, δ).
        filters: K, an even number of at least 4.
        mixtures: the streams made from each view at each scale.
        keep_samples: end the features with the inputs themselves, which then need one length.
        normalize: divide Tx by √(1 + the sum of squared deviations of the nine samples), so that a filter responds to
            their shape and hardly to their size.
        stretch: first interpolate each signal to this many samples, so that the features ignore its speed.
    """

    def __init__(
        self,
        scales: Sequence[Sequence[int]],
        filters: int,
        channels: int = 1,
        mixtures: int = 1,
        keep_samples: bool = False,
        kernel_initializer: Any = "random_uniform",  # JAX fails to draw float64 normal numbers under Keras
        normalize: bool = False,
        stretch: int | None = None,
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
        self.channels, self.mixtures = count("channels", channels), count("mixtures", mixtures)
        self.stretch = None if stretch is None else count("stretch", stretch)
        self.kernel_initializer = keras.initializers.get(kernel_initializer)
        self.input_spec = keras.InputSpec(ndim=2)

    def build(self, input_shape: Shape) -> None:
        if (input_shape[1] or 0) % self.channels:
            raise ValueError(f"`channels` must divide the {input_shape[1]} inputs. Received: channels={self.channels}")
        mixing, taps, biases = self._network(input_shape).shapes
        self.mixing = self.add_weight(name="mixing", shape=mixing, initializer=self.kernel_initializer)
        self.kernel = self.add_weight(name="kernel", shape=taps, initializer=self.kernel_initializer)
        self.bias = self.add_weight(name="bias", shape=biases, initializer="zeros")

    def call(self, inputs: Any) -> Any:
        return self._network(inputs.shape).pooled([self.mixing, self.kernel, self.bias], inputs, KERAS)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], self._network(input_shape).features)

    def _network(self, input_shape: Shape) -> BankNetwork:
        sizes = (self.channels, self.scales, self.filters, self.mixtures, self.keep_samples)
        length = self.stretch or (input_shape[1] or 0) // self.channels
        return BankNetwork(length, *sizes, normalize=self.normalize, stretch=bool(self.stretch))

    def get_config(self) -> dict[str, Any]:
        names = ("scales", "filters", "channels", "mixtures", "keep_samples", "normalize", "stretch")
        initializer = keras.initializers.serialize(self.kernel_initializer)
        return {**super().get_config(), **{n: getattr(self, n) for n in names}, "kernel_initializer": initializer}
