"""The range of the training data, beyond which a row is flagged."""

import numpy as np

from zoo.data.schema import Schema
from zoo.transforms.novelty import InputRange


def input_range(schema: Schema) -> InputRange:
    low, high = np.array([(column.low, column.high) for column in schema.columns]).T
    if schema.shape:
        # One position of a signal sees few values, so it is judged by the range of its whole channel.
        channels = schema.shape[-1] if len(schema.shape) > 1 else 1
        low = np.tile(low.reshape(-1, channels).min(axis=0), len(low) // channels)
        high = np.tile(high.reshape(-1, channels).max(axis=0), len(high) // channels)
    high = np.where(high > low, high, low + np.maximum(np.abs(low), 1) * 1e-6)
    return InputRange(low, high, np.array([column.kind == "category" for column in schema.columns]))
