"""Results as plain text: reprs, the report and the list of targets."""

from npuviz.views.text.catalogue import targets
from npuviz.views.text.reports import joint_report, report, summary

__all__ = ["joint_report", "report", "summary", "targets"]
