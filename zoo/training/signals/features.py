"""The networks that turn a signal into features: filter banks and a profile."""

from dataclasses import dataclass, replace

import numpy as np

from zoo.networks.arrays import NUMPY
from zoo.networks.base import Network
from zoo.networks.blocks import Block, BlockSum
from zoo.networks.filter_bank import COSINES, VIEWS, BankNetwork
from zoo.networks.padded import Padded
from zoo.networks.profile import ORDERS, ProfileNetwork
from zoo.training.signals import filters

_FILTERS = 2304
_POINTS = 2048
_PROBE_NUMBERS = 1_000_000
_PROBE_ROWS = 256
_UNEQUAL = 0.03
_STRAIGHT = 0.03
"""The gain for a standardised sample, which leaves it in the straight middle of tanh."""

_BY_VIEW = np.array([1, 1, 0.4]) / 2.4
_BY_POOLING = {False: np.array([0.2, 0.2, 0.13, 0.47]), True: np.array([0.2, 0.13, 0.6, 0.33])}
"""For a plain bank and a normalising one: the shares of the means, the cosines, the peaks and the fours."""
_BY_MEASURE = np.array([0.06, 0.35, 0.3, 0.2])
"""For a profile: the shares of the samples, their differences, the intervals and the spectrum."""


@dataclass(frozen=True)
class Kind:
    """Features of one kind, and their share of the outputs' variance before any target is seen."""

    name: str
    share: float
    columns: np.ndarray


def draw_blocks(x: np.ndarray, channels: int, effort: float, random: np.random.Generator) -> list[Block]:
    """Networks with no read-out, made for the signals x."""
    x = x[random.permutation(len(x))[: np.clip(_PROBE_NUMBERS // x.shape[1], 8, _PROBE_ROWS)]]
    lengths = Padded.of(x, channels, NUMPY).lengths
    length = int(np.median(lengths))
    banks = [filters.layout(length, channels, effort * _FILTERS, normalize) for normalize in (False, True)]
    if np.abs(lengths / length - 1).mean() > _UNEQUAL:  # it may be one gesture at different speeds
        banks += [replace(bank, stretch=True) for bank in banks]
    profile = ProfileNetwork(length, channels, max(16, int(min(effort, 4) * _POINTS / channels)))
    return [*(Block(bank, filters.draw(bank, x, random)) for bank in banks), Block(profile, _squashing(profile, x))]


def without_read_outs(trained: BlockSum) -> list[Block]:
    networks = [replace(block.network, read_outs=0) for block in trained.blocks]  # type: ignore[type-var]
    return [
        Block(network, block.weights[: network.size]) for network, block in zip(networks, trained.blocks, strict=True)
    ]


def with_read_outs(blocks: list[Block], kernel: np.ndarray, bias: np.ndarray) -> BlockSum:
    """`kernel` has a line for each feature of each block."""
    kernels, trained = np.split(kernel, np.cumsum([block.network.outputs for block in blocks])), []
    for i, block in enumerate(blocks):
        weights = np.concatenate([block.weights, kernels[i].ravel(), bias * (i == 0)], dtype=block.weights.dtype)
        trained.append(Block(replace(block.network, read_outs=len(bias)), weights))  # type: ignore[type-var]
    return BlockSum(tuple(trained))


def feature_kinds(blocks: list[Block]) -> list[Kind]:
    kinds, start = [], 0
    for block in blocks:
        network = block.network
        names, shares, codes = _bank_kinds(network) if isinstance(network, BankNetwork) else _profile_kinds(network)
        kinds += [Kind(names[code], shares[code], start + np.flatnonzero(codes == code)) for code in np.unique(codes)]
        start += network.outputs
    return kinds


def _bank_kinds(bank: BankNetwork) -> tuple[list[str], np.ndarray, np.ndarray]:
    stream = np.array([0, *[1] * (COSINES - 1)] * bank.filters + [2] * bank.filters + [3] * (bank.filters // 2 - 1))
    codes = np.tile((4 * np.arange(VIEWS).repeat(bank.mixtures)[:, None] + stream).ravel(), len(bank.scales))
    names = ["normalised filters" if bank.normalize else "filters"] * (4 * VIEWS) + ["samples"]
    shares = np.append(np.outer(_BY_VIEW, _BY_POOLING[bank.normalize]), _BY_MEASURE[0])
    return names, shares, np.pad(codes, (0, bank.features - len(codes)), constant_values=4 * VIEWS)


def _profile_kinds(profile: Network) -> tuple[list[str], np.ndarray, np.ndarray]:
    assert isinstance(profile, ProfileNetwork)
    codes = np.repeat([1, 2, 3], profile.sections)
    codes[: profile.sections[0]].reshape(-1, ORDERS, profile.channels)[:, 0] = 0
    return ["samples", "slopes", "intervals", "spectrum"], _BY_MEASURE, codes


def _squashing(profile: ProfileNetwork, x: np.ndarray) -> np.ndarray:
    """The gains and biases that put the bulk of each measure in the middle of tanh, and outliers in its flat ends."""
    measures, codes = np.sort(profile.measures(x, NUMPY), axis=0), _profile_kinds(profile)[2]
    centre = measures[len(x) // 4 : len(x) - len(x) // 4].mean(axis=0)
    spread = 1.5 * np.abs(measures - centre).mean(axis=0)
    # A measure that barely varies must not magnify its rounding errors.
    size = np.abs(measures[:, codes == 0]).mean() or 1
    spread += np.where(codes == 3, 2e-3 * np.sqrt(size), 1e-4 * size).astype(x.dtype)
    gain = np.where(codes == 0, _STRAIGHT, 1) / spread
    return np.concatenate([gain, -gain * centre], dtype=x.dtype)
