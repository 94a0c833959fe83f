"""`zoo list` and `zoo show`."""

import dataclasses
import inspect
import itertools
import json
import operator
import typing
from pathlib import Path
from typing import Any

import click

from zoo import recipes
from zoo.api import loading
from zoo.api.runs import compare_runs, figures
from zoo.cli.options import as_json, print_json, print_lines
from zoo.data.builtin.catalogue import BUILTIN
from zoo.model import run_folder
from zoo.model.summary import FIGURES, card_lines, printable, setting_text
from zoo.settings import describe


@click.command("list")
@click.argument("what", required=False, type=click.Choice(["recipes", "presets", "data", "runs"]))
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@as_json
def list_(what: str | None, folder: Path | None, as_json: bool) -> None:
    """List the recipes, the presets and the built-in data sets; or compare the runs in FOLDER, by default runs/."""
    if what == "runs":
        runs = compare_runs(folder or Path("runs"))
        (print_json if as_json else _print_runs)(runs)
        return
    if folder:
        raise click.UsageError("Only `zoo list runs` takes a folder.")
    cards = {name: json.loads((loading.PRESETS / name / "card.json").read_bytes()) for name in loading.presets()}
    sections = {
        "recipes": [{"name": name, "summary": summary} for name, summary in recipes.SUMMARIES.items()],
        "presets": [
            {"name": name, "recipe": c["recipe"], "summary": c["preset"]["summary"]} for name, c in cards.items()
        ],
        "data": [{"name": name, "task": each.task, "summary": each.summary} for name, each in BUILTIN.items()],
    }
    if as_json:
        print_json(sections[what] if what else sections)
        return
    for title in [what] if what else sections:
        print_lines([f"{title.capitalize()}:", *(f"  {row['name']:<24}{row['summary']}" for row in sections[title])])


def _print_runs(runs: list[dict[str, Any]]) -> None:
    """A table for each data set and target."""
    lines, whole = [], [run for run in runs if "problem" not in run]
    for (data, targets, task), alike in itertools.groupby(whole, operator.itemgetter("data", "targets", "task")):
        group, keys = list(alike), ("rmse", "r2") if task == "regression" else ("log_loss", "accuracy")
        shown = [("validation", key) for key in keys] + [(rows, keys[0]) for rows in ("later", "new_groups", "test")]
        columns = {title: [run[key] for run in group] for title, key in {"run": "name", "recipe": "recipe"}.items()}
        for rows, key in shown:
            if any(values := [figures(run, rows).get(key) for run in group]):
                columns[f"{rows.replace('_', ' ')} {FIGURES[key]}"] = ["-" if v is None else f"{v:.4g}" for v in values]
        columns["weights"] = [f"{run['weights']:,}" for run in group]
        columns["seconds"] = [f"{run['seconds']:.1f}" for run in group]
        cells = [[title, *values] for title, values in columns.items()]
        cells = [
            [(str.ljust if i < 2 else str.rjust)(c, max(map(len, own))) for c in own] for i, own in enumerate(cells)
        ]
        others = f" (and {len(targets) - 1} more)" * (len(targets) > 1)
        lines += [f"{targets[0]}{others} from {data}:", *("  " + "  ".join(row) for row in zip(*cells, strict=True))]
    lines += [f"{run['name']}: {run['problem']}" for run in runs if "problem" in run]
    print_lines(map(printable, lines or ["No runs."]))


@click.command()
@click.argument("name", metavar="MODEL|RECIPE")
@as_json
def show(name: str, as_json: bool) -> None:
    """Show a model's card, or a recipe's settings."""
    if name in recipes.SUMMARIES and not run_folder.is_run(Path(name)):
        _show_recipe(name, as_json)
        return
    card, schema = loading.describe(name)
    if as_json:
        print_json({**card, "schema": schema.to_json()})
        return
    print_lines(card_lines(card, schema))


def _show_recipe(name: str, as_json: bool) -> None:
    recipe = recipes.find(name)
    about, hints = inspect.getdoc(inspect.getmodule(recipe.fit)) or "", typing.get_type_hints(recipe.settings)
    fields = dataclasses.fields(recipe.settings)
    if as_json:
        settings, meanings = {f.name: f.default for f in fields}, {f.name: f.metadata["help"] for f in fields}
        print_json({"recipe": name, "about": about, "data": recipe.data, "settings": settings, "help": meanings})
        return
    lines = [about, "", f"Built-in data: {recipe.data}", "Settings, for --set KEY=VALUE:"]
    for field in fields:
        kind = describe(hints[field.name])
        choices = f" ({kind})" if kind.startswith("one of") else ""
        lines.append(f"  {f'{field.name}={setting_text(field.default)}':<28}{field.metadata['help']}{choices}")
    print_lines(lines)
