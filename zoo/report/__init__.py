"""One self-contained HTML page about a trained model."""

from zoo.report.page import Report, make_report, write_report

__all__ = ["Report", "make_report", "write_report"]
