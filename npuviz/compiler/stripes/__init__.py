"""Stripes of tensors, and how a stripe of an output decides the stripes of its inputs."""

from npuviz.compiler.stripes.config import StripeConfig
from npuviz.compiler.stripes.propagator import AxisMap, Propagator
from npuviz.compiler.stripes.region import Region, region_shape, slices, whole

__all__ = ["AxisMap", "Propagator", "Region", "StripeConfig", "region_shape", "slices", "whole"]
