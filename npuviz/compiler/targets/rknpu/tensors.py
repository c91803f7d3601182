"""Tensors as Rockchip's drivers are given them."""

from dataclasses import replace

from npuviz.compiler.ir import Layout, Tensor
from npuviz.compiler.targets.rknpu.asymmetric import as_asymmetric

_TO_NCHW = (0, 3, 1, 2)


def channels_first(tensor: Tensor) -> Tensor:
    """Images become NCHW, and weights OIHW."""
    if tensor.rank != 4 or tensor.layout is not Layout.NHWC:
        return tensor
    quantisation = tensor.quantisation
    if quantisation and quantisation.per_channel:
        quantisation = replace(quantisation, axis=_TO_NCHW.index(quantisation.axis))
    return replace(
        tensor,
        shape=tuple(tensor.shape[axis] for axis in _TO_NCHW),
        layout=Layout.NCHW,
        quantisation=quantisation,
        data=None if tensor.data is None else tensor.data.transpose(_TO_NCHW),
    )


def asymmetric_channels_first(tensor: Tensor) -> Tensor:
    return channels_first(as_asymmetric(tensor))
