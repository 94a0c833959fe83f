"""A schema and a card in words, for the terminal. Imports nothing heavy."""

import datetime
from typing import Any

from zoo.data.schema import Column, Schema
from zoo.model.card import Card

_SHOWN = 5
FIGURES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "coverage": "interval coverage",
    "width": "interval width",
}


def column_values(column: Column) -> str:
    if column.kind == "category":
        values = _some(column.categories)
    elif column.kind == "date":
        epoch = datetime.datetime(1970, 1, 1)
        values = " to ".join(str((epoch + datetime.timedelta(seconds=end)).date()) for end in (column.low, column.high))
    else:
        values = "false, true" if column.kind == "boolean" else f"{column.low:.10g} to {column.high:.10g}"
    return values + (f"; {column.blanks:,} blank" if column.blanks else "")


def signal_name(schema: Schema) -> str:
    names = schema.channels or [column.name for column in schema.columns]
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} … {names[-1]}"


def signal_shape(schema: Schema) -> str:
    shape = f"shape {' x '.join(map(str, schema.shape or ()))}"
    shape += f", a window every {schema.habits.stride:,} samples" if schema.habits.window else ""
    return shape + ", or any other length" * schema.any_length


def schema_lines(schema: Schema) -> list[str]:
    rows: list[tuple[str, str, str]] = [(column.name, column.kind, column_values(column)) for column in schema.columns]
    if schema.shape:
        rows = [(signal_name(schema), "signal", signal_shape(schema))]
    rows += [(name, "left out", reason) for name, reason in schema.left_out.items()]
    classes = f": {_some(schema.classes)}" if schema.classes else ""
    rows += [(name, "target", schema.task + classes) for name in schema.targets]
    width = min(max(len(name) for name, _, _ in rows), 40)
    return [printable(f"  {name:<{width}}  {kind:<8}  {values}") for name, kind, values in rows]


def score_lines(schema: Schema, scores: dict[str, Any]) -> list[str]:
    """A line for the model and for each of `scores["baselines"]`; for each target, if there are several."""
    models, lines = {"this model": scores, **scores.get("baselines", {})}, []
    width = max(map(len, models))
    for target in schema.targets:
        lines += [printable(f"  {target}")] * (len(schema.targets) > 1)
        for name, each in models.items():
            figures = each["targets"][target] if "targets" in each else each
            shown = [f"{words} {figures[key]:.4g}" for key, words in FIGURES.items() if figures.get(key) is not None]
            lines.append(f"  {name:<{width}}  {'   '.join(shown)}")
    return lines


def summary_lines(card: Card, schema: Schema) -> list[str]:
    data = card["data"]
    work = f"{card['weights']:,} weights in {card['seconds']:.1f} s"
    lines = [
        printable(f"{card['recipe']}: {schema.task} of {', '.join(schema.targets)}, from {data['name']}"),
        f"Fitted {data['fitted_rows']:,} rows with {work} ({card['engine']}).",
    ]
    for scores in distinct_scores(card):
        lines += [printable(f"{scores['description']}:"), *score_lines(schema, scores)]
    if len(schema.classes) == 2:
        rule = "is the likelier" if schema.threshold is None else f"has a probability of at least {schema.threshold:g}"
        positive = schema.classes[schema.positive]
        lines.append(
            printable(f"The positive class is {positive!r}. It is the label where it {rule} (--set threshold).")
        )
    return lines if card["scores"] else [*lines, "No rows were left to check the model on, so there is no score."]


def distinct_scores(card: Card) -> list[dict[str, Any]]:
    """Where every split was by group, the validation score is the one on new groups."""
    return list({scores["description"]: scores for scores in card["scores"].values()}.values())


def printable(text: str) -> str:
    """Users' text with its line breaks and terminal control codes made visible."""
    return (
        text
        if text.isprintable()
        else "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
    )


def _some(values: tuple[Any, ...]) -> str:
    more = f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else ""
    return ", ".join(map(str, values[:_SHOWN])) + more
