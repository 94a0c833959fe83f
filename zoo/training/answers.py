"""The last layers of a model, calibrated on checked rows, together with their answers for those rows."""

import keras
import numpy as np

from zoo.assembly import in_batches
from zoo.engines.base import Rows
from zoo.keras_form import to_keras
from zoo.layers import ClassProbabilities, Interval, TargetUnits
from zoo.training.calibration import calibrated_slope
from zoo.training.intervals import calibrate
from zoo.training.problem import Fit
from zoo.training.trainer import Trainer

Answer = tuple[list[keras.layers.Layer], dict[str, np.ndarray]]


def regression_answer(trainer: Trainer, rows: Rows, outputs: np.ndarray, units: TargetUnits, coverage: float) -> Answer:
    if not len(rows):
        return [units], {}
    prediction = in_batches(units, outputs, outputs.shape[1])
    intervals = calibrate(trainer, rows, outputs, coverage)
    layers = [units, Interval(intervals.radius * units.value("scale"), name="interval")]
    if intervals.spread:
        layers.append(to_keras(intervals.spread, name="spread"))
    reach = intervals.reach * units.value("scale")
    return layers, {"prediction": prediction, "lower": prediction - reach, "upper": prediction + reach}


def classification_answer(trainer: Trainer, rows: Rows, outputs: np.ndarray, fit: Fit) -> Answer:
    assert fit.link
    slope = fit.link.slope
    if slope is None and len(rows):
        slope = calibrated_slope(fit.link.link, outputs, rows.y, rows.weights)
    elif slope is None:
        trainer.notice("With no validation rows, the probabilities could not be calibrated.")
    layer = ClassProbabilities(fit.link.link, slope or 1.0, name="probabilities")
    return [layer], {"probabilities": in_batches(layer, outputs, outputs.shape[1])}
