"""`zoo study`: a paper's rate beside a measured one."""

from pathlib import Path

import click

from zoo import studies
from zoo.cli.options import as_json, assignments, notify, print_json, print_lines
from zoo.settings import parse_assignments

_NAMES = "\n".join(f"{name:24}{summary}" for name, summary in studies.SUMMARIES.items())


@click.command(epilog=f"\b\n{_NAMES}\n\nEvery study has the settings sizes, seeds and smoothness.")
@click.argument("name")
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The folder. A study begun there resumes.")
@assignments
@click.option("--overwrite", is_flag=True, help="Drop the study that is in --out, and start anew.")
@as_json
def study(name: str, out: Path, assignments: tuple[str, ...], overwrite: bool, as_json: bool) -> None:
    """Fit a grid of sizes and seeds, and set the error's log-log slope beside the theory's."""
    try:
        result = studies.run(name, out, settings=parse_assignments(assignments), overwrite=overwrite, progress=True)
    except KeyboardInterrupt:
        notify(f"Stopped. To continue, repeat the command{' without --overwrite' * overwrite}.")
        raise SystemExit(130) from None
    if failures := result.failures:
        notify(
            f"{len(failures):,} of {len(result.fits):,} fits failed, and count in no slope. The first: {failures[0]}"
        )
    summary = result.to_dict()
    if as_json:
        print_json(summary)
        return
    definition = studies.find(name)
    for measure, words in definition.measures.items():
        lines = [f"  {line.series}: {line.describe()}" for line in result.lines if line.measure == measure]
        print_lines([f"The {words} against {definition.axis}:", *lines])
    print_lines(
        ["In brackets, the slope's 95% bootstrap interval.", "Fits: {fits}\nPlot: {plot}".format(**summary["files"])]
    )
