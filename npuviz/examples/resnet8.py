"""The ResNet-8 of MLPerf Tiny's image classification benchmark, for 10 classes."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Tensor

SIZE = 32
SIZE_MULTIPLE = 1


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    x = b.conv2d(b.input((1, *size, 3), name="image"), 16, 3, activation="relu", name="stem")
    for number, (filters, stride) in enumerate(((16, 1), (32, 2), (64, 2)), start=1):
        y = b.conv2d(x, filters, 3, stride=stride, activation="relu", name=f"stack{number}/conv1")
        y = b.conv2d(y, filters, 3, name=f"stack{number}/conv2")
        if stride > 1:
            x = b.conv2d(x, filters, stride=stride, name=f"stack{number}/shortcut")
        x = b.add(x, y, activation="relu", name=f"stack{number}/add")
    x = b.reshape(b.average_pool(x, x.shape[1:3], stride=1, name="pool"), (1, -1), name="features")
    return b.softmax(b.dense(x, 10, name="logits"), name="scores")
