"""Rockchip's two runtimes, and the operators that each can run on the CPU."""

from npuviz.compiler.targets.operator_types import folded
from npuviz.compiler.targets.rknpu.wiring import RESHAPING
from npuviz.compiler.targets.runtime import Runtime

# By the names that ONNX, TFLite and the toolkit's log have for them. The operator list also names layer
# normalisation, but users report that the runtime refuses it; and ReduceL2, which the toolkit
# turns into a Pow.
_SMALL_RUNTIME_KERNELS = RESHAPING | {
    *("concat", "concatenation", "div", "reciprocal", "exp", "gather", "reducemax", "scatternd"),
    *("softmax", "exsoftmax13", "dataconvert", "exdataconvert"),
    *("quantize", "dequantize", "quantizelinear", "dequantizelinear"),
}
# TFLite's custom operators, loops, and operators whose output shape depends on the data.
_NOT_IMPORTED = {
    *("custom", "loop", "scan", "while", "nonzero", "unique", "compress"),
    *("nonmaxsuppression", "nonmaxsuppressionv4", "nonmaxsuppressionv5"),
}


def _in_small_runtime(operator: str) -> bool:
    return folded(operator) in _SMALL_RUNTIME_KERNELS


def _in_full_runtime(operator: str) -> bool:
    """Any operator that is not known to fail is taken to run."""
    return folded(operator) not in _NOT_IMPORTED


FULL_RUNTIME = Runtime("Rockchip's runtime", has_kernel=_in_full_runtime)
SMALL_RUNTIME = Runtime("Rockchip's runtime for this chip", has_kernel=_in_small_runtime)
