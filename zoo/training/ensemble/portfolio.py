"""The hand-set numbers of the table recipes: how large an ensemble is, and the styles that race for a place in it.

`tools/choose_portfolio.py` shows what each style is worth on a folder of tables, and which to keep.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from zoo.training.ensemble.style import EmbeddedStyle, Style
from zoo.training.problem import Problem

THRESHOLD_STYLES = {
    "smooth": Style(thresholds=0, gain=0.7, rate=0.015, decay=0.5, focus=1.4, length=0.35),
    "robust": Style(input_decay=1, jitter=0.1, whiten=True, robust=True),
    "brief": Style(sharpness=(2, 60), jumps=0.4, decay=0.3, input_decay=0.3, whiten=True, focus=0.7, length=0.08),
    "fine": Style(0.25, (1, 10), mixing=0.3, gain=2, decay=0.3, input_decay=0.15, whiten=True, length=0.6),
    "rough": Style(sharpness=(2, 60), decay=0.4, input_decay=0.2, whiten=True, length=0.6),
    "sharp": Style(1, (3, 150), 0.5, 0.03, rate=0.03, decay=0.12, input_decay=0.12, whiten=True, length=1),
}
CLASS_STYLES = {
    name: replace(style, jitter=0.05, rate=0.03) if name in ("fine", "rough") else style
    for name, style in THRESHOLD_STYLES.items()
    if not style.robust
}
"""Classes can be fitted exactly, and then only noise on the inputs keeps the boundary away from the rows."""

_LONG = EmbeddedStyle(whiten=True, mixing=0.2, mixing_rate=0.3, tilt=0, scale_rate=1.5, scale_decay=1, dropout=0.03)
EMBEDDED_STYLES = {
    "additive": EmbeddedStyle((), rate=0.1, mixing=0.5, jitter=0.05),
    "jittered": EmbeddedStyle(frequencies=4, jitter=0.35),
    "dropout": EmbeddedStyle(rate=0.12, dropout=0.25, jitter=0.05, length=0.09),
    "long jittered": EmbeddedStyle(frequencies=4, highest=6, rate=0.12, dropout=0.1, jitter=0.4, length=0.25),
    "whitened": replace(
        _LONG, widths=(96, 48), frequencies=4, highest=4, axes=True, rate=0.2, decay=0.004, jitter=0.03, length=0.14
    ),
    "periodic": replace(_LONG, widths=(96, 48, 48), frequencies=5, highest=25, rate=0.22, decay=0.0022, length=0.35),
}
MORE_STYLES = {
    "wide periodic": replace(
        _LONG, widths=(160, 64), frequencies=5, highest=12, rate=0.15, decay=0.003, dropout=0.15, length=0.3
    ),
    "wide dropout": EmbeddedStyle(
        (96, 48), frequencies=5, highest=10, rate=0.15, decay=0.004, dropout=0.3, length=0.25
    ),
}
MORE_EFFORT = 3
"""From this effort on, `MORE_STYLES` race too."""
SPARSE_STYLE = Style(0.4, (1, 10), mixing=0.3, gain=1.5, decay=0.4, input_decay=0.3, whiten=True, length=0.4)
SECOND_ORDER_STYLE = Style(thresholds=0, rate=0.01, decay=0.05, input_decay=0, focus=0, room=3.0)
STUDENT_STYLE = Style(0.85, (3, 150), jumps=0.5, rate=0.015, decay=0.05, input_decay=0.1, whiten=True)

UNTUNED_SHARES = {"rough": 0.4, "fine": 0.2, "robust": 0.2, "smooth": 0.2}
"""A mixture that is seldom far from the best."""
LONG_STYLES = ("fine", "rough", "sharp", "periodic", "wide periodic")
"""These enter the race only where one of `SCOUTS`, which are quicker, comes near the strongly regularised styles."""
SCOUTS, SCOUT_MARGIN = ("smooth", "brief", "robust", "whitened", "dropout"), 1.02
REGULARISED = ("additive", "jittered", "long jittered")

RACE_ROWS = 1600
"""The race goes on until it has compared the styles on this many rows."""
SCORED_ROWS, FOLD_MEMBERS = 3000, 4
"""So long as that many rows are left out in all, this many members leave out the same fold."""
LEAST_SHARE = 0.02
"""A style with less after the first round is out."""
SCREENED_NUMBERS, _UNEXPLAINED = 1000, 0.2
_USUAL_WORK, BRIEF_WORK = 12_000, 120_000


@dataclass(frozen=True)
class Size:
    """`steps` are those of a style of `length` 1. Of that, `lengthening` is owed to the effort."""

    members: int
    first_width: int
    later_width: int
    steps: float
    lengthening: float
    batch: int


def size(problem: Problem, effort: float, members: int | None) -> Size:
    """The work grows about as the square root of the rows."""
    rows = len(problem.rows)
    large = rows > 3000
    first, later = 128 if large else 64, 64 if problem.outputs > 8 or rows > 200_000 else 48 if rows > 25_000 else 32
    if problem.outputs > 1 and not problem.regression:  # many boundaries need several thresholds on each number
        first = max(first, min(32 * math.ceil(problem.numeric / 3), 192))
    usual = 16 if large else 24
    members = members or max(8, 8 * round(usual * min(effort**0.4, 4) / 8))
    lengthening = effort * usual / max(members, usual)
    steps = 1600 * max(rows / 1000, min(rows / 300, 1)) ** 0.4 * lengthening
    return Size(members, first, later, steps, max(lengthening, 1), 512 if rows > 200_000 else 256 if large else 128)


def shortening(inputs: int, width: int, usual: int = _USUAL_WORK) -> float:
    """The share of its steps that a style keeps where the first layer has more than the `usual` weights."""
    return min(1, math.sqrt(usual / (inputs * min(width, 128))))


def may_enter(name: str, risks: Mapping[str, float], screened: bool) -> bool:
    """Whether a style is worth its time, given the `risks` of those that have run.

    A table that is `screened` first is so wide that the styles run only if its few best features leave much to explain.
    """
    if screened and risks.get("sparse", 0) < _UNEXPLAINED:
        return False
    scouts, others = ([risks[each] for each in names if each in risks] for names in (SCOUTS, REGULARISED))
    return name not in LONG_STYLES or bool(scouts and min(scouts) < SCOUT_MARGIN * min(others, default=math.inf))
