"""Results as plain text: reprs, the report and the list of targets."""

from npuviz.views.text.catalogue import targets
from npuviz.views.text.reports import report, summary

__all__ = ["report", "summary", "targets"]
