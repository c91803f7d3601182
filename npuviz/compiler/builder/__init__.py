"""Building graphs in code, and inferring their tensors."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.builder.propagation import propagate_quantisation

__all__ = ["GraphBuilder", "propagate_quantisation"]
