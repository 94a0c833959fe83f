import keras
import numpy as np
import pytest
from keras import ops
from scipy.linalg import toeplitz

from zoo.layers import FilterBank, SignalProfile


def convolution_matrix(taps, dilation, length):
    """The Toeplitz matrix whose row i has tap j in column i + (j - middle)·dilation."""
    diagonals = {(j - len(taps) // 2) * dilation: tap for j, tap in enumerate(taps)}
    return toeplitz([diagonals.get(-i, 0) for i in range(length)], [diagonals.get(i, 0) for i in range(length)])


def stated_features(signal, scales, mixing, kernel, bias, normalize=False):
    """One `signal (length, channels)`, one filter at a time."""
    differences = np.vstack([0 * signal[:1], signal[1:] - signal[:-1]])
    features = []
    for s, (halvings, dilation) in enumerate(scales):
        views = [signal, differences, abs(differences)]
        for _ in range(halvings):
            views = [(convolution_matrix([0.25, 0.5, 0.25], 1, len(view)) @ view)[::2] for view in views]
        streams = [view @ mixture for view, mixtures in zip(views, mixing[s], strict=True) for mixture in mixtures]
        for stream, filters, biases in zip(streams, kernel[s], bias[s], strict=True):
            z = np.array([convolution_matrix(taps, dilation, len(stream)) @ stream for taps in filters])
            patches = [convolution_matrix(tap, dilation, len(stream)) @ stream for tap in np.eye(9)]
            z = z / np.sqrt(1 + normalize * 9 * np.var(patches, axis=0)) + biases[:, None]
            a, half = np.maximum(z, 0) - np.maximum(z - 6, 0), len(z) // 2
            t = (np.arange(len(stream)) + 0.5) / len(stream)
            features += [np.mean(ramp * np.cos(np.pi * j * t)) for ramp in a for j in (0, 1 + s % 3, 4 + 3 * s % 7)]
            features += list(z.max(axis=1))
            fours = [a[[k, k + 1, half + k, half + k + 1]] for k in range(half - 1)]
            features += [np.sqrt(0.03 + four.min(axis=0).mean()) for four in fours]
    return features


@pytest.mark.parametrize(("length", "channels", "mixtures"), [(1, 1, 1), (2, 1, 1), (21, 3, 2), (32, 1, 1)])
def test_it_is_toeplitz_matrices_and_pooling(length, channels, mixtures):
    scales, random = [(0, 1), (0, 3), (1, 2), (2, 1)], np.random.default_rng(0)
    layer = FilterBank(scales, 6, channels, mixtures, keep_samples=True)
    layer.build((None, length * channels))
    mixing, kernel, bias = (random.normal(size=weight.shape) for weight in layer.weights)
    layer.set_weights([mixing, 2 * kernel, bias + 3])
    x = random.normal(size=(2, length * channels))
    expected = [[*stated_features(row.reshape(length, -1), scales, mixing, 2 * kernel, bias + 3), *row] for row in x]
    np.testing.assert_allclose(ops.convert_to_numpy(layer(x)), expected, atol=3e-5)


@pytest.mark.parametrize("normalize", [False, True])
def test_padding_changes_nothing_and_a_blank_is_zero(normalize):
    scales, random = [(0, 1), (1, 3), (3, 2)], np.random.default_rng(0)
    layer = FilterBank(scales, 4, channels=2, normalize=normalize, dtype="float64")
    layer.build((None, None))
    layer.set_weights(weights := [random.normal(1, size=weight.shape) for weight in layer.weights])
    x, lengths = random.normal(size=(4, 30, 2)), np.array([30, 17, 2, 1])
    x[np.arange(30) >= lengths[:, None]] = x[1, 16, 0] = x[0, 3] = np.nan
    expected = [stated_features(np.nan_to_num(x[i, :n]), scales, *weights, normalize) for i, n in enumerate(lengths)]
    np.testing.assert_allclose(ops.convert_to_numpy(layer(x.reshape(4, -1))), expected, atol=1e-9)


@pytest.mark.parametrize("length", [1, 8, 31])
def test_stretching_is_linear_interpolation(length):
    random, layer = np.random.default_rng(0), FilterBank([(0, 2)], 4, stretch=20, dtype="float64")
    layer.build((None, None))
    layer.set_weights(weights := [random.normal(1, size=weight.shape) for weight in layer.weights])
    signal = random.normal(size=length)
    stretched = np.interp(np.linspace(0, length - 1, 20), np.arange(length), signal)
    actual = ops.convert_to_numpy(layer(np.append(signal, np.nan)[None]))[0]
    np.testing.assert_allclose(actual, stated_features(stretched[:, None], [(0, 2)], *weights), atol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "word"),
    [(([], 4), "scales"), (([(0, 0)], 4), "scales"), (([(0, 1)], 5), "filters"), (([(0, 1)], 4, 3), "channels")],
)
def test_a_bad_argument_is_named(arguments, word):
    with pytest.raises(ValueError, match=word):
        FilterBank(*arguments).build((None, 10))


@pytest.mark.parametrize("layer", [lambda: FilterBank(channels=2), lambda: SignalProfile(8, 2)])
def test_a_signal_may_have_an_axis_for_its_channels_and_an_open_length(layer):
    x, layer = np.random.default_rng(0).normal(size=(3, 9, 2)).astype("float32"), layer()
    model = keras.Sequential([keras.Input((None, 2)), layer])
    np.testing.assert_array_equal(model(x), layer(x.reshape(3, 18)))
    with pytest.raises(ValueError, match="have 3 channels"):
        type(layer).from_config(layer.get_config())(keras.Input((9, 3)))
