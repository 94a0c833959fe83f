"""What a study found."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.studies.slopes import Line

FITS, PLOT, SUMMARY = "fits.csv", "plot.png", "result.json"


@dataclass(frozen=True, eq=False)
class Result:
    """`slope`, `interval` and `theory` are those of the first of `lines`. `fits` holds the CSV's rows."""

    study: str
    folder: Path
    settings: dict[str, Any]
    lines: list[Line]
    fits: pd.DataFrame = field(repr=False)

    @property
    def slope(self) -> float | None:
        return self.lines[0].slope

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.lines[0].interval

    @property
    def theory(self) -> float | None:
        return self.lines[0].theory

    @property
    def failures(self) -> list[str]:
        return self.fits["failure"].dropna().tolist()

    @property
    def plot(self) -> Path:
        return self.folder / PLOT

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.study,
            "slope": self.slope,
            "interval": self.interval,
            "theory": self.theory,
            "lines": [asdict(line) for line in self.lines],
            "fits": len(self.fits),
            "failures": len(self.failures),
            "settings": self.settings,
            "files": {"fits": str(self.folder / FITS), "plot": str(self.plot)},
        }
