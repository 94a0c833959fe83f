"""`zoo report`."""

from pathlib import Path

import click

from zoo import hub
from zoo.api import loading
from zoo.cli.options import print_lines, reading_options
from zoo.data.options import ReadOptions
from zoo.model import run_folder


@click.command()
@click.argument("run")
@click.option("--out", type=click.Path(path_type=Path), help="The page; by default report.html in the run folder.")
@click.option("--data", metavar="SOURCE", help="Rows for the response curves; by default the training rows.")
@reading_options
def report(run: str, out: Path | None, data: str | None, read: ReadOptions) -> None:
    """Write one self-contained HTML page about a model. RUN is a MODEL, as for `zoo export`."""
    place = loading.locate(run)
    if place.is_dir() and place.parent != loading.PRESETS:
        default = place / run_folder.REPORT
    else:
        name = Path(run.partition("@")[0]).name if hub.is_address(run) else place.stem
        default = Path(f"{name}-{run_folder.REPORT}")
    print_lines([f"Report: {loading.load(place).report(out or default, data, read).path}"])
