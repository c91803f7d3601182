"""Padding operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Pad(Op):
    """Ports: input, paddings [rank, 2]."""

    TYPE = "PAD"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True


@dataclass(frozen=True)
class PadV2(Op):
    """Ports: input, paddings [rank, 2], fill value."""

    TYPE = "PADV2"
    required_inputs = 2
    parameter_ports = (1, 2)
    carries_quantisation = True


@dataclass(frozen=True)
class MirrorPad(Op):
    """Ports: input, paddings [rank, 2]."""

    TYPE = "MIRROR_PAD"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True

    symmetric: bool = False
