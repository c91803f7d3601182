"""Rearrange operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Transpose(Op):
    """Ports: input, permutation."""

    TYPE = "TRANSPOSE"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True


@dataclass(frozen=True)
class DepthToSpace(Op):
    """Ports: input."""

    TYPE = "DEPTH_TO_SPACE"
    carries_quantisation = True

    block: int = 2


@dataclass(frozen=True)
class SpaceToDepth(Op):
    """Ports: input."""

    TYPE = "SPACE_TO_DEPTH"
    carries_quantisation = True

    block: int = 2
