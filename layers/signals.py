"""The two shapes that the layers for signals take: `(batch, length, channels)`, and the same flattened."""

from typing import Any

from keras import ops

from zoo.layers.namespace import KERAS


def channels_of(input_shape: tuple[Any, ...], channels: int | None) -> int:
    """The last axis of three; or else `channels`, which is 1 by default."""
    if len(input_shape) == 3 and channels not in (None, input_shape[2]):
        raise ValueError(f"The inputs have {input_shape[2]} channels. Received: channels={channels}")
    if len(input_shape) == 2 and (input_shape[1] or 0) % (channels or 1):
        raise ValueError(f"`channels` must divide the {input_shape[1]} inputs. Received: channels={channels}")
    return input_shape[2] if len(input_shape) == 3 else channels or 1


def flattened(signals: Any) -> Any:
    if len(signals.shape) == 2:
        return signals
    return ops.reshape(signals, (-1, KERAS.extent(signals, 1) * signals.shape[2]))
