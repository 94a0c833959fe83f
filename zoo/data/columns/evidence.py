"""What a column's values show, whatever its heading: that it only labels the rows, or gives the target away."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow.compute as pc

IDENTIFIER = "an identifier"
_ADDRESS = re.compile(r"[\w+-]@[\w-]+\.[\w.-]*[^\W\d]{2}")
_SAMPLE = 20_000


def text_to_leave_out(counts: Counter[str]) -> str | None:
    """Why a column of texts is no input, or None if they are categories."""
    filled = counts.total()
    sample = [text for text, _ in zip(counts, range(200), strict=False)]
    if len(counts) == filled > 3 or len(counts) > max(20, filled / 2):
        return "free text" if sum(len(text.split()) for text in sample) >= 4 * len(sample) else IDENTIFIER
    return IDENTIFIER if 2 * sum(bool(_ADDRESS.search(text)) for text in sample) >= len(sample) else None


def find_identifiers(x: np.ndarray, numbers: list[int], y: np.ndarray, has_index: bool, first_only: bool) -> list[int]:
    """Which of the columns `numbers` count the rows, or never repeat and say nothing. Many such are measurements."""
    # A few rows can look like a count by chance, so among them only a first column is suspected.
    whole = ~(x[:10, numbers] % 1).any(axis=0) & (len(x) >= np.where(np.equal(numbers, 0), 4, 10))
    suspects = [at for at, may_be in zip(numbers, whole, strict=True) if may_be and _seldom_repeats(x[:, at])]
    return [
        at
        for at in suspects
        if (at == numbers[0] or not first_only)
        and ((has_index and at == 0) or _counts_rows(x[:, at], y) or (len(suspects) <= 3 and _says_nothing(x, at, y)))
    ]


def _seldom_repeats(values: np.ndarray) -> bool:
    """Whether these are whole numbers of which nine in ten differ."""
    return all(
        (part == np.floor(part)).all() and len(pc.unique(part)) > 0.9 * len(part) for part in (values[:2000], values)
    )


def _counts_rows(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether whole numbers count the rows in their order, or in the target's. Skipped rows leave a few gaps."""
    order = np.argsort(values, kind="stable")
    if np.ptp(values) > 1.25 * len(values) or not np.diff(values[order]).all():
        return False
    steps = np.diff(y.reshape(len(y), -1)[order, 0])
    is_sorted = np.count_nonzero(steps) == y.max() if y.ndim == 1 else (steps >= 0).all() or (steps <= 0).all()
    return bool(is_sorted or ((np.abs(np.diff(order)) == 1).all() and 0 <= values.min() <= 2))


def _says_nothing(x: np.ndarray, at: int, y: np.ndarray) -> bool:
    """Whether no smooth curve in one column follows the target, what the others leave of it, or the size of that.

    This is Neyman's smooth test on ranks. Few rows can hide a strong effect, so with them a column mostly stays.
    """
    x, y = (each[:: 1 + len(y) // _SAMPLE] for each in (x, y))
    targets = _ranks(y[:, None] == np.argsort(-np.bincount(y))[:5] if y.ndim == 1 else y)
    size, known = len(y), _ranks(np.delete(x, at, axis=1)[:, : min(50, len(y) // 5)])
    left = targets - known @ np.linalg.lstsq(known, targets)[0]
    curves = np.sqrt(2) * np.cos(np.pi * np.outer((pd.Series(x[:, at]).rank() - 0.5) / size, np.arange(1, 9)))
    correlations = curves.T @ _ranks(np.hstack([targets, left, np.abs(left)]).round(9)) / size
    return bool(np.abs(correlations).max() < min(0.35, 3.7 / np.sqrt(size)))


def repeats_target(values: np.ndarray, is_category: bool, target: np.ndarray, is_class: bool) -> bool:
    """Whether an input is the target under another name or in other units."""
    step = 1 + len(values) // 2000
    known = ~np.isnan(values[::step] + target[::step])
    values, target = values[::step][known], target[::step][known]
    if len(values) < 10 or values.min() == values.max() or target.min() == target.max():
        return False
    if is_class or is_category:
        size = len(np.unique(values))
        return size == len(np.unique(target)) <= len(values) / 2 and size == len(np.unique(values + 1j * target))
    scaled = [series / np.abs(series).max() for series in (values, target)]
    return bool(abs(np.corrcoef(*scaled)[0, 1]) > 0.99999)


def _ranks(columns: np.ndarray) -> np.ndarray:
    """Each column's ranks with mean 0 and variance 1, and 0 for a blank or a constant."""
    ranks = pd.DataFrame(columns).rank()
    return ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy(float)
