"""What Kohler's Theorem 1 prescribes for n rows, d inputs and a (p, C)-smooth regression function."""

import math
from fractions import Fraction


def degree(smoothness: float) -> int:
    """q in p = q + s with 0 < s ≤ 1, the largest integer strictly below p. Shen et al. write it ⌊β⌋."""
    return math.ceil(smoothness) - 1


def depth(d: int, smoothness: float) -> int:
    """L = ⌈log₂(q + d)⌉ + 1."""
    return math.ceil(math.log2(degree(smoothness) + d)) + 1


def width(d: int, smoothness: float) -> int:
    """r = 2⌈(2p + d)²⌉."""
    return 2 * math.ceil((2 * smoothness + d) ** 2)


def tau(d: int, smoothness: float) -> float:
    """τ = 1/(2p + d)."""
    return 1 / (2 * smoothness + d)


def input_bound(n: int, d: int, smoothness: float, c2: float) -> float:
    """c₂·log(n)·n^τ: the input layer starts uniform on ± this."""
    return c2 * math.log(n) * n ** tau(d, smoothness)


def truncation(n: int, c3: float) -> float:
    """β = c₃·log n: the final estimate is clipped to ± this."""
    return c3 * math.log(n)


def step_size(n: int, num_subnetworks: int, c5: float) -> float:
    """λ = c₅/(n·K³). It is 0.0 where a float cannot hold it."""
    return float(Fraction(c5) / (int(n) * int(num_subnetworks) ** 3))


def steps(n: int, num_subnetworks: int, c3: float, c6: float) -> int:
    """t = ⌈c₆·K³/β⌉, in exact arithmetic, since K³ soon overflows a float."""
    return math.ceil(Fraction(c6) * int(num_subnetworks) ** 3 / Fraction(truncation(n, c3)))


def required_exponent(d: int, smoothness: float) -> int:
    """K must grow faster than n to this power: 4r(r + 1)(L - 1) + r(4d + 6) + 6."""
    r = width(d, smoothness)
    return 4 * r * (r + 1) * (depth(d, smoothness) - 1) + r * (4 * d + 6) + 6


def rate_exponent(d: int, smoothness: float) -> float:
    """-2p/(2p + d): the expected L₂ error falls as n to this power, plus any ε > 0."""
    return -2 * smoothness / (2 * smoothness + d)
