"""The comparison of an export with its model, on rows drawn from the schema and never from the training data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.data.schema import UNSEEN, Schema
from zoo.errors import ZooError
from zoo.evaluation.scores import decision_rule
from zoo.export.interface import Interface
from zoo.model.numpy_view import in_batches
from zoo.model.record import TrainingRun
from zoo.networks.arrays import NUMPY
from zoo.networks.parallel import ParallelNetwork

Runner = Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]

TOLERANCE = 1e-4
"""For probabilities; and for numbers, as a share of the target's deviation."""
GRADIENT_TOLERANCE = 1e-3
REFERENCE_ROWS = 7


def draw_rows(schema: Schema, count: int) -> np.ndarray:
    """Row 1 has blanks, row 2 has unseen categories, row 3 a number far out of range, and row 4 any padding."""
    random = np.random.default_rng(0)
    low, high = np.array([(column.low, column.high) for column in schema.columns]).T
    x = low + (high - low) * random.beta(2, 2, (count, len(low)))
    for i, column in enumerate(schema.columns):
        if column.kind == "category":
            x[:, i] = random.integers(len(column.categories), size=count)
            x[2, i] = UNSEEN
        elif column.kind == "boolean":
            x[:, i] = random.integers(2, size=count)
    x[1, ::2] = x[REFERENCE_ROWS : REFERENCE_ROWS + 1, 1::2] = np.nan
    if schema.any_length:
        x[4, (len(low) // schema.num_channels + 1) // 2 * schema.num_channels :] = np.nan
    for i in [i for i, column in enumerate(schema.columns) if column.kind == "number"][:1]:
        x[3, i] = 2 * high[i] - low[i]
    return x


def reference_rows(schema: Schema) -> np.ndarray:
    return _check_rows(schema)[:REFERENCE_ROWS]


def _check_rows(schema: Schema) -> np.ndarray:
    return draw_rows(schema, int(np.clip(100_000 // len(schema.columns), 16, 300)))


def verify(model: TrainingRun, interface: Interface, runner: Runner) -> dict[str, Any]:
    """Raise unless the export agrees with the model at several batch sizes. Returns reference inputs and outputs."""
    x = _check_rows(model.schema)
    empty = [0] * (interface.format != "keras")  # Keras takes no empty batch
    expected = _compare(model, interface, runner, x, [len(x), 1, REFERENCE_ROWS, *empty])
    if interface.any_length:
        for other in (x[:REFERENCE_ROWS, : model.schema.num_channels], np.tile(x[:REFERENCE_ROWS], 2)):
            _compare(model, interface, runner, other, [REFERENCE_ROWS])

    sizes = [
        _sizes(model, expected[name][:REFERENCE_ROWS], expected)
        for name in ("prediction", "lower", "upper")
        if name in expected
    ]
    return {
        "inputs": {name: plain(values) for name, values in interface.feed(x[:REFERENCE_ROWS]).items()},
        "outputs": {name: plain(values[:REFERENCE_ROWS]) for name, values in interface.chosen(expected).items()},
        "tolerance": (TOLERANCE * np.max(sizes, axis=(0, 1))).tolist() if sizes else TOLERANCE,
    }


def require_outputs(model: TrainingRun, interface: Interface) -> None:
    """Fail before any conversion if an output was asked for that the model lacks."""
    if interface.only:
        interface.chosen(_own_outputs(model, interface, reference_rows(model.schema)))


def _own_outputs(model: TrainingRun, interface: Interface, x: np.ndarray) -> dict[str, np.ndarray]:
    outputs, fitted = model.run(x), model.fitted
    if interface.gradient:
        outputs |= in_batches(lambda rows: {"gradient": fitted.gradient(rows, NUMPY)}, x, fitted.network.row_width)
    if model.schema.classes and (interface.format != "keras" or model.schema.threshold is not None):
        indices = decision_rule(model.schema)(outputs["probabilities"])
        outputs["label"] = indices if interface.label_is_index else np.array(model.schema.classes)[indices]
    return outputs


def _compare(
    model: TrainingRun, interface: Interface, runner: Runner, x: np.ndarray, counts: list[int]
) -> dict[str, np.ndarray]:
    """On the first rows of x, for each of the `counts`. Returns the model's own outputs."""
    expected = _own_outputs(model, interface, x)
    for count in counts:
        try:
            actual = runner(interface.feed(x[:count]))
        except Exception as error:
            raise failure(f"it cannot run {count} rows ({str(error)[:300]})") from error
        if set(actual) != set(wanted := interface.chosen(expected)):
            raise failure(f"its outputs are {sorted(actual)} and not {sorted(wanted)}")
        for name, values in wanted.items():
            if actual[name].shape != values[:count].shape or not _close(model, name, actual[name], expected, count):
                if interface.portable:
                    raise _beyond_float32(model, name, x, expected)
                raise failure(
                    f"its {name} output is off in a batch of {count}. If that is rounding, train with dtype=float64"
                )
    return expected


def _beyond_float32(model: TrainingRun, name: str, x: np.ndarray, expected: dict[str, np.ndarray]) -> ZooError:
    """Names the output, or else the column, whose rounding alone is too much."""
    answer, reason = "probabilities" if model.schema.classes else "prediction", f"its {name} output is off"
    columns, rounded = model.schema.columns, x.astype(np.float32).astype(np.float64)
    if not _close(model, answer, expected[answer].astype(np.float32), expected, len(x)):
        reason = "a target is too large beside its own spread"
    elif not model.schema.shape:
        shares = [np.spacing(np.float32(max(-c.low, c.high))) / (c.high - c.low or np.inf) for c in columns]
        for i in np.argsort(shares)[::-1][:8]:
            changed = np.where(np.arange(len(columns)) == i, rounded, x)
            if not _close(model, answer, model.run(changed)[answer], expected, len(x)):
                step = np.spacing(np.float32(max(-columns[i].low, columns[i].high)))
                unit = " seconds" * (columns[i].kind == "date")
                reason = f"the values of {columns[i].name!r} would be {step:.3g}{unit} apart, which changes its answers"
                break
    return ZooError(f"Float32 cannot hold this model, so no file was written: {reason}. Export it without --portable.")


def _close(model: TrainingRun, name: str, actual: np.ndarray, outputs: dict[str, np.ndarray], count: int) -> bool:
    expected = outputs[name][:count]
    if name == "label":
        chances, rule = outputs["probabilities"][:count], decision_rule(model.schema)
        top = np.sort(chances, axis=1)
        margin = (
            top[:, -1] - top[:, -2] if rule.threshold is None else np.abs(chances[:, rule.positive] - rule.threshold)
        )
        return bool(((actual == expected) | (margin < 2 * TOLERANCE)).all())
    if name == "out_of_range":
        return np.array_equal(actual, expected)
    if name == "probabilities":
        return bool((np.abs(actual - expected) <= TOLERANCE).all())
    if name == "gradient":
        # By the change over each column's range. A row may sit on a ReLU's corner, where rounding picks the side.
        ranges = [column.high - column.low for column in model.schema.columns if column.kind != "category"]
        largest = np.abs(outputs[name] * ranges).max(axis=(0, 2))[:, None]
        right = (np.abs(actual - expected) * ranges <= GRADIENT_TOLERANCE * largest + 1e-300).all(axis=(1, 2))
        smooth = all(isinstance(block.network, ParallelNetwork) for block in model.fitted.network.blocks)
        corners = 0 if smooth else math.ceil(count / 20)
        return bool((~right).sum() <= corners)
    return bool((np.abs(actual - expected) <= TOLERANCE * _sizes(model, expected, outputs)).all())


def _sizes(model: TrainingRun, values: np.ndarray, outputs: dict[str, np.ndarray]) -> np.ndarray:
    """The target's deviation; or more for a value so far out that float32's own rounding of it is larger."""
    return np.maximum(model.card["data"]["deviations"], np.abs(values - np.median(outputs["prediction"], axis=0)) / 4)


def plain(values: np.ndarray) -> Any:
    """JSON has no NaN, so a blank number is null."""
    return np.where(np.isnan(values), None, values).tolist() if values.dtype.kind == "f" else values.tolist()  # type: ignore[call-overload]


def failure(reason: str) -> ZooError:
    return ZooError(f"The export failed its check, so no file was written: {reason}.")
