"""Drawing a filter bank: random filters, with their ramps placed where the training signals respond."""

from dataclasses import replace

import numpy as np

from zoo.networks.arrays import NUMPY
from zoo.networks.filter_bank import COSINES, RAMP, TAPS, VIEWS, BankNetwork

KINDS = ("mean", "position", "peak", "together", "samples")
"""What a pooled feature can be. `FilterBank` defines each."""

_FILTERS_TO_A_MIXTURE = 16
_MOST_MIXED = 8
_MOST_SAMPLES = 2048
_PROBE_NUMBERS = 2_000_000
_PROBES = 512
_RAMP_SHARE = 0.1


def layout(length: int, channels: int, filters: float) -> BankNetwork:
    """A bank of about this many filters, whose spans grow by half-octaves until they cover the signal."""
    scales = [(0, 1)] + [
        (halvings, dilation)
        for halvings in range(length.bit_length())
        for dilation in (2, 3)
        if (TAPS - 1) * dilation <= -(-length // 2**halvings)
    ]
    each = filters / (VIEWS * len(scales))
    mixtures = max(1, round(each / _FILTERS_TO_A_MIXTURE)) if channels > 1 else 1
    each = 2 * max(2, round(each / mixtures / 2))
    return BankNetwork(length, channels, tuple(scales), each, mixtures, length * channels <= _MOST_SAMPLES)


def draw(bank: BankNetwork, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The flat weights. Each ramp rises across a tenth of its filter's responses to x, at a random quantile."""
    weights = np.zeros(bank.size, x.dtype)
    mixing, kernel, bias = bank.split(weights)
    mixing[:] = _mixing(mixing.shape, random)
    rows = x[random.permutation(len(x))[: np.clip(_PROBE_NUMBERS // bank.inputs, 8, _PROBES)]]
    pyramid = bank.pyramid(rows, NUMPY)
    for scale, (halvings, dilation) in enumerate(bank.scales):
        streams = bank.padded_streams(mixing, pyramid, scale, NUMPY)[:, :, 0].transpose(1, 2, 0)
        places = random.integers(pyramid[halvings].shape[3], size=_PROBES) + dilation * np.arange(TAPS)[:, None]
        patches = streams[:, places, np.arange(_PROBES) % len(rows)]
        taps = _taps(kernel.shape[1:], random)
        responses = np.sort(taps.astype(x.dtype) @ patches, axis=2)

        # Below the median more often than not, so that four filters fire together often enough to count.
        levels = ((_ranks(taps.shape[:2], random) + 0.5) / bank.filters) ** 1.3
        ends = np.clip(levels[..., None] + _RAMP_SHARE * np.array([-0.5, 0.5]), 0, 1)
        low, high = np.moveaxis(np.take_along_axis(responses, (ends * (_PROBES - 1)).astype(int), axis=2), 2, 0)
        # Tied responses, as on a flat stretch, would make the ramp a step, and rounding would decide its side.
        least = 0.02 * responses.std(axis=2) + 1e-3 * np.abs(streams).mean(axis=(1, 2))[:, None]
        rise = np.maximum(high - low, np.where(least > 0, least, 1))
        kernel[scale], bias[scale] = RAMP * taps / rise[..., None], RAMP / 2 * (1 - (low + high) / rise)
    return weights


def describe_features(bank: BankNetwork) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, the view that it comes from, and its kind as an index into `KINDS`."""
    stream = [0, *[1] * (COSINES - 1)] * bank.filters + [2] * bank.filters + [3] * (bank.filters // 2 - 1)
    kinds = np.tile(stream, len(bank.scales) * bank.streams)
    views = np.tile(np.repeat(np.arange(VIEWS), bank.mixtures * len(stream)), len(bank.scales))
    samples = (0, bank.inputs * bank.keep_samples)
    return np.pad(views, samples), np.pad(kinds, samples, constant_values=4)


def without_read_out(network: BankNetwork, weights: np.ndarray) -> tuple[BankNetwork, np.ndarray]:
    bank = replace(network, read_outs=0)
    return bank, weights[: bank.size]


def _ranks(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    return random.random(shape).argsort(axis=-1)


def _mixing(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Each stream takes one channel or a few, so that some streams hold the telling ones alone."""
    counts = (min(shape[-1], _MOST_MIXED) + 1) ** random.random((*shape[:-1], 1))
    signs = random.choice([-1, 1], shape)
    return signs * random.uniform(0.5, 1, shape) * (_ranks(shape, random) < counts.astype(int))


def _taps(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Filters of 3 to 9 taps. A quarter are smooth, and all but a few sum to zero and so ignore the signal's level."""
    each = (*shape[:-1], 1)
    taps = random.standard_normal(shape)
    taps = np.where(random.random(each) < 0.25, taps.cumsum(axis=-1), taps)
    used = np.abs(np.arange(TAPS) - TAPS // 2) <= random.choice([1, 2, 3, 4, 4, 4, 4, 4], each)
    return used * (taps - taps.mean(axis=-1, keepdims=True, where=used) * (random.random(each) < 0.85))
