"""A user's own measurements: reading them, setting them beside the estimates, and fitting a board to them."""

from npuviz.analysis.measurements.fitting import Fit
from npuviz.analysis.measurements.measurement import Measurement, measure

__all__ = ["Fit", "Measurement", "measure"]
