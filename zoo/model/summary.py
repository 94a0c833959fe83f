"""A schema and a card in words, for the terminal and the pages. Imports nothing heavy."""

import datetime
from typing import Any

from zoo.data.schema import Column, Schema
from zoo.model.card import Card
from zoo.model.caveats import caveats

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


def schema_rows(schema: Schema) -> list[tuple[str, str, str]]:
    """Each column's name, how it was read, and its values."""
    rows: list[tuple[str, str, str]] = [(column.name, column.kind, column_values(column)) for column in schema.columns]
    if schema.shape:
        rows = [(signal_name(schema), "signal", signal_shape(schema))]
    rows += [(name, "left out", reason) for name, reason in schema.left_out.items()]
    classes = f": {_some(schema.classes)}" if schema.classes else ""
    return rows + [(name, "target", schema.task + classes) for name in schema.targets]


def schema_lines(schema: Schema) -> list[str]:
    rows = schema_rows(schema)
    width = min(max(len(name) for name, _, _ in rows), 40)
    return [printable(f"  {name:<{width}}  {kind:<8}  {values}") for name, kind, values in rows]


def score_table(schema: Schema, scores: dict[str, Any]) -> dict[str, Any]:
    """A row for the model and for each baseline, for each target."""
    models = {"this model": scores, **scores.get("baselines", {})}
    rows = [
        {"target": target, "model": name, "figures": each["targets"][target] if "targets" in each else each}
        for target in schema.targets
        for name, each in models.items()
    ]
    keys = [key for key in FIGURES if any(row["figures"].get(key) is not None for row in rows)]
    return {"description": scores.get("description"), "keys": keys, "rows": rows}


def score_lines(schema: Schema, scores: dict[str, Any]) -> list[str]:
    """`score_table` as lines, under each target's name if there are several."""
    rows, lines = score_table(schema, scores)["rows"], []
    width = max(len(row["model"]) for row in rows)
    for row in rows:
        lines += [printable(f"  {row['target']}")] * (len(schema.targets) > 1 and row["model"] == "this model")
        shown = [
            f"{words} {row['figures'][k]:.4g}" for k, words in FIGURES.items() if row["figures"].get(k) is not None
        ]
        lines.append(f"  {row['model']:<{width}}  {'   '.join(shown)}")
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


def card_lines(card: Card, schema: Schema) -> list[str]:
    """The whole card, as `zoo show` prints it."""
    lines = [f"{key.capitalize()}: {setting_text(value)}" for key, value in card.get("preset", {}).items()]
    lines += [*summary_lines(card, schema), *_listed("Caveats", caveats(card, schema) + card["notices"])]
    lines += ["Columns:", *schema_lines(schema)]
    for title, entries in {"Settings": card["settings"], "Details": card["details"]}.items():
        lines += [f"{title}: " + ", ".join(f"{k}={setting_text(v)}" for k, v in entries.items())] * bool(entries)
    return list(map(printable, lines + _listed("Departures from the paper", card["departures"])))


def setting_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {setting_text(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(setting_text, value))
    if isinstance(value, bool | None):
        return {None: "auto", True: "true", False: "false"}[value]
    return f"{value:.6g}" if isinstance(value, float) else str(value)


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


def _listed(title: str, entries: list[str]) -> list[str]:
    return [f"{title}:", *(f"  - {entry}" for entry in entries)] if entries else []


def _some(values: tuple[Any, ...]) -> str:
    more = f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else ""
    return ", ".join(map(str, values[:_SHOWN])) + more
