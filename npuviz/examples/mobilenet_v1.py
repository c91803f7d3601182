"""MobileNet (Howard et al., 2017) at full width, for 1,000 classes."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Tensor

SIZE = 224
SIZE_MULTIPLE = 1

# Filters and stride.
_BLOCKS = ((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1))


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    x = b.conv2d(b.input((1, *size, 3), name="image"), 32, 3, stride=2, activation="relu6", name="stem")
    for number, (filters, stride) in enumerate(_BLOCKS, start=1):
        x = b.depthwise_conv2d(x, 3, stride=stride, activation="relu6", name=f"block{number}/depthwise")
        x = b.conv2d(x, filters, activation="relu6", name=f"block{number}/pointwise")
    x = b.conv2d(b.mean(x, keep_dims=True, name="pool"), 1000, name="classifier")
    return b.softmax(b.reshape(x, (1, -1), name="logits"), name="scores")
