"""What users hold: models, support verdicts, compiled results and simulated runs."""

from npuviz.compiler.targets import get_target as target
from npuviz.results.model import Model, ModelSource, as_model, example, load
from npuviz.results.result import Result, compile
from npuviz.results.simulation import Run, Simulator
from npuviz.results.support import Support, check
from npuviz.results.table import Table

__all__ = [
    "Model",
    "ModelSource",
    "Result",
    "Run",
    "Simulator",
    "Support",
    "Table",
    "as_model",
    "check",
    "compile",
    "example",
    "load",
    "target",
]
