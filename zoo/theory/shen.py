"""The sizes and bounds of Shen et al., one function to a formula. N is `width_factor` and M is `depth_factor`."""

import math

from zoo.theory.kohler import degree
from zoo.theory.quantities import Magnitude


def width(d: int, smoothness: float, width_factor: int) -> int:
    """(7): W = 38²(⌊β⌋ + 1)⁴·d^(2⌊β⌋ + 2)·N²⌈log₂ 8N⌉². Theorem 4.7 misprints ⌊β⌋ as β."""
    order = degree(smoothness) + 1
    return 38**2 * order**4 * d ** (2 * order) * (width_factor * _ceil_log2(8 * width_factor)) ** 2


def depth(smoothness: float, depth_factor: int, width: int, filter_length: int) -> int:
    """(4): L ≤ 42(⌊β⌋ + 1)²·M⌈log₂ 8M⌉·⌈(W - 1)/(s - 1)⌉, with s the shortest filter length."""
    convolutions = -((1 - width) // (filter_length - 1))
    return 42 * (degree(smoothness) + 1) ** 2 * depth_factor * _ceil_log2(8 * depth_factor) * convolutions


def size(width: int, depth: int) -> int:
    """(6): S ≤ 8·W·L."""
    return 8 * width * depth


def sobolev_prefactor(d: int, smoothness: float, norm: float, integrability: float) -> Magnitude:
    """Theorem 2.1: 37·2^(2β + 2d/p)·B₀²(β + 1)³·(π^(-d/2)·Γ(d/2 + 1))^(2/p + 1)·(1 + 2√d)^d·d^(4β)."""
    inverse_ball_volume = Magnitude.from_log10((math.lgamma(d / 2 + 1) - d / 2 * math.log(math.pi)) / math.log(10))
    return (
        37
        * Magnitude.of(2) ** (2 * smoothness + 2 * d / integrability)
        * Magnitude.of(norm) ** 2
        * (smoothness + 1) ** 3
        * inverse_ball_volume ** (2 / integrability + 1)
        * Magnitude.of(1 + 2 * math.sqrt(d)) ** d
        * Magnitude.of(d) ** (4 * smoothness)
    )


def holder_prefactor(d: int, smoothness: float, norm: float) -> Magnitude:
    """Theorem 2.2: 18·B₀(β + 1)²·d^(β + max(β, 1)/2)."""
    return Magnitude.of(d) ** (smoothness + max(smoothness, 1) / 2) * 18 * norm * (smoothness + 1) ** 2


def manifold_prefactor(d: int, reduced: int, smoothness: float, norm: float, distortion: float, c2: float) -> Magnitude:
    """Theorem 2.4: (18 + C₂)·B₀(1 - ε)^-β·(β + 1)²·√d·d_ε^(3β/2). It misprints √d, which 4.7 has, as √d_ε."""
    return _manifold_factor(d, reduced, smoothness, distortion) * (18 + c2) * norm


def manifold_radius(d: int, reduced: int, smoothness: float, distortion: float, c2: float, scale: int) -> Magnitude:
    """(10): ρ_ε = C₂(NM)^(-2β/d_ε)·(β + 1)²·√d·d_ε^(3β/2)·(1 - ε)^(1 - β) / (√(d/d_ε) + 1 - ε), with NM as `scale`."""
    share = (1 - distortion) / (math.sqrt(d / reduced) + 1 - distortion)
    return _manifold_factor(d, reduced, smoothness, distortion) * c2 * share * decay(reduced, smoothness, scale)


def reduced_dimension(d: int, intrinsic_dimension: int, distortion: float, constant: float) -> int:
    """(9): d_ε = O(d_M·log(d/ε)/ε²), with `constant` for the O. It is never below d_M."""
    return max(
        intrinsic_dimension, math.ceil(constant * intrinsic_dimension * math.log(d / distortion) / distortion**2)
    )


def decay(d: int, smoothness: float, scale: int) -> Magnitude:
    """(NM)^(-2β/d), with NM as `scale`: how every approximation bound falls."""
    return Magnitude.of(scale) ** (-2 * smoothness / d)


def stochastic_error(n: int, size: int, depth: int, largest_loss: float, constant: float, delta: float) -> Magnitude:
    """Theorem 4.2: 2φ_B/√n·(C₀√(S·L·log S·log n) + √log(1/δ))."""
    complexity = (Magnitude.of(size * depth) * math.log(size) * math.log(n)) ** 0.5
    return (constant * complexity + math.sqrt(-math.log(delta))) * largest_loss * (2 / math.sqrt(n))


def balanced_depth_factor(n: int, d: int, smoothness: float) -> int:
    """Section 5: M = ⌊n^(d/(2d + 4β))⌋, which with N = 1 balances the stochastic and approximation errors."""
    return math.floor(round(n ** (d / (2 * d + 4 * smoothness)), 9))  # 1,000,000^(1/6) is 9.99…98 in floats


def _manifold_factor(d: int, reduced: int, smoothness: float, distortion: float) -> Magnitude:
    return (Magnitude.of(reduced) ** 1.5 * (1 / (1 - distortion))) ** smoothness * (smoothness + 1) ** 2 * math.sqrt(d)


def _ceil_log2(number: int) -> int:
    return (number - 1).bit_length()
