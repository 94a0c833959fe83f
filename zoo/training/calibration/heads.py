"""The last parts of a model, calibrated on checked rows, together with their answers for those rows."""

from typing import Any

import numpy as np

from zoo.engines.base import Rows
from zoo.training.calibration.intervals import calibrate
from zoo.training.calibration.probabilities import calibrated_slope
from zoo.training.problem import Link
from zoo.training.trainer import Trainer
from zoo.transforms.heads import IntervalRule, ProbabilityLink, TargetScale

Head = tuple[dict[str, Any], dict[str, np.ndarray]]
"""Fields of `FittedModel`, and outputs."""


def regression_head(trainer: Trainer, rows: Rows, outputs: np.ndarray, units: TargetScale, coverage: float) -> Head:
    if not len(rows):
        return {"units": units}, {}
    prediction, intervals = units(outputs.astype(np.float64)), calibrate(trainer, rows, outputs, coverage)
    parts = {"units": units, "interval": IntervalRule(intervals.radius * units.scale), "spread": intervals.spread}
    reach = intervals.reach * units.scale
    return parts, {"prediction": prediction, "lower": prediction - reach, "upper": prediction + reach}


def classification_head(trainer: Trainer, rows: Rows, outputs: np.ndarray, link: Link) -> Head:
    slope = link.slope
    if slope is None and len(rows):
        slope = calibrated_slope(link.link, outputs, rows.y, rows.weights)
    elif slope is None:
        trainer.notice("With no validation rows, the probabilities could not be calibrated.")
    part = ProbabilityLink(link.link, slope or 1.0)
    return {"probabilities": part}, {"probabilities": part(outputs.astype(np.float64))}
