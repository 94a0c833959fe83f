"""Drawing a filter bank: random filters, with their ramps placed where the training signals respond."""

import numpy as np

from zoo.networks.arrays import NUMPY
from zoo.networks.filter_bank import RAMP, TAPS, VIEWS, BankNetwork

_FILTERS_TO_A_MIXTURE = 16
_MOST_MIXED = 8
_PROBES = 512
_RAMP_SHARE = 0.1
_MOTIF_SHARE = 0.5
_MOTIF_PATCHES = 16


def layout(length: int, channels: int, filters: float, normalize: bool) -> BankNetwork:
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
    return BankNetwork(length, channels, tuple(scales), each, mixtures, False, normalize=normalize)


def draw(bank: BankNetwork, x: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The flat weights. Each ramp rises across a tenth of its filter's responses to x, at a random quantile."""
    weights = np.zeros(bank.size, x.dtype)
    mixing, kernel, bias = bank.split(weights)
    mixing[:] = _mixing(mixing.shape, random)
    pyramid, rows = bank.pyramid(x, NUMPY), np.arange(_PROBES) % len(x)
    for scale, (halvings, dilation) in enumerate(bank.scales):
        views = pyramid[halvings]
        places = random.integers(views.lengths[rows, 0, 0].astype(int)) + dilation * (
            np.arange(TAPS)[:, None] - TAPS // 2
        )
        inside = (places >= 0) & (places < views.values.shape[2])
        probes = views.values[rows, :, places * inside] * inside[..., None]
        probes = probes.transpose(2, 0, 1).reshape(VIEWS, bank.channels, -1)
        patches, taps = (mixing[scale] @ probes).reshape(-1, TAPS, _PROBES), _taps(kernel.shape[1:], random)
        # Tied responses, as on a flat stretch, would make the ramp a step, and rounding would decide its side.
        rounding = 1e-3 * np.abs(patches).mean(axis=(1, 2))[:, None]
        if bank.normalize:
            patches -= patches.mean(axis=1, keepdims=True)
            sizes = np.linalg.norm(patches, axis=1)
            faint = 0.1 * np.sqrt(sizes).mean(axis=1, keepdims=True) ** 2 + rounding
            faint[faint == 0] = 1
            mixing[scale] /= faint.reshape(VIEWS, -1, 1)
            patches, rounding = patches / np.hypot(sizes, faint)[:, None], 0.05
            taps = np.where(random.random((*taps.shape[:2], 1)) < _MOTIF_SHARE, _motifs(patches, bank, random), taps)
            taps -= taps.mean(axis=2, keepdims=True)
        responses = np.sort(taps.astype(x.dtype) @ patches, axis=2)

        # Below the median more often than not, so that four filters fire together often enough to count.
        levels = ((_ranks(taps.shape[:2], random) + 0.5) / bank.filters) ** 1.3
        ends = np.clip(levels[..., None] + _RAMP_SHARE * np.array([-0.5, 0.5]), 0, 1)
        low, high = np.moveaxis(np.take_along_axis(responses, (ends * (_PROBES - 1)).astype(int), axis=2), 2, 0)
        least = 0.02 * responses.std(axis=2) + rounding
        rise = np.maximum(high - low, np.where(least > 0, least, 1))
        kernel[scale], bias[scale] = RAMP * taps / rise[..., None], RAMP / 2 * (1 - (low + high) / rise)
    return weights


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


def _motifs(patches: np.ndarray, bank: BankNetwork, random: np.random.Generator) -> np.ndarray:
    """Filters shaped like the signals: each is the mean of the normalised patches that are most like a random one."""
    likeness = patches[:, :, random.integers(_PROBES, size=bank.filters)].mT @ patches
    least = np.partition(likeness, -_MOTIF_PATCHES, axis=2)[:, :, -_MOTIF_PATCHES, None]
    alike = (likeness >= least).astype(patches.dtype)
    return 2 * alike @ patches.mT / alike.sum(axis=2, keepdims=True)
