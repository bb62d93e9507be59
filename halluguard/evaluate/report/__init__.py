"""The report: one page that needs no network, and in which everyone's text stays text."""

from halluguard.evaluate.report.page import render

__all__ = ["render"]
