"""Putting the report together."""

import os
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from zoo.data.dataset import Dataset, Source
from zoo.data.matrix import padded
from zoo.errors import ZooError
from zoo.model.caveats import caveats
from zoo.model.predictor import Read, read_options
from zoo.model.record import TrainingRun
from zoo.model.summary import FIGURES, column_values, distinct_scores, score_table, signal_name, signal_shape
from zoo.report import client_example, inputs, plots, quality
from zoo.report.effects import MEASURED_COLUMNS, Probe
from zoo.system.files import require_writable, staged


@dataclass(frozen=True)
class Report:
    """`html` is the whole page. A notebook shows it in a frame, so that neither's styles reach the other."""

    html: str = field(repr=False)
    path: Path | None = None

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 800px; border: 0; resize: vertical"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{escape(self.html)}"></iframe>'


def make_report(
    model: TrainingRun, path: str | os.PathLike[str] | None = None, data: Source | None = None, read: Read = None
) -> Report:
    """`data` gives rows for importance and response curves, in place of the training rows."""
    if path is None:
        return Report(_page(model, data, read))
    path = Path(path)
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm")):
        raise ZooError(f"{path} exists and is not an HTML file. Choose another path.")
    require_writable(path)
    page = _page(model, data, read)
    with staged(path) as draft:
        draft.write_bytes(page.encode())
    return Report(page, path)


def write_report(
    model: TrainingRun, path: str | os.PathLike[str], data: Source | None = None, read: Read = None
) -> Path:
    make_report(model, path, data, read)
    return Path(path)


def _page(model: TrainingRun, data: Source | None, read: Read) -> str:
    rows = _training_rows(model) if data is None else _given_rows(model, data, read)
    probe, schema = Probe(model, rows), model.schema
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("zoo.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": _figure, "column_values": column_values}
    environment.filters |= {"signal_name": signal_name, "signal_shape": signal_shape}
    return environment.get_template("page.html").render(
        card=model.card,
        schema=schema,
        figures={key: words[0].upper() + words[1:] for key, words in FIGURES.items()},
        scores=[score_table(schema, scores) for scores in distinct_scores(model.card)[::-1]],
        caveats=caveats(model.card, schema),
        checks=_checks(model),
        risk_curve=plots.training_curve(model.history, ("risk", "validation_risk")),
        descent_curve=plots.training_curve(model.history, ("gradient_norm", "distance")),
        sections=inputs.signal_sections(probe) if schema.shape else inputs.table_sections(probe),
        sample={"rows": len(probe.rows), "kind": "given" if data is not None else "training" if rows else "drawn"},
        measured=MEASURED_COLUMNS,
        colours=plots.COLOURS,
        points=plots.POINTS,
        example=client_example.python_example(schema),
        matrix=client_example.is_matrix(schema),
    )


def _given_rows(model: TrainingRun, data: Source, read: Read) -> Dataset:
    """Only the picture of typical signals needs the targets, so rows without them will do, and have NaN there."""
    try:
        return model.training_rows(data, read_options(read))
    except ZooError:
        x = padded(model.encode(data, read), width := len(model.schema.columns))[:, :width]
    if not len(x):
        raise ZooError("The report was given no rows to explain the model on.")
    return Dataset(model.schema, x, np.full((len(x), len(model.schema.targets)), np.nan))


def _training_rows(model: TrainingRun) -> Dataset | None:
    try:
        return model.training_rows()
    except ZooError:  # moved, changed or never a file: the page says that it did without them
        return None


def _checks(model: TrainingRun) -> dict[str, Any]:
    """Pictures of the validation rows."""
    rows = model.validation
    if not rows:
        return {}
    if model.schema.task == "classification":
        return {
            "rows": len(rows["actual"]),
            "confusion": quality.confusion(model.schema, rows["actual"], rows["probabilities"]),
            "thresholds": quality.by_threshold(model.schema, rows["actual"], rows["probabilities"]),
            "calibration": plots.calibration(
                *quality.reliability(rows["actual"], rows["probabilities"], model.schema.positive)
            ),
        }
    targets = {}
    for t, target in enumerate(model.schema.targets[: inputs.TARGETS]):
        known = ~np.isnan(rows["actual"][:, t])
        columns = [rows[name][known, t] for name in ("actual", "prediction", "lower", "upper")]
        if known.any():
            targets[target] = plots.predicted_against_actual(*columns), plots.errors(*columns)
    return {"rows": len(rows["actual"]), "targets": targets}


def _figure(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "–"
    if digits > 2 and 0.9995 < value < 1:
        return f"{value:.7f}"  # an R² that is nearly 1 is not 1
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"
