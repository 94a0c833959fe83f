"""The hand-set numbers of the table recipes: how large an ensemble is, and the styles that race for a place in it.

`tools/choose_portfolio.py` shows what each style is worth on a folder of tables, and which to keep.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from zoo.training.ensemble.style import EmbeddedStyle, RuleStyle, Style
from zoo.training.problem import Problem

THRESHOLD_STYLES = {
    "smooth": Style(thresholds=0, gain=0.7, rate=0.015, decay=0.5, focus=1.4, length=0.35),
    "robust": Style(input_decay=1, jitter=0.1, whiten=True, robust=True),
    "brief": Style(sharpness=(2, 60), jumps=0.4, decay=0.3, input_decay=0.3, whiten=True, focus=0.7, length=0.08),
    "fine": Style(0.25, (1, 10), mixing=0.3, gain=2, decay=0.3, input_decay=0.15, whiten=True, length=0.6, grows=True),
    "rough": Style(sharpness=(2, 60), decay=0.4, input_decay=0.2, whiten=True, length=0.6, grows=True),
    "sharp": Style(1, (3, 150), 0.5, 0.03, rate=0.03, decay=0.12, input_decay=0.12, whiten=True, length=1, grows=True),
}
CLASS_STYLES = {
    name: replace(style, jitter=0.05, rate=0.03) if name in ("fine", "rough") else style
    for name, style in THRESHOLD_STYLES.items()
    if not style.robust
}
"""Classes can be fitted exactly, and then only noise on the inputs keeps the boundary away from the rows."""

_LONG = EmbeddedStyle(whiten=True, mixing=0.2, mixing_rate=0.3, tilt=0, scale_rate=1.5, scale_decay=1, dropout=0.03)
_LASSO = EmbeddedStyle((96, 16), frequencies=4, rate=0.2, lasso=0.15, length=0.075)
EMBEDDED_STYLES = {
    "additive": EmbeddedStyle((), rate=0.1, mixing=0.5, jitter=0.05),
    "jittered": EmbeddedStyle(frequencies=4, jitter=0.35),
    "dropout": EmbeddedStyle(rate=0.12, dropout=0.25, jitter=0.05, length=0.09),
    "lasso": replace(_LASSO, decay=0.005, dropout=0.25, jitter=0.05),
    "jittered lasso": replace(_LASSO, mixing=0.8, scale_rate=0.1, decay=0.002, dropout=0.4, jitter=0.3),
    "long jittered": EmbeddedStyle(frequencies=4, highest=6, rate=0.12, dropout=0.1, jitter=0.4, length=0.25),
    "whitened": replace(
        _LONG, widths=(96, 48), frequencies=4, highest=4, axes=True, rate=0.2, decay=0.004, jitter=0.03, length=0.14
    ),
    "periodic": replace(_LONG, widths=(96, 48, 48), frequencies=5, highest=25, rate=0.22, decay=0.0022, length=0.35),
}
_WIDE = replace(_LONG, widths=(160, 80), frequencies=5, highest=25, rate=0.15, decay=0.003, length=0.22, grows=True)
MORE_STYLES = {
    "wide periodic": replace(_WIDE, widths=(128, 64, 64), rate=0.2, dropout=0.08, length=0.3),
    "wide dropout": replace(_WIDE, dropout=0.35, decay=0.005),
    "wide whitened": replace(_WIDE, axes=True, mixing_rate=0.1, scale_decay=3, dropout=0.2, jitter=0.03),
}
MORE_EFFORT = 3
"""From this effort on, `MORE_STYLES` race too."""
LASSO_INPUTS = 32
"""Styles with a lasso race only on tables with so many features."""
MOST_PERIODIC = 64
"""With more numbers, none gets a periodic embedding."""

SPARSE_STYLE = Style(
    0.4, (1, 10), mixing=0.3, gain=1.5, decay=0.4, input_decay=0.3, whiten=True, length=0.4, grows=True
)
SPARSE_WIDTHS, SPARSE_NUMBERS, SPARSE_CHOSEN = (48, 24, 24), 12, 12
"""Screening needs a table of so many numbers, and chooses at most so many."""
SECOND_ORDER_STYLE = Style(thresholds=0, rate=0.01, decay=0.05, input_decay=0, focus=0, room=3.0, grows=True)
SECOND_ORDER_WIDTHS, SECOND_ORDER_WORK = (12, 8, 5), 2e8
NOISELESS_RISK, SMOOTH_RISK, SMOOTH_MARGIN = 0.015, 0.1, 1.15
"""Second-order members race below the first share of a constant's risk; or the second, if the target is smooth."""
PROCESS_ROWS, PROCESS_INPUTS, PROCESS_TARGETS = 500, 32, 4
"""The largest table for random features, at an effort of 1."""
RULE_STYLE, RULE_CLASSES = RuleStyle(), 16
"""Rules race on tables of at most so many classes."""

STUDENT_STYLE = Style(0.85, (3, 150), jumps=0.5, rate=0.015, decay=0.05, input_decay=0.1, whiten=True)

UNTUNED_SHARES = {"rough": 0.4, "fine": 0.2, "robust": 0.2, "smooth": 0.2}
"""A mixture that is seldom far from the best."""
LONG_STYLES = ("fine", "rough", "sharp", "periodic", *MORE_STYLES)
"""These enter the race only where one of `SCOUTS`, which are quicker, comes near the strongly regularised styles."""
SCOUTS, SCOUT_MARGIN = ("smooth", "brief", "robust", "whitened", "dropout"), 1.03
REGULARISED = ("additive", "jittered", "long jittered")

RACE_ROWS = 1600
"""The race goes on until it has compared the styles on this many rows."""
SCORED_ROWS, FOLD_MEMBERS = 3000, 4
"""So long as that many rows are left out in all, this many members leave out the same fold."""
LEAST_SHARE = 0.06
"""A style with less after the first round is out."""
EVENING, CLASS_EVENING = (0.55, 3000), (0.4, 8000)
"""The shares are raised to the power a + rows/b, up to 1. A row's class says less than its number would."""
SCREENED_NUMBERS, _UNEXPLAINED = 1000, 0.2
_USUAL_WORK, _BRIEF_WORK = 12_000, 120_000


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


def shortening(inputs: int, width: int, brief: bool = False) -> float:
    """The share of its steps that a style keeps where the first layer has many weights. A `brief` one keeps more."""
    return min(1, math.sqrt((_BRIEF_WORK if brief else _USUAL_WORK) / (inputs * min(width, 128))))


def may_enter(name: str, risks: Mapping[str, float], screened: bool) -> bool:
    """Whether a style is worth its time, given the `risks` of those that have run.

    A table that is `screened` first is so wide that the styles run only if its few best features leave much to explain.
    """
    if screened and risks.get("sparse", 0) < _UNEXPLAINED:
        return False
    scouts, others = ([risks[each] for each in names if each in risks] for names in (SCOUTS, REGULARISED))
    return name not in LONG_STYLES or bool(scouts and min(scouts) < SCOUT_MARGIN * min(others, default=math.inf))
