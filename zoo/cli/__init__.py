"""The `zoo` command. Each subcommand imports what it needs when it runs, so that the light ones stay quick."""

import errno
import logging
import os
import sys
from typing import Any

import click

from zoo.cli.browsing import list_, show
from zoo.cli.inference import evaluate, export, predict, publish
from zoo.cli.report import report
from zoo.cli.study import study
from zoo.cli.theory import theory
from zoo.cli.training import train
from zoo.errors import ZooError
from zoo.version import __version__

_QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0", "ORT_DISABLE_TELEMETRY": "1"}
_QUIET |= {"HF_HUB_DISABLE_TELEMETRY": "1"}


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ZooError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"Out of memory. {error}") from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when the reader of our output has gone
            raise click.ClickException(f"{error.filename or 'Input or output failed'}: {error.strerror}.") from error


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="descent-zoo")
def main() -> None:
    """Train parallel logistic networks and Toeplitz CNNs, and export them as one ONNX file or a SavedModel.

    Start with: zoo train regression --data FILE --target COLUMN --export onnx
    """
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.CRITICAL)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a terminal that lacks a column's letters is no error


for _command in (list_, train, predict, evaluate, export, publish, show, report, theory, study):
    main.add_command(_command)
