"""A study's log-log picture: a panel for each measure, and a colour for each series."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zoo.studies.base import Study
from zoo.studies.result import Result
from zoo.studies.slopes import Line
from zoo.system.files import staged


def draw(result: Result, study: Study) -> None:
    count, sizes = len(study.measures), result.settings["sizes"]
    figure = Figure((max(6.2 * count, 7), 4.6 + 0.22 * len(result.lines) / count), layout="constrained")
    for axes, (measure, words) in zip(figure.subplots(1, count, squeeze=False)[0], study.measures.items(), strict=True):
        axes.set(xscale="log", yscale="log", xlabel=study.axis, ylabel=words)
        lines = [line for line in result.lines if line.measure == measure]
        for number, line in enumerate(lines):
            _draw_line(axes, line, result.fits[result.fits["series"] == line.series], f"C{number}")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper left", bbox_to_anchor=(0, -0.15), frameon=False, fontsize=9, borderaxespad=0)
    key = "Dots are fits and solid lines join their means."
    key += " Dashed lines have the theory's slope." if any(line.theory for line in result.lines) else ""
    key += f" Failed fits: {len(result.failures):,}." if result.failures else ""
    figure.suptitle(f"{result.study}\n{key}", fontsize=10)
    with staged(result.plot) as draft:
        figure.savefig(draft, format="png", dpi=130)


def _draw_line(axes: Axes, line: Line, fits: pd.DataFrame, colour: str) -> None:
    shown = fits[fits[line.measure] > 0]
    axes.plot(shown["size"], shown[line.measure], ".", color=colour, alpha=0.35, markersize=4)
    axes.plot(line.sizes, line.means, "o-", color=colour, markersize=4, label=f"{line.series}: {line.describe()}")
    if line.theory and line.sizes:
        # The theorems leave the constant open, so the line starts at the first mean.
        expected = line.means[0] * (np.array(line.sizes) / line.sizes[0]) ** line.theory
        axes.plot(line.sizes, expected, "--", color=colour, linewidth=1, alpha=0.7)
