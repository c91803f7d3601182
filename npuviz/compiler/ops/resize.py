"""Resize operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class ResizeBilinear(Op):
    """Ports: input, new [height, width]."""

    TYPE = "RESIZE_BILINEAR"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True

    align_corners: bool = False
    half_pixel_centers: bool = False


@dataclass(frozen=True)
class ResizeNearest(Op):
    """Ports: input, new [height, width]."""

    TYPE = "RESIZE_NEAREST_NEIGHBOR"
    required_inputs = 2
    parameter_ports = (1,)
    carries_quantisation = True

    align_corners: bool = False
    half_pixel_centers: bool = False
