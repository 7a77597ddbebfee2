"""`evaluate --report`: one HTML page that needs no other file, no network and no script."""

from offline_trainer.report.page import render_report

__all__ = ["render_report"]
