"""`zoo report`."""

from pathlib import Path

import click

from zoo.api import loading
from zoo.cli.options import print_lines, reading_options
from zoo.data.options import ReadOptions
from zoo.model import run_folder


@click.command()
@click.argument("run")
@click.option("--out", type=click.Path(path_type=Path), help="The page; by default report.html in the run folder.")
@click.option("--data", metavar="SOURCE", help="Labelled rows for the response curves; by default the training rows.")
@reading_options
def report(run: str, out: Path | None, data: str | None, read: ReadOptions) -> None:
    """Write one self-contained HTML page about a model. RUN is a run folder or a preset."""
    model, folder = loading.load(run), loading.locate(run)
    out = out or (
        Path(f"{folder.name}-{run_folder.REPORT}") if folder.parent == loading.PRESETS else folder / run_folder.REPORT
    )

    from zoo.report import write_report

    print_lines([f"Report: {write_report(model, out, data, read)}"])
