"""The report's pictures, each as a data URL.

They hold numbers and our own words only. Users' text goes in the HTML around them, where a dollar sign is no formula
and the browser finds a font for every script. No pyplot and no rcParams: a notebook's own figures are not disturbed.
"""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.report.effects import Response

COLOURS = ("#2563b0", "#d9730d", "#18917a", "#b0408c", "#6b5fc7", "#8a6d2f", "#d04545", "#52a8d8", "#86a617", "#39424e")
_GREY = "#5b6673"
POINTS = 400
_LINES = {
    "risk": "training risk",
    "validation_risk": "validation risk",
    "gradient_norm": "gradient norm",
    "distance": "distance from the start",
}


def training_curve(history: list[dict[str, float]], keys: Sequence[str]) -> str | None:
    lines = {key: np.array([(line["step"], line[key]) for line in history if key in line], float) for key in keys}
    lines = {key: points for key, points in lines.items() if len(points) > 1}
    if not lines:
        return None
    axes = _axes("step")
    for colour, (key, points) in zip(COLOURS, lines.items(), strict=False):
        axes.plot(*points.T, color=colour, label=_LINES[key], marker="o" if len(points) < 20 else "", markersize=3)
    steps, values = np.concatenate(list(lines.values())).T
    if steps.max() > 8 * np.median(steps) > 0:
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlim(left=0)
    if 0 < 100 * values.min() < values.max():
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    axes.legend(frameon=False, fontsize=9, labelcolor=_GREY)
    return _url(axes)


def predicted_against_actual(actual: np.ndarray, prediction: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> str:
    axes, rows = _axes("actual", "predicted"), _some(len(actual))
    axes.vlines(actual[rows], lower[rows], upper[rows], color=COLOURS[0], alpha=0.16, linewidth=1)
    _mark(axes, actual[rows], prediction[rows], ((lower <= actual) & (actual <= upper))[rows])
    axes.plot(*[[actual[rows].min(), actual[rows].max()]] * 2, color=_GREY, linewidth=0.8)
    return _url(axes)


def errors(actual: np.ndarray, prediction: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> str:
    axes, rows = _axes("predicted", "actual − predicted"), _some(len(actual))
    _mark(axes, prediction[rows], (actual - prediction)[rows], ((lower <= actual) & (actual <= upper))[rows])
    axes.axhline(0, color=_GREY, linewidth=0.8)
    return _url(axes)


def calibration(stated: np.ndarray, observed: np.ndarray, counts: np.ndarray) -> str:
    axes = _axes("stated probability", "share that came true")
    axes.plot([0, 1], [0, 1], color=_GREY, linewidth=0.8)
    noise = 2 * np.sqrt(stated * (1 - stated) / counts)
    axes.vlines(stated, *np.clip([stated - noise, stated + noise], 0, 1), color=COLOURS[0], alpha=0.16, linewidth=5)
    axes.scatter(stated, observed, 12 + 130 * counts / counts.max(), COLOURS[0], linewidths=0, zorder=3)
    return _url(axes)


def response_curve(response: Response, outputs: Sequence[int], limits: tuple[float, float], is_date: bool) -> str:
    axes = _axes(size=(2.7, 1.8))
    x = response.values.astype("datetime64[s]") if is_date else response.values
    for colour, output in zip(COLOURS, outputs, strict=False):
        axes.plot(x, response.means[:, output], color=colour, linewidth=2)
    axes.set_ylim(limits)
    axes.locator_params(axis="y", nbins=4)
    if is_date:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif response.logarithmic:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    else:
        axes.locator_params(axis="x", nbins=4)
    return _url(axes)


def along_position(edges: np.ndarray, importance: np.ndarray) -> str:
    axes = _axes("position", "importance", size=(5.4, 2.6))
    axes.bar((edges[1:] + edges[:-1] - 1) / 2, importance, 0.9 * np.diff(edges), color=COLOURS[0])
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.set_xlim(-0.5, edges[-1] - 0.5)
    return _url(axes)


def signals(groups: Sequence[np.ndarray]) -> str:
    """The mean and deviation by position of each group [rows, positions, channels]."""
    axes = _axes("position", "value", size=(5.4, 2.6))
    for colour, group in zip(COLOURS, map(np.ma.masked_invalid, groups), strict=False):
        mean, spread = group.mean(axis=(0, 2)), group.std(axis=(0, 2))
        axes.fill_between(range(len(mean)), mean - spread, mean + spread, color=colour, alpha=0.3 / len(groups), lw=0)
        axes.plot(mean, color=colour, linewidth=1.4)
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    axes.set_xlim(-0.5, groups[0].shape[1] - 0.5)
    return _url(axes)


def _some(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:POINTS]


def _mark(axes: Axes, x: np.ndarray, y: np.ndarray, covered: np.ndarray) -> None:
    axes.scatter(x, y, 10, np.where(covered, COLOURS[0], COLOURS[1]), linewidths=0, alpha=0.85, zorder=3)


def _axes(x: str = "", y: str = "", size: tuple[float, float] = (3.7, 3.0)) -> Axes:
    axes = Figure(size, layout="constrained").add_subplot(facecolor="white", axisbelow=True)
    words: dict[str, Any] = {"color": _GREY, "fontsize": 9}
    axes.set_xlabel(x, **words)
    axes.set_ylabel(y, **words)
    axes.spines[:].set_visible(False)
    axes.tick_params(which="both", length=0, labelsize=8.5, colors=_GREY)
    axes.grid(color="#e6eaef", linewidth=0.8)
    axes.ticklabel_format(scilimits=(-3, 5))
    return axes


def _url(axes: Axes) -> str:
    picture = io.BytesIO()
    figure = axes.get_figure(root=True)
    assert figure
    figure.savefig(picture, format="png", dpi=180, facecolor="white", metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
