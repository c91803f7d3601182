"""A small U-Net (after Ronneberger et al., 2015), whose skip connections stay in memory for long."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Tensor

_FILTERS = (16, 32, 64)
_CLASSES = 2

SIZE = 128
SIZE_MULTIPLE = 2 ** len(_FILTERS)


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    x = b.input((1, *size, 3), name="image")
    skips = []
    for level, filters in enumerate(_FILTERS, start=1):
        skips.append(_two_convolutions(b, x, filters, f"down{level}"))
        x = b.max_pool(skips[-1], name=f"down{level}/pool")
    x = _two_convolutions(b, x, 2 * _FILTERS[-1], "bottom")
    for level, filters in reversed(list(enumerate(_FILTERS, start=1))):
        x = b.transpose_conv2d(x, filters, name=f"up{level}/upsample")
        x = b.concatenate([skips.pop(), x], name=f"up{level}/join")
        x = _two_convolutions(b, x, filters, f"up{level}")
    return b.conv2d(x, _CLASSES, name="mask")


def _two_convolutions(b: GraphBuilder, x: Tensor, filters: int, name: str) -> Tensor:
    x = b.conv2d(x, filters, 3, activation="relu", name=f"{name}/conv1")
    return b.conv2d(x, filters, 3, activation="relu", name=f"{name}/conv2")
