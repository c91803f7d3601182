"""The first generation computes on asymmetric uint8, so its driver converts int8 tensors."""

from dataclasses import replace

import numpy as np

from npuviz.compiler.ir import Tensor

_SHIFT = 128


def as_asymmetric(tensor: Tensor) -> Tensor:
    """The uint8 tensor with the same real values: a symmetric one gets zero point 128.

    Anything but per-tensor int8 is returned as it is, so an int32 bias stays symmetric.
    """
    quantisation = tensor.quantisation
    if tensor.dtype != "int8" or quantisation is None or quantisation.per_channel:
        return tensor
    return replace(
        tensor,
        dtype="uint8",
        quantisation=replace(quantisation, zero_points=(quantisation.zero_point + _SHIFT,)),
        # Flipping the top bit adds 128 to a two's-complement byte.
        data=None if tensor.data is None else tensor.data.view(np.uint8) ^ np.uint8(_SHIFT),
    )
