"""Slicing operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Split(Op):
    """Ports: input, axis."""

    TYPE = "SPLIT"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True

    count: int = 2


@dataclass(frozen=True)
class SplitV(Op):
    """Ports: input, sizes, axis."""

    TYPE = "SPLIT_V"
    required_inputs = 3
    parameter_ports = (1, 2)
    carries_quantisation = True

    count: int = 2


@dataclass(frozen=True)
class Unpack(Op):
    """Ports: input."""

    TYPE = "UNPACK"
    carries_quantisation = True

    axis: int = 0


@dataclass(frozen=True)
class Slice(Op):
    """Ports: input, begin, size."""

    TYPE = "SLICE"
    required_inputs = 3
    parameter_ports = (1, 2)
    carries_quantisation = True


@dataclass(frozen=True)
class StridedSlice(Op):
    """Ports: input, begin, end, strides."""

    TYPE = "STRIDED_SLICE"
    required_inputs = 4
    parameter_ports = (1, 2, 3)
    carries_quantisation = True

    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0
    offset: bool = False
