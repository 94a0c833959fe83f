"""`zoo list` and `zoo show`."""

import dataclasses
import inspect
import json
import typing
from pathlib import Path
from typing import Any

import click

from zoo import recipes
from zoo.api import loading
from zoo.cli.options import as_json, print_json, print_lines
from zoo.data.builtin.catalogue import BUILTIN
from zoo.model import run_folder
from zoo.model.summary import printable, schema_lines, summary_lines
from zoo.settings import describe


@click.command("list")
@click.argument("what", required=False, type=click.Choice(["recipes", "presets", "data"]))
@as_json
def list_(what: str | None, as_json: bool) -> None:
    """List the recipes, the pretrained presets and the built-in data sets."""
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
    lines = [f"{key.capitalize()}: {_text(value)}" for key, value in card.get("preset", {}).items()]
    lines += [*summary_lines(card, schema), "Columns:", *schema_lines(schema)]
    lines.append("Settings: " + ", ".join(f"{key}={_text(value)}" for key, value in card["settings"].items()))
    if card["details"]:
        lines.append("Details: " + ", ".join(f"{key}={_text(value)}" for key, value in card["details"].items()))
    for title, entries in {"Departures from the paper": card["departures"], "Notices": card["notices"]}.items():
        lines += [f"{title}:", *(printable(f"  - {entry}") for entry in entries)] if entries else []
    print_lines(lines)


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
        lines.append(f"  {f'{field.name}={_text(field.default)}':<28}{field.metadata['help']}{choices}")
    print_lines(lines)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_text(each)}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    if isinstance(value, bool | None):
        return {None: "auto", True: "true", False: "false"}[value]
    return f"{value:.6g}" if isinstance(value, float) else str(value)
