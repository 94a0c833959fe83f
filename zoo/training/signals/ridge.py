"""Ridge regression with a free intercept and row weights, and its exact outputs for rows that are left out.

Each function minimises Σᵢ wᵢ·|yᵢ - fᵢβ - b|² + penalty·|β|². Leaving out the rows B turns their residuals r into
(I - H)[B, B]⁻¹·r, where H is the matrix that takes targets to fitted values, and all are scaled by √w.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from zoo.networks.arrays import Array, Ops
from zoo.training.signals.holdouts import Holdout


@dataclass(frozen=True)
class Solution:
    """`left_out` has a line for each checked row of each holdout, in their order."""

    kernel: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray


def left_out(
    gram: np.ndarray, y: np.ndarray, weights: np.ndarray, penalties: np.ndarray, holdouts: Sequence[Holdout]
) -> np.ndarray:
    """`(penalties, checked rows, outputs)`, all from one eigendecomposition of the rows' inner products.

    Call it with BLAS on one thread: it gains little from more, and on a busy machine they stall it.
    """
    roots = np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(gram * roots * roots.T)
    inverses = 1 / (np.maximum(values, 0) + penalties[:, None])
    solved = vectors @ (inverses[:, :, None] * (vectors.T @ (np.hstack([y, np.ones_like(roots)]) * roots)))
    duals, _, shared = _free_intercept(solved, roots)

    def block(rows: np.ndarray) -> np.ndarray:
        return vectors[rows] * inverses[:, None] @ vectors[rows].T - shared[:, rows] * shared[:, None, rows, 0]

    return _without(holdouts, block, duals, y, roots)


def solve_by_rows(
    features: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float, holdouts: Sequence[Holdout]
) -> Solution:
    """In time cubic in the rows: for fewer rows than features."""
    roots = np.sqrt(weights)[:, None]
    gram = (features @ features.T).astype(np.float64, copy=False)
    gram *= roots
    gram *= roots.T
    gram[np.diag_indices_from(gram)] += penalty
    lines = _inverse_factor(gram).T
    duals, bias, shared = _free_intercept(lines @ (lines.T @ (np.hstack([y, np.ones_like(roots)]) * roots)), roots)
    outputs = _without(
        holdouts, lambda rows: lines[rows] @ lines[rows].T - shared[rows] @ shared[rows].T, duals, y, roots
    )
    return Solution(features.T @ (duals * roots).astype(features.dtype), bias[0], outputs)


def moments(features: Array, y: Array, weights: Array, ops: Ops = np) -> Array:
    """The weighted inner products of the features, a column of ones and the targets. They add up over rows."""
    columns = ops.concatenate([features, ops.ones_like(y[:, :1]), y], axis=1)
    columns *= ops.sqrt(weights)[:, None]
    return ops.matmul(ops.transpose(columns), columns)


def solve_by_features(
    sums: np.ndarray,
    features: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    holdouts: Sequence[Holdout],
) -> Solution:
    """From the `moments` of all rows: for more rows than features. Only the holdouts' rows need be given."""
    count, roots = features.shape[1], np.sqrt(weights)[:, None]
    normal = sums[: count + 1, : count + 1].astype(np.float64)
    normal[np.diag_indices(count)] += penalty
    inverse = _inverse_factor(normal)
    solution = inverse.T @ (inverse @ sums[: count + 1, count + 1 :])
    design = np.hstack([features * roots, roots])
    residuals = y * roots - design @ solution
    lines = linalg.blas.dtrmm(1.0, inverse, design.T, lower=True, overwrite_b=True).T
    outputs = _without(holdouts, lambda rows: np.eye(len(rows)) - lines[rows] @ lines[rows].T, residuals, y, roots)
    return Solution(solution[:-1], solution[-1], outputs)


def _inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """L⁻¹, where LLᵀ is the symmetric matrix, which it overwrites."""
    factor = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def _free_intercept(solved: np.ndarray, roots: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dual weights, the intercept and s, given G·√w·[y, 1]. G is the inverse of the penalised Gram matrix.

    The residuals are penalty times the dual weights, and I - H is penalty·(G - s·sᵀ).
    """
    targets, ones = solved[..., :-1], solved[..., -1:]
    total = roots.T @ ones
    bias = roots.T @ targets / total
    return targets - ones * bias, bias, ones / np.sqrt(total)


def _without(
    holdouts: Sequence[Holdout],
    block: Callable[[np.ndarray], np.ndarray],
    residuals: np.ndarray,
    y: np.ndarray,
    roots: np.ndarray,
) -> np.ndarray:
    """The checked rows' outputs, given `block(B)`, which is (I - H)[B, B]."""
    outputs = [residuals[..., :0, :]]
    for each in holdouts:
        errors = np.linalg.solve(block(each.rows), residuals[..., each.rows, :]) / roots[each.rows]
        outputs.append((y[each.rows] - errors)[..., : each.count, :])
    return np.concatenate(outputs, axis=-2)
