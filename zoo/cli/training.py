"""`zoo train`."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from zoo import recipes
from zoo.cli.options import as_json, assignments, notify, print_json, print_lines, reading_options
from zoo.errors import FolderTakenError, ZooError
from zoo.export import require_possible
from zoo.model import run_folder
from zoo.model.summary import summary_lines
from zoo.settings import parse_assignments, read_config


@click.command()
@click.argument("recipe")
@click.option("--data", metavar="SOURCE", help="A file, a built-in data set or tfds:NAME. Each recipe has a default.")
@click.option("--target", multiple=True, metavar="COLUMN", help="A column to predict; by default the last.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="A column to leave out.")
@click.option("--weight", metavar="COLUMN", help="The column of row weights.")
@click.option("--group", metavar="COLUMN", help="Rows that share it belong to one patient, machine or recording.")
@click.option("--time", metavar="COLUMN", help="The model will be used on rows later than these.")
@click.option("--no-group", is_flag=True, help="Do not look for a column of groups.")
@click.option("--no-time", is_flag=True, help="Do not validate forward in time by a date column.")
@click.option("--test", metavar="SOURCE", help="Labelled rows for a held-out score.")
@click.option("--config", type=click.Path(path_type=Path), help="A TOML file of settings; --set overrides it.")
@assignments
@click.option("--seed", type=int, default=0, show_default=True, help="The same seed gives the same model.")
@click.option("--init", metavar="MODEL", help="Continue from a run folder, a .zoo file, a preset or hf://OWNER/NAME.")
@click.option("--device", type=click.Choice(["auto", "cpu", "gpu", "tpu"]), default="auto", show_default=True)
@click.option("--out", type=click.Path(path_type=Path), help="The run folder; by default a new one under runs/.")
@click.option("--resume", is_flag=True, help="Continue a run that was stopped.")
@click.option("--overwrite", is_flag=True, help="Replace the run that is in --out.")
@click.option(
    "--export", "formats", multiple=True, type=click.Choice(list(run_folder.EXPORTS)), help="Export into the run."
)
@as_json
@reading_options
def train(
    recipe: str,
    config: Path | None,
    assignments: tuple[str, ...],
    out: Path | None,
    formats: tuple[str, ...],
    as_json: bool,
    **request: Any,
) -> None:
    """Train a RECIPE and write a run folder. `zoo list recipes` names them, and `zoo show RECIPE` their settings."""
    settings = (read_config(config) if config else {}) | parse_assignments(assignments)
    for role in ("group", "time"):
        if request.pop(f"no_{role}"):
            if request[role]:
                raise ZooError(f"Give either --{role} or --no-{role}, not both.")
            request[role] = False
    for format in formats:
        require_possible(format)
    from zoo.api.training import train
    from zoo.engines.devices import is_chief

    for folder in [out] if out else _default_folders(recipe, request["data"], request["resume"]):
        try:
            model = train(recipe, settings=settings, out=folder, progress=True, **request)
            break
        except FolderTakenError:
            if out or request["resume"]:
                raise
        except KeyboardInterrupt:
            notify(f"Stopped. To continue, repeat the command with --resume (the run is {folder}).")
            raise SystemExit(130) from None
    if not is_chief():
        return
    files = {"run": str(folder)}
    if not as_json:
        print_lines([*summary_lines(model.card, model.schema), f"Run folder: {folder}"])
    for format in dict.fromkeys(formats):
        files[format] = str(model.export(folder / run_folder.EXPORTS[format], format))
        if not as_json:
            print_lines([f"Exported and checked: {files[format]}"])
    if as_json:
        print_json({**model.card, "files": files})


def _default_folders(recipe: str, data: str | None, resume: bool) -> Iterator[Path]:
    """The free names, of which another run may yet take the first; or to resume, the last one that was begun."""
    name = Path(data or recipes.find(recipe).data).stem
    stem = f"{recipe}-{re.sub(r'[^-.0-9A-Za-z_]+', '-', name).strip('-.') or 'data'}"
    begun = None
    for folder in (Path("runs", stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1)):
        if folder.exists() or Path(f"{folder}.partial").exists():
            begun = folder
        else:
            yield begun if resume and begun else folder
