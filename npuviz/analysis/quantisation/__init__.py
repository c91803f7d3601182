"""Where a quantised network departs from float, and why."""

from npuviz.analysis.quantisation.measuring import quantisation_error
from npuviz.analysis.quantisation.records import QuantisationReport

__all__ = ["QuantisationReport", "quantisation_error"]
