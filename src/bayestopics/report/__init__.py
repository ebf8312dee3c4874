"""A fitted model as one HTML page that needs no server and no network."""

from bayestopics.report.page import write_report

__all__ = ["write_report"]
