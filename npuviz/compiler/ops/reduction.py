"""Reduction operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Mean(Op):
    """Ports: input, axes."""

    TYPE = "MEAN"
    required_inputs = 2
    parameter_ports = (1,)

    keep_dims: bool = False


@dataclass(frozen=True)
class Sum(Op):
    """Ports: input, axes."""

    TYPE = "SUM"
    required_inputs = 2
    parameter_ports = (1,)

    keep_dims: bool = False


@dataclass(frozen=True)
class ReduceMax(Op):
    """Ports: input, axes."""

    TYPE = "REDUCE_MAX"
    required_inputs = 2
    parameter_ports = (1,)

    keep_dims: bool = False


@dataclass(frozen=True)
class ReduceMin(Op):
    """Ports: input, axes."""

    TYPE = "REDUCE_MIN"
    required_inputs = 2
    parameter_ports = (1,)

    keep_dims: bool = False


@dataclass(frozen=True)
class ArgMax(Op):
    """Ports: input, axis."""

    TYPE = "ARG_MAX"
    required_inputs = 2
    parameter_ports = (1,)

    dtype: str = "int32"
