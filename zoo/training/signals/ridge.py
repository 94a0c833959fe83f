"""Ridge regression with a free intercept and row weights, and its exact leave-one-out outputs.

Each function minimises Σᵢ wᵢ·|yᵢ - fᵢβ - b|² + penalty·|β|². Leaving out row i turns its residual rᵢ into
rᵢ/(1 - Hᵢᵢ), where H is the matrix that takes targets to fitted values.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg


@dataclass(frozen=True)
class Solution:
    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray


def leave_one_out(gram: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """`(penalties, rows, outputs)`, all from one eigendecomposition of the rows' inner products.

    Call it with BLAS on one thread: it gains little from more, and on a busy machine they stall it.
    """
    roots = np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(gram * roots * roots.T)
    inverses = 1 / (np.maximum(values, 0) + penalties[:, None])
    projected, diagonals = vectors.T @ (np.hstack([y, np.ones_like(roots)]) * roots), inverses @ (vectors**2).T
    solved = np.tensordot(vectors, inverses[:, :, None] * projected, (1, 1))
    return np.array([_free_intercept(solved[:, i], diagonals[i], y, roots)[2] for i in range(len(penalties))])


def solve_by_rows(features: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float) -> Solution:
    """In time cubic in the rows: for fewer rows than features."""
    roots = np.sqrt(weights)[:, None]
    gram = (features @ features.T).astype(np.float64, copy=False)
    gram *= roots
    gram *= roots.T
    gram[np.diag_indices_from(gram)] += penalty
    inverse = _inverse_factor(gram)
    solved = inverse.T @ (inverse @ (np.hstack([y, np.ones_like(roots)]) * roots))
    duals, bias, left_out = _free_intercept(solved, np.einsum("ij,ij->j", inverse, inverse), y, roots)
    return Solution(features.T @ (duals * roots).astype(features.dtype), bias, left_out)


def moments(features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted inner products of the features, a column of ones and the targets. They add up over rows."""
    columns = np.hstack([features, np.ones((len(y), 1)), y], dtype=features.dtype)
    columns *= np.sqrt(weights)[:, None]
    return columns.T @ columns


def solve_by_features(
    sums: np.ndarray, penalty: float, features: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> Solution:
    """From the `moments` of all rows: for more rows than features. `left_out` is for the few rows given here."""
    count = features.shape[1]
    normal = sums[: count + 1, : count + 1].astype(np.float64)
    normal[np.diag_indices(count)] += penalty
    inverse = _inverse_factor(normal)
    solution = inverse.T @ (inverse @ sums[: count + 1, count + 1 :])
    design = np.hstack([features, np.ones((len(y), 1))])
    residuals = y - design @ solution
    whitened = linalg.blas.dtrmm(1.0, inverse, design.T, lower=True, overwrite_b=True)
    leverages = weights * np.einsum("ij,ij->j", whitened, whitened)
    return Solution(solution[:-1], solution[-1], y - residuals / (1 - leverages[:, None]))


def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """L⁻¹, where LLᵀ is the symmetric matrix, which it overwrites."""
    factor = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def _free_intercept(
    solved: np.ndarray, diagonal: np.ndarray, y: np.ndarray, roots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dual weights, the intercept and the left-out outputs, given G·√w·[y, 1] and the diagonal of G.

    G is the inverse of the weighted and penalised Gram matrix.
    """
    targets, ones = solved[:, :-1], solved[:, -1:]
    total = (roots * ones).sum()
    bias = (roots * targets).sum(axis=0) / total
    duals = targets - ones * bias
    return duals, bias, y - duals / (roots * (diagonal[:, None] - ones**2 / total))
