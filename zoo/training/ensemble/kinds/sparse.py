"""Subnetworks on the few features that screening picks out of many. Each screens its own rows alone."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from zoo.engines.base import Rows
from zoo.training.bagging.members import Member, Sides
from zoo.training.ensemble import portfolio
from zoo.training.ensemble.context import Context, Trained
from zoo.training.ensemble.kinds.first_order import train_in_style
from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem
from zoo.training.trainer import Phase

_MOST_PARTNERS, _MOST_TARGETS = 4, 4
_SAMPLE_NUMBERS, _SAMPLE_ROWS = 6_000_000, 4000


class Sparse(MemberKind):
    name = "sparse"
    departure = "Some read only the few features that screening found to matter."

    def applies(self, context: Context, risks: Mapping[str, float]) -> bool:
        """Where there are many numbers, and screening stops by itself."""
        problem = context.problem
        many = context.plan.any_shape and problem.numeric >= portfolio.SPARSE_NUMBERS
        return context.screened or (not risks and many and _few_matter(problem.rows))

    def untuned_share(self, context: Context) -> float:
        """All, where a few features of a very wide table matter: the other kinds would not find them."""
        return math.inf if context.screened and _few_matter(context.problem.rows) else 0.0

    def train(self, context: Context, sides: Sides, phase: Phase) -> Trained:
        problem, members, history = context.problem, dict[int, Member](), list[dict[str, float]]()
        for fold in dict.fromkeys(sides.folds):
            own = [m for m, each in enumerate(sides.folds) if each == fold]
            chosen = np.sort(screen(problem.rows.take(sides.inside[own[0]][:_SAMPLE_ROWS])))
            narrowed, projection = context.narrowed(chosen)
            widths = tuple(max(width, problem.outputs) for width in portfolio.SPARSE_WIDTHS)
            stage = replace(phase, stream=f"{phase.stream}, fold {fold}")
            _, bagged = train_in_style(narrowed, portfolio.SPARSE_STYLE, widths, sides.take(own), stage)
            members |= {m: member.reading(projection, None) for m, member in zip(own, bagged.last, strict=True)}
            history = bagged.history
        return [members[m] for m in range(len(members))], history


def kinds(problem: Problem) -> list[MemberKind]:
    return [Sparse()]


def screen(rows: Rows) -> list[int]:
    """Forward selection of at least one feature, for as long as one explains more than the best of noise would.

    A feature may explain the residuals by a cubic, alone or times a chosen feature. Or it may explain their size, as
    each factor of a product does.
    """
    rows = rows.thinned(min(_SAMPLE_ROWS, _SAMPLE_NUMBERS // rows.x.shape[1] + 100))
    (count, inputs), y = rows.x.shape, np.nan_to_num(rows.y[:, :_MOST_TARGETS]).astype(np.float64)
    y, z = _clipped(y), _clipped(rows.x.astype(np.float32))
    bases = [_unit(z)]
    for power in (z * z, z * z * z):
        for basis in bases:
            power = power - basis * np.einsum("nd,nd->d", basis, power)
        bases.append(_unit(power))
    threshold = 2 * math.log(inputs * _MOST_PARTNERS * y.shape[1]) + 10
    chosen, design = list[int](), [np.ones(count)]
    while len(chosen) < min(portfolio.SPARSE_CHOSEN, inputs):
        known = np.transpose(design)
        residuals = y - known @ np.linalg.lstsq(known, y, rcond=1e-6)[0]
        partners = [residuals * z[:, [i]] for i in chosen[:_MOST_PARTNERS]]
        responses = _unit(_clipped(np.hstack([residuals, np.abs(residuals), *partners]))).astype(np.float32)
        evidence = count * np.max(sum((basis.T @ responses) ** 2 for basis in bases), axis=1)
        evidence[chosen] = -1
        if evidence[best := int(evidence.argmax())] < threshold and chosen:
            break
        design += [basis[:, best] for basis in bases] + [z[:, best] * z[:, i] for i in chosen[:_MOST_PARTNERS]]
        chosen.append(best)
    return chosen


def _few_matter(rows: Rows) -> bool:
    """Whether screening stops by itself."""
    return len(screen(rows)) < portfolio.SPARSE_CHOSEN


def _clipped(columns: np.ndarray) -> np.ndarray:
    """Standardised, and with no heavy tail, so that the evidence in noise is about χ²."""
    return (_unit(columns) * len(columns) ** 0.5).clip(-2.5, 2.5)


def _unit(columns: np.ndarray) -> np.ndarray:
    """Centred, and of length 1; or 0 where little more than rounding is left."""
    columns = columns - columns.mean(axis=0)
    lengths = np.sqrt(np.einsum("nd,nd->d", columns, columns))
    return columns * ((lengths > 1e-3) / (lengths + 1e-30))
