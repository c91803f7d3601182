"""Gather operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Gather(Op):
    """Ports: input, indices."""

    TYPE = "GATHER"
    required_inputs = 2
    carries_quantisation = True

    axis: int = 0
    batch_dims: int = 0


@dataclass(frozen=True)
class GatherNd(Op):
    """Ports: input, indices."""

    TYPE = "GATHER_ND"
    required_inputs = 2
    carries_quantisation = True
