"""One long filter as a chain of short ones, in an order that floating point can follow."""

import numpy as np
import scipy.linalg


def factor_filter(taps: np.ndarray, filter_length: int) -> list[np.ndarray]:
    """Real filters of at most `filter_length` + 1 taps each, whose convolution is `taps`, end zeros included."""
    if len(taps) <= filter_length + 1:
        return [taps]
    filters = [np.ones(1)]
    for factor in _real_factors(taps):
        if len(filters[-1]) + len(factor) - 2 > filter_length:
            filters.append(np.ones(1))
        filters[-1] = np.convolve(filters[-1], factor)

    # Keep each partial product at norm 1, so that nothing overflows; the last filter then restores the scale.
    product = np.ones(1)
    for short in filters:
        product = np.convolve(product, short)
        norm = np.abs(product).sum()
        short /= norm
        product /= norm
    filters[-1] *= (product @ taps) / (product @ product)
    return filters


def _real_factors(taps: np.ndarray) -> list[np.ndarray]:
    """The linear and quadratic factors of the polynomial with these coefficients, up to scale."""
    # A tap lost in the rounding of the others would only put a root near infinity, and spoil the rest.
    kept = np.flatnonzero(np.abs(taps) > np.finfo(float).eps * np.abs(taps).max())
    first, last = (kept[0], kept[-1]) if len(kept) else (0, 0)
    roots = _roots(taps[first : last + 1])
    factors = [
        np.array([1, -2 * root.real, abs(root) ** 2] if root.imag else [1, -root.real])
        for root in _leja_order(roots[roots.imag >= 0])
    ]
    return factors + [np.array([0.0, 1.0])] * first + [np.array([1.0, 0.0])] * (len(taps) - 1 - last)


def _roots(taps: np.ndarray) -> np.ndarray:
    if abs(taps[0]) >= 1e-5 * np.abs(taps).max():
        return np.roots(taps)
    # `numpy.roots` divides by the first tap. The companion pencil does not, though it takes several times as long.
    taps = taps / np.abs(taps).max()
    companion, leading = np.eye(len(taps) - 1, k=-1), np.eye(len(taps) - 1)
    companion[0], leading[0, 0] = -taps[1:], taps[0]
    roots = scipy.linalg.eigvals(companion, leading)
    return np.where(np.isfinite(roots), roots, 1 / np.finfo(float).eps)


def _leja_order(roots: np.ndarray) -> list[complex]:
    """Each next root is the farthest, by the product of distances, from those taken and their conjugates.

    Neighbouring roots taken together give partial products with huge coefficients, which must then cancel.
    Distances are measured on the Riemann sphere, where a very large root is no different from a very small one.
    """
    ordered: list[complex] = []
    scores = np.zeros(len(roots))
    while len(roots):
        best = int(scores.argmax())
        root = complex(roots[best])
        ordered.append(root)
        roots, scores = np.delete(roots, best), np.delete(scores, best)
        for taken in {root, root.conjugate()}:
            scores += np.log(np.abs(roots - taken) / np.hypot(1, np.abs(roots)) + np.finfo(float).tiny)
    return ordered
