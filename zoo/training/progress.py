"""Where progress and notices go while a model trains."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from zoo.data.dataset import Dataset
from zoo.model.summary import schema_lines

_STEPS = 20


class Reporter:
    """Says nothing. The card keeps the notices in any case."""

    def notice(self, text: str) -> None:
        pass

    def detail(self, text: str) -> None:
        """Something that only a person who is watching needs."""

    def progress(self, label: str, fraction: float) -> None:
        pass


class LogReporter(Reporter):
    def notice(self, text: str) -> None:
        logging.getLogger("zoo").warning(text)


class BarReporter(Reporter):
    def __init__(self, bar: Progress) -> None:
        self._bar = bar
        self._task = bar.add_task("Preparing", total=1.0)

    def notice(self, text: str) -> None:
        self._bar.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    detail = notice

    def progress(self, label: str, fraction: float) -> None:
        self._bar.start()
        self._bar.update(self._task, description=label, completed=fraction)
        self._bar.tasks[0].finished_time = None  # one bar serves every stage, and its clock keeps running


class LineReporter(Reporter):
    """A bar in plain text, redrawn after a carriage return. A notebook understands that without a widget."""

    def __init__(self) -> None:
        self._line = ""

    def notice(self, text: str) -> None:
        self.end_line()
        print(text, file=sys.stderr, flush=True)

    detail = notice

    def progress(self, label: str, fraction: float) -> None:
        steps = int(_STEPS * min(fraction, 1))  # each redrawing is a message to the browser, so they are few
        line = f"{'█' * steps:·<{_STEPS}} {steps / _STEPS:4.0%} {label}".ljust(len(self._line))
        if line != self._line:
            self._line = line
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    def end_line(self) -> None:
        if self._line:
            print(file=sys.stderr)
        self._line = ""


@contextmanager
def progress_bar() -> Iterator[Reporter]:
    """A reporter that draws on standard error."""
    if (console := Console(stderr=True)).is_jupyter:
        reporter = LineReporter()
        try:
            yield reporter
        finally:
            reporter.end_line()
        return
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4)
    try:
        yield BarReporter(bar)
    finally:
        if bar.live.is_started:
            bar.stop()


def describe_columns(dataset: Dataset) -> str:
    return "\n".join([f"Read {len(dataset.x):,} rows of {dataset.origin}:", *schema_lines(dataset.schema)])
