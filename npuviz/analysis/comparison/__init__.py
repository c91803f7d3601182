"""Results side by side, and the operators that account for the difference."""

from npuviz.analysis.comparison.records import Comparison, compare

__all__ = ["Comparison", "compare"]
