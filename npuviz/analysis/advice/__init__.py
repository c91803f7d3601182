"""What to change so that a model fits, or runs better. Every change is applied and compiled."""

from npuviz.analysis.advice.records import Advice, AdviceList
from npuviz.analysis.advice.search import advise

__all__ = ["Advice", "AdviceList", "advise"]
