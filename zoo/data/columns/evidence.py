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
    """Which of the columns `numbers` only label the rows. Many that never repeat and say nothing are measurements."""
    # A few rows can look like a count by chance, so among them only a first column is suspected.
    whole = ~(x[:10, numbers] % 1).any(axis=0) & (len(x) >= np.where(np.equal(numbers, 0), 4, 10))
    suspects = [at for at, may_be in zip(numbers, whole, strict=True) if may_be and _seldom_repeats(x[:, at])]
    # Skipped rows leave a few gaps in a count.
    counts = [at for at in suspects if np.ptp(x[:, at]) <= 1.25 * len(x) and len(pc.unique(x[:, at])) == len(x)]
    in_order = sorted((x[:, at].min(), at) for at in counts if np.ptp(np.sign(np.diff(x[:, at]))) == 0)
    counters = [at for start, at in in_order if 0 <= start <= 2]
    clear = np.tanh(3.7 / np.sqrt(max(1, min(len(x), _SAMPLE) - 3)))  # a correlation that chance hardly gives

    def is_label(at: int) -> bool:
        if (has_index and at == 0) or (at in counts and _is_sorted(y[np.argsort(x[:, at])])):
            return True
        if at in counters:  # beside years, or another count in the rows' order, it adds nothing
            return at != in_order[-1][1] or _relation(x, at, y) < clear
        return len(suspects) <= 3 and _relation(x, at, y) < min(0.35, clear)  # few rows can hide a strong effect

    return [at for at in suspects if (at == numbers[0] or not first_only) and is_label(at)]


def _seldom_repeats(values: np.ndarray) -> bool:
    """Whether these are whole numbers of which nine in ten differ."""
    return all(not (part % 1).any() and len(pc.unique(part)) > 0.9 * len(part) for part in (values[:2000], values))


def _is_sorted(y: np.ndarray) -> bool:
    """Whether the classes come one after another, or a target only rises or falls, as raggedly as sorted draws do.

    The difference of two such steps in a row is on average half their sum. On a curve it is far less.
    """
    if y.ndim == 1:
        return bool(np.count_nonzero(np.diff(y)) == y.max())
    for steps in (np.diff(target[~np.isnan(target)]) for target in y.T):
        if (sums := np.abs(steps[1:] + steps[:-1])).any() and np.ptp(np.sign(steps)) < 2:
            large = sums >= np.median(sums[sums > 0])  # rounding makes the small steps of a curve ragged too
            if np.mean(np.abs(np.diff(steps))[large] / sums[large]) > 0.3:
                return True
    return False


def _relation(x: np.ndarray, at: int, y: np.ndarray) -> float:
    """How well one column follows the target, what the others leave of it, or the size of that, as a correlation.

    This is Neyman's smooth test on ranks. For a faster wave than its curves, each row is compared with the next.
    """
    rows = np.argsort(x[:, at], kind="stable")[np.linspace(0, len(y) - 1, size := min(len(y), _SAMPLE)).astype(int)]
    targets = _ranks(y[rows, None] == np.argsort(-np.bincount(y))[:5] if y.ndim == 1 else y[rows])
    known = _ranks(np.delete(x[rows], at, axis=1)[:, : min(50, size // 5)])
    left = targets - known @ np.linalg.lstsq(known, targets)[0]
    effects = _ranks(np.hstack([targets, left, np.abs(left)]).round(9))
    curves = np.sqrt(2) * np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, np.arange(1, 9)))
    return float(max(np.abs(curves.T @ effects).max(), (effects[1:] * effects[:-1]).sum(axis=0).max()) / size)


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
    return ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy(float)
