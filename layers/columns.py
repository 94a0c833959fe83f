"""Layers that read raw columns: numbers as they are, a category as its code, and NaN for a blank."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from zoo.layers.fitted import Fitted

Numbers = Sequence[float] | np.ndarray
Indices = Sequence[int] | np.ndarray


@keras.saving.register_keras_serializable("zoo")
class ColumnScaling(Fitted):
    """Raw columns `(batch, C)` to features: the scaled numbers, then the indicators, then the blank flags.

    A number x becomes `scale·g(x - centre) + shift`, and 0 if it is blank. g(u) is asinh(bend·u), which is straight
    near the centre and logarithmic in the tails, or u itself when no column is bent.

    Args:
        numeric: the columns that hold numbers; `centre`, `bend`, `scale` and `shift` have an entry for each.
        coded, codes: indicator j is 1 where column `coded[j]` equals `codes[j]`.
        flagged: the columns that get a flag for being blank.
        frequency: subtracted from the indicators and the flags, to centre them.
        feature_dtype: the precision of the result.
    """

    def __init__(
        self,
        numeric: Indices,
        centre: Numbers,
        scale: Numbers,
        shift: Numbers,
        bend: Numbers = (),
        coded: Indices = (),
        codes: Numbers = (),
        flagged: Indices = (),
        frequency: Numbers = (),
        feature_dtype: str = "float32",
        **kwargs: Any,
    ) -> None:
        numbers = {"numeric": numeric, "centre": centre, "scale": scale, "shift": shift, "bend": bend}
        marks = {"coded": coded, "codes": codes, "flagged": flagged, "frequency": frequency}
        super().__init__({**numbers, **marks, "feature_dtype": feature_dtype}, **kwargs)
        self.feature_dtype = feature_dtype
        self.num_features = len(numeric) + len(coded) + len(flagged)

    def call(self, inputs: Any) -> Any:
        parts, marks = [], []
        if self.value("numeric").size:
            values = self._pick(inputs, "numeric") - self.constant("centre")
            if self.value("bend").size:
                values = _asinh(values * self.constant("bend"))
            values = values * self.constant("scale") + self.constant("shift")
            parts.append(ops.where(ops.isnan(values), self.constant(0), values))
        if self.value("coded").size:
            marks.append(ops.equal(self._pick(inputs, "coded"), self.constant("codes")))
        if self.value("flagged").size:
            marks.append(ops.isnan(self._pick(inputs, "flagged")))
        if marks:
            parts.append(ops.cast(_join(marks), self.compute_dtype) - self.constant("frequency"))
        return ops.cast(_join(parts), self.feature_dtype)

    def slopes(self, inputs: Any) -> Any:
        """The derivative of each scaled number by its column, `(batch, numeric)`; 0 at a blank."""
        values = self._pick(inputs, "numeric") - self.constant("centre")
        slopes = self.constant("scale")
        if self.value("bend").size:
            bent = values * self.constant("bend")
            slopes = slopes * self.constant("bend") / ops.sqrt(bent * bent + 1)
        return ops.where(ops.isnan(values), self.constant(0), slopes)

    def compute_output_spec(self, inputs: Any) -> Any:
        return keras.KerasTensor((inputs.shape[0], self.num_features), self.feature_dtype)

    def _pick(self, inputs: Any, name: str) -> Any:
        columns = self.value(name)
        whole = np.array_equal(columns, np.arange(inputs.shape[1]))
        return inputs if whole else ops.take(inputs, columns.astype("int32"), axis=1)


@keras.saving.register_keras_serializable("zoo")
class RangeExcess(Fitted):
    """How far a row's worst column lies outside [low, high], as a share of high - low: `(batch, C)` to `(batch,)`.

    It is 0 for a row inside the range, and blanks count as inside. Where `coded` is true the column holds category
    codes instead: a negative code, which stands for an unseen category, counts as 0.5.
    """

    def __init__(self, low: Numbers, high: Numbers, coded: Sequence[bool] = (), **kwargs: Any) -> None:
        super().__init__({"low": low, "high": high, "coded": coded}, **kwargs)

    def call(self, inputs: Any) -> Any:
        low, high = self.value("low"), self.value("high")
        distance = ops.abs(inputs - self.constant((low + high) / 2)) * self.constant(1 / (high - low))
        if self.value("coded").any():
            distance = ops.where(ops.convert_to_tensor(self.value("coded")), -inputs, distance)
        half = self.constant(0.5)
        return ops.max(ops.where(ops.greater(distance, half), distance, half), axis=1) - half

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return input_shape[:1]


def _join(parts: list[Any]) -> Any:
    return ops.concatenate(parts, axis=1) if len(parts) > 1 else parts[0]


def _asinh(values: Any) -> Any:
    # Spelt out, because ONNX Runtime has no float64 Asinh; and without `abs`, whose gradient at 0 would be wrong here.
    sign = 1 - 2 * ops.cast(ops.less(values, 0), values.dtype)
    return sign * ops.log(sign * values + ops.sqrt(values * values + 1))
