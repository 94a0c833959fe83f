"""Kohler's Lemmas 9-11: logistic networks for a power of a small number, and for a product of small numbers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
from numpy.polynomial import Polynomial
from scipy.linalg import block_diag
from scipy.special import expit

from zoo.constructions.checking import Construction, chain, measure, require_positive, require_whole
from zoo.layers import ParallelLogistic

MAX_NEURONS = 16  # Lemma 9's outer weights grow exponentially with N, and rounding errors with them


class Piece(NamedTuple):
    """One logistic layer and a linear read-out, x ↦ σ(x @ kernel + bias) @ readout."""

    kernel: np.ndarray
    bias: np.ndarray
    readout: np.ndarray


def monomial_network(power: int, num_neurons: int, bound: float = 0.1) -> Construction:
    """Lemma 9: x^k from one layer of N > k neurons, with an error of order A^N on [-A, A].

    k is `power` and N is `num_neurons`. A is `bound`: it says where the error is measured, and changes no weight.
    """
    require_whole("power", power, 1, MAX_NEURONS - 1)
    require_whole("num_neurons", num_neurons, power + 1, MAX_NEURONS)
    require_positive("bound", bound)
    model = as_model([monomial(power, num_neurons)], np.ones(1), "monomial")
    return measure(model, lambda points: points**power, bound)


def product_network(num_factors: int, num_neurons: int, bound: float = 0.1) -> Construction:
    """Lemmas 10 and 11: x₁·…·x_d from ⌈log₂ d⌉ layers, with an error of order A^N on [-A, A]^d.

    d is `num_factors`; `num_neurons` and `bound` are as in `monomial_network`.
    """
    require_whole("num_factors", num_factors, 2, 64)
    require_whole("num_neurons", num_neurons, 3, MAX_NEURONS)
    require_positive("bound", bound)
    model = as_model(product_tree(num_factors, num_neurons), np.ones(1), "product")
    return measure(model, lambda points: points.prod(axis=1), bound)


def monomial(power: int, num_neurons: int) -> Piece:
    """k!/σ⁽ᵏ⁾(t) · Σⱼ αⱼ·σ(βⱼx + t), where α cancels every power of x below N but the kth (equation 30)."""
    derivative = Polynomial([0, 1])  # σ⁽ᵏ⁾ as a polynomial in σ, from σ' = σ(1 - σ)
    for _ in range(power):
        derivative = derivative.deriv() * Polynomial([0, 1, -1])
    # The lemma allows any distinct β and any t with σ⁽ᵏ⁾(t) ≠ 0. These keep the outer weights small.
    centre = max(np.linspace(0, 2, 21), key=lambda t: abs(derivative(expit(t))))
    slopes = np.cos(np.linspace(0, np.pi, num_neurons))
    alpha = np.linalg.solve(np.vander(slopes, increasing=True).T, np.eye(num_neurons)[power])
    readout = math.factorial(power) / derivative(expit(centre)) * alpha
    return Piece(slopes[None], np.full(num_neurons, centre), readout[:, None])


def product_tree(num_factors: int, num_neurons: int) -> list[Piece]:
    """The layers that multiply neighbours, by xy = ((x + y)² - (x - y)²)/4, until one number is left."""
    squares = side_by_side([monomial(2, num_neurons)] * 2)
    multiply = Piece(np.array([[1, 1], [1, -1]]) @ squares.kernel, squares.bias, squares.readout @ [[0.25], [-0.25]])
    layers = []
    while num_factors > 1:
        pairs, odd = divmod(num_factors, 2)
        # The paper pairs an odd factor with 1, which is too large for Lemma 10. We pass it on through x¹.
        layers.append(side_by_side([multiply] * pairs + [monomial(1, num_neurons)] * odd))
        num_factors = pairs + odd
    return layers


def side_by_side(blocks: Sequence[Piece]) -> Piece:
    kernels, biases, readouts = zip(*blocks, strict=True)
    return Piece(block_diag(*kernels), np.concatenate(biases), block_diag(*readouts))


def as_model(blocks: Sequence[Piece], coefficients: np.ndarray, name: str) -> keras.Model:
    """Σₖ coefficients[k] · (the blocks applied in turn), as one `ParallelLogistic` of that many subnetworks.

    The first block's kernel and bias may have a leading axis over the subnetworks. The last layer's neurons are
    `heads`: in the paper each ends a subnetwork of its own, a copy of its siblings up to that layer.
    """
    *widths, heads = [block.bias.shape[-1] for block in blocks]
    count, d = len(coefficients), blocks[0].kernel.shape[-2]
    layer = ParallelLogistic(count, len(blocks), widths, heads=heads, dtype="float64")
    model = chain(d, [layer], name)
    readout = np.eye(d)
    for hidden, block in zip(layer.hidden, blocks, strict=True):
        hidden.kernel.assign(np.broadcast_to(readout @ block.kernel, hidden.kernel.shape))
        hidden.bias.assign(np.broadcast_to(block.bias, hidden.bias.shape))
        readout = block.readout
    layer.kernel.assign(np.kron(coefficients[:, None], readout))
    return model
