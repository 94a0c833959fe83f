"""The losses of Shen et al. as Keras losses, for `model.compile`.

Each is φ(y·f), summed over the last axis. A label above 0 is the positive class, so 0/1 and -1/1 both work, as
does a one-hot row for several classes. With a `bound` B, the loss is that of the net truncated at B, continued along
its tangent below -B so that the worst rows keep a gradient: apply it to the net *before* its `Truncation`.
"""

import math
from typing import Any, ClassVar

import keras
from keras import ops

from zoo.networks.losses import Loss, margin_loss


class _MarginLoss(keras.losses.Loss):
    kind: ClassVar[Any]

    def __init__(self, bound: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if bound is not None and not 0 < bound < (0.5 if self.kind == "cross-entropy" else math.inf):
            raise ValueError(f"`bound` must be above 0, and below 0.5 for cross entropy. Received: bound={bound!r}")
        self.bound = bound
        self.definition = Loss(self.kind, -bound, bound) if bound else Loss(self.kind)

    def call(self, y_true: Any, y_pred: Any) -> Any:
        if len(y_pred.shape) == 1:
            y_pred = ops.expand_dims(y_pred, -1)
        signs = 2 * ops.cast(ops.greater(y_true, 0), y_pred.dtype) - 1
        return self.definition.rows(ops.reshape(signs, ops.shape(y_pred)), y_pred, ops)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "bound": self.bound, "dtype": self.dtype}


@keras.saving.register_keras_serializable("zoo")
class Hinge(_MarginLoss):
    """φ(a) = max(1 - a, 0). Its minimiser is sign(2η - 1), which says nothing more about the probability η."""

    kind = "hinge"


@keras.saving.register_keras_serializable("zoo")
class Logistic(_MarginLoss):
    """φ(a) = log(1 + e⁻ᵃ). The probability is σ(f)."""

    kind = "logistic"


@keras.saving.register_keras_serializable("zoo")
class Exponential(_MarginLoss):
    """φ(a) = e⁻ᵃ. The probability is σ(2f)."""

    kind = "exponential"


@keras.saving.register_keras_serializable("zoo")
class LeastSquares(_MarginLoss):
    """φ(a) = (1 - a)². The probability is (1 + f)/2."""

    kind = "least-squares"


@keras.saving.register_keras_serializable("zoo")
class CrossEntropy(_MarginLoss):
    """φ(a) = -log(0.5 + a), which needs a bound below 0.5. The probability is f + 0.5."""

    kind = "cross-entropy"

    def __init__(self, bound: float = 0.45, **kwargs: Any) -> None:
        super().__init__(bound, **kwargs)


@keras.saving.register_keras_serializable("zoo")
class FlooredCrossEntropy(_MarginLoss):
    """φ(a) = max(-log(0.5 + a), -log(1 - 1/log n)) for n = `num_rows`. The bound is 0.5 - 1/log n by default."""

    kind = "cross-entropy"

    def __init__(self, num_rows: int, bound: float | None = None, **kwargs: Any) -> None:
        super().__init__(bound, **kwargs)
        self.num_rows = num_rows
        self.definition = margin_loss("floored-cross-entropy", bound, num_rows)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "num_rows": self.num_rows}
