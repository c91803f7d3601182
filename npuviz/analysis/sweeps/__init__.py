"""Models x targets x budgets x input sizes, as one table."""

from npuviz.analysis.sweeps.records import Sweep
from npuviz.analysis.sweeps.running import sweep

__all__ = ["Sweep", "sweep"]
