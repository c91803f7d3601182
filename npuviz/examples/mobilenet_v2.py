"""MobileNetV2 (Sandler et al., 2018) at full width, for 1,000 classes."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Tensor

SIZE = 224
SIZE_MULTIPLE = 1

# Expansion, filters, number of blocks, and the first block's stride.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    x = b.conv2d(b.input((1, *size, 3), name="image"), 32, 3, stride=2, activation="relu6", name="stem")
    blocks = [
        (expansion, filters, 1 if repeat else stride)
        for expansion, filters, count, stride in _STAGES
        for repeat in range(count)
    ]
    for number, block in enumerate(blocks):
        x = _inverted_residual(b, x, *block, name=f"block{number}")
    x = b.conv2d(x, 1280, activation="relu6", name="head")
    return b.softmax(b.dense(b.mean(x, name="pool"), 1000, name="logits"), name="scores")


def _inverted_residual(
    b: GraphBuilder, x: Tensor, expansion: int, filters: int, stride: int, name: str
) -> Tensor:
    y = x
    if expansion > 1:
        y = b.conv2d(y, x.dimension("channels") * expansion, activation="relu6", name=f"{name}/expand")
    y = b.depthwise_conv2d(y, 3, stride=stride, activation="relu6", name=f"{name}/depthwise")
    y = b.conv2d(y, filters, name=f"{name}/project")
    return b.add(x, y, name=f"{name}/add") if y.shape == x.shape else y
