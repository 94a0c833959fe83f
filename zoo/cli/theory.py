"""`zoo theory`: what a paper prescribes and promises for one problem."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any

import click

from zoo.errors import ZooError


@click.command()
@click.argument("family", type=click.Choice(["parallel", "toeplitz"]))
@click.option("--n", type=float, required=True, metavar="N", help="Rows fitted, such as 1000 or 1e6.")
@click.option("--d", type=int, required=True, metavar="D", help="Inputs.")
@click.option("--smoothness", type=float, required=True, metavar="P", help="Kohler's p; β for Shen et al.")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="Change one of the settings it lists.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def theory(family: str, n: float, d: int, smoothness: float, pairs: tuple[str, ...], as_json: bool) -> None:
    """Show the sizes, steps and error bounds that a paper's theorems give."""
    from zoo import theory as theories
    from zoo.settings import parse_assignments

    constants = parse_assignments(pairs)
    for name in ("n", "d", "smoothness"):
        if name in constants:
            raise ZooError(f"{name} is not a setting. Give it as --{name}.")
    result = getattr(theories, family)(n, d, smoothness, **constants)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return

    from rich.console import Console
    from rich.table import Table

    from zoo.theory.quantities import in_words

    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    problem = result.problem
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"n = {in_words(problem.n)}, d = {problem.d:,}, smoothness = {problem.smoothness:g}\n", style="bold")
    for name, value, meaning in _rows(result):
        table.add_row(name, "auto" if value is None else in_words(value), meaning, style=None if meaning else "bold")
    console.print(table)
    console.print("", *result.notes, sep="\n")


def _rows(result: Any, prefix: str = "") -> Iterator[tuple[str, Any, str]]:
    """Name, value and meaning of each number in a result; then, under a heading, those of each of its parts."""
    from zoo.theory import Magnitude

    parts = []
    for field in dataclasses.fields(result):
        value = getattr(result, field.name)
        if field.name in ("problem", "notes") or (value is None and "limits" not in field.metadata):
            continue
        if dataclasses.is_dataclass(value) and not isinstance(value, Magnitude):
            parts.append((prefix + field.metadata["help"], value))
        else:
            yield f"  {field.name}", value, field.metadata["help"]
    for heading, part in parts:
        yield f"\n{heading}", "", ""
        yield from _rows(part, f"{heading}: ")
