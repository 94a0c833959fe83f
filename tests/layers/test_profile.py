import numpy as np
import pytest
from keras import ops

from zoo.layers import SignalProfile


def stated_measures(signal, sizes, counts, frames, width):
    """Of one `signal (length, channels)`, with this many places and shortest intervals at each level."""
    places, intervals, level = [], [], signal
    for size, count in zip(sizes, counts, strict=True):
        first = np.diff(level, axis=0, prepend=level[:1])
        lines = np.hstack([level, first, np.diff(first, axis=0, prepend=first[:1])])
        places += [lines[int((i + 0.5) / size * len(level))] for i in range(size)]
        points = count and count * -(-size // count)
        even = np.array([lines[int((i + 0.5) / points * len(level))] for i in range(points)])
        while count:
            intervals += [np.hstack([part.max(0), -part.min(0), abs(part).mean(0)]) for part in np.split(even, count)]
            count //= 2
        level = np.column_stack([np.convolve(line, [0.25, 0.5, 0.25])[1:-1:2] for line in level.T])
    used = min(width, len(signal))
    hann, power = np.sin(np.pi * (np.arange(used) + 0.5) / used) ** 2, 0
    for start in (np.linspace(0, len(signal) - used, frames) + 0.25).astype(int):
        frame = signal[start : start + used].T
        power += abs(np.fft.rfft((frame - np.average(frame, 1, hann)[:, None]) * hann, width)) ** 2 / used / frames
    return np.concatenate([*places, *intervals, (power.ravel() + 1e-6) ** 0.25])


@pytest.mark.parametrize("length", [1, 7, 16, 45])
def test_it_is_places_intervals_and_a_spectrum(length):
    random, layer = np.random.default_rng(0), SignalProfile(16, channels=2, points=32, dtype="float64")
    layer.build((None, None))
    gain, bias = (random.normal(size=weight.shape) for weight in layer.weights)
    layer.set_weights([gain, bias])
    signal = random.normal(size=(length, 2))
    expected = np.tanh(gain * stated_measures(signal, [16, 8, 4], [4, 0, 2], 1, 16) + bias)
    padded = np.append(signal, np.full(6, np.nan))[None]
    np.testing.assert_allclose(ops.convert_to_numpy(layer(padded))[0], expected, atol=1e-9)


def test_a_long_signal_has_several_frames():
    layer, signal = SignalProfile(40, points=16, dtype="float64"), np.random.default_rng(0).normal(size=(53, 1))
    spectrum = stated_measures(signal, [], [], 4, 16)
    np.testing.assert_allclose(ops.convert_to_numpy(layer(signal.T))[0, -9:], np.tanh(spectrum), atol=1e-9)
