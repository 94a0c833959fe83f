"""One self-contained HTML page about a trained model."""

from zoo.report.page import write_report

__all__ = ["write_report"]
