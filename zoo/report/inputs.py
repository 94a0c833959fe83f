"""The report's account of the inputs: importance and response curves for a table, and positions for a signal."""

from functools import cache
from typing import Any

import numpy as np

from zoo.data.schema import Column
from zoo.report import plots
from zoo.report.effects import Probe, Response

TARGETS = 4
"""The most targets that get pictures."""
_CURVES = 32
_BARS = 32


def table_sections(probe: Probe) -> list[dict[str, Any]]:
    """A section for each target."""
    schema, respond = probe.schema, cache(probe.response)
    columns, importance = probe.column_importance()
    targets, sections = schema.targets[:TARGETS], []
    for t, target in enumerate(targets):
        order = np.argsort(-importance[:, t], kind="stable")[:_BARS]
        responses = {i: respond(i) for i in columns[order[: _CURVES // len(targets)]]}
        means = np.concatenate([response.means for response in responses.values()])
        outputs = [t] if schema.task == "regression" else _classes_shown(means, schema.positive)
        limits = _limits(means[:, outputs])
        sections.append(
            {
                "target": target,
                "bars": _bars([schema.columns[i].name for i in columns[order]], importance[order, t]),
                "curves": [_curve(schema.columns[i], each, outputs, limits) for i, each in responses.items()],
                "legend": [schema.classes[i] for i in outputs] if schema.classes else [],
            }
        )
    return sections


def signal_sections(probe: Probe) -> list[dict[str, Any]]:
    schema = probe.schema
    assert schema.shape
    edges, importance = probe.signal_importance(0)
    sections: list[dict[str, Any]] = [
        {"target": target, "positions": plots.along_position(edges, importance[:, t]), **_typical_signals(probe, t)}
        for t, target in enumerate(schema.targets[:TARGETS])
    ]
    if len(schema.columns) > schema.shape[0]:
        edges, importance = probe.signal_importance(1)
        names = [
            f"channel {a}" if a == b else f"channels {a} to {b}" for a, b in zip(edges, edges[1:] - 1, strict=False)
        ]
        names = list(schema.channels) if len(schema.channels) == len(names) else names
        for t, section in enumerate(sections):
            section["bars"] = _bars(names, importance[:, t])
    return sections


def _typical_signals(probe: Probe, target: int) -> dict[str, Any]:
    """A picture of the signals of each class, or of each half of the target's values."""
    sample, schema = probe.sample, probe.schema
    if not sample or not schema.shape or np.isnan(sample.y).all():
        return {}
    if schema.classes:
        groups = {str(schema.classes[i]): sample.y == i for i in np.unique(sample.y)[: len(plots.COLOURS)]}
    else:
        y, median = sample.y[:, target], np.nanmedian(sample.y[:, target])
        groups = {"target up to its median": y <= median, "target above its median": y > median}
    x = sample.x.reshape(len(sample.x), schema.shape[0], -1)
    signals = {name: x[rows] for name, rows in groups.items() if rows.any()}
    return {"signals": plots.signals(list(signals.values())), "legend": list(signals)}


def _classes_shown(means: np.ndarray, positive: int) -> list[int]:
    """The positive one of two classes, by default a rare one; else those whose probability moves the most."""
    moved = np.argsort(-np.ptp(means, axis=0), kind="stable")
    return [positive] if len(moved) == 2 else sorted(moved[: len(plots.COLOURS)].tolist())


def _limits(values: np.ndarray) -> tuple[float, float]:
    """One scale for all of a target's curves, so that an input which does little looks flat."""
    low, high = float(values.min()), float(values.max())
    margin = max(0.06 * (high - low), 1e-9 * abs(high)) or 1.0
    return low - margin, high + margin


def _bars(names: list[str], sizes: np.ndarray) -> list[dict[str, Any]]:
    return [
        {"name": name, "size": size, "share": size / (sizes.max() or 1)}
        for name, size in zip(names, sizes, strict=True)
    ]


def _curve(column: Column, response: Response, outputs: list[int], limits: tuple[float, float]) -> dict[str, Any]:
    if column.kind in ("number", "date"):
        return {"name": column.name, "picture": plots.response_curve(response, outputs, limits, column.kind == "date")}
    means = response.means[:, outputs]
    places = (means - limits[0]) / (limits[1] - limits[0])
    levels = list(zip(column.categories or ("false", "true"), means, places, strict=False))
    return {"name": column.name, "levels": levels, "more": max(len(column.categories) - len(levels), 0)}
