"""Reshape operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Reshape(Op):
    """Ports: input, new shape?; without that port, `shape` gives it."""

    TYPE = "RESHAPE"
    parameter_ports = (1,)
    carries_quantisation = True
    only_reshapes = True

    shape: tuple[int, ...] | None = None


@dataclass(frozen=True)
class Squeeze(Op):
    """Ports: input."""

    TYPE = "SQUEEZE"
    carries_quantisation = True
    only_reshapes = True

    axes: tuple[int, ...] = ()


@dataclass(frozen=True)
class ExpandDims(Op):
    """Ports: input, axis."""

    TYPE = "EXPAND_DIMS"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True
    only_reshapes = True
