"""Small ONNX models of one operator or idiom each, drawn from a seed, on both sides of the limits."""

# Importing a module adds its kinds to KINDS.
from benchmarks.rockchip.cases import elementwise, idioms, layers, movements, reductions  # noqa: F401
from benchmarks.rockchip.cases.drawing import KINDS, draw

__all__ = ["KINDS", "draw"]
