"""The options and the ways of printing that several commands share."""

import functools
import json
from collections.abc import Callable, Iterable
from typing import Any

import click

from zoo.data.options import ReadOptions

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
assignments = click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting.")

_READING = (
    click.option("--sheet", help="A workbook's sheet, by name or by position from 1."),
    click.option("--delimiter", help="The character between cells, or 'tab' or 'space'."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="The text encoding if it is not Unicode, such as cp1252 or cp1250."),
    click.option("--header/--no-header", default=None, help="Whether the first row names the columns."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option("--blank", multiple=True, metavar="TEXT", help="One more cell text that means a blank."),
    click.option("--categorical", multiple=True, metavar="COLUMN", help="Read this column as categories."),
    click.option("--keep", multiple=True, metavar="COLUMN", help="Keep a column that looks like an identifier."),
    click.option("--pad-rows", is_flag=True, help="Fill short rows with blanks."),
    click.option("--download", is_flag=True, help="Fetch a tfds: data set that is not on this machine."),
    click.option("--recording", multiple=True, metavar="COLUMN", help="Rows that share this column are one signal."),
    click.option("--no-recording", is_flag=True, help="Each row is a signal, however much it looks like a sample."),
    click.option("--window", type=int, metavar="N", help="Cut each recording into windows of N samples."),
    click.option("--stride", type=int, metavar="N", help="Start a window every N samples; by default none overlap."),
    click.option("--channels-first/--channels-last", default=None, help="Whether channels come before time in a row."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that settle how a file is read. The command gets them as one `read` argument."""

    @functools.wraps(command)
    def bundled(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in ReadOptions.__dataclass_fields__ if name in arguments}
        if arguments.pop("no_recording"):
            given["recording"] = given["recording"] or False
        command(**arguments, read=ReadOptions(**given))

    for option in reversed(_READING):
        bundled = option(bundled)
    return bundled


def print_json(content: Any) -> None:
    click.echo(json.dumps(content, indent=1, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


def notify(text: str) -> None:
    click.echo(text, err=True)
