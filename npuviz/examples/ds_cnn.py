"""The DS-CNN of MLPerf Tiny's keyword spotting benchmark: 49 frames of 10 MFCCs in, 12 classes out."""

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Tensor

SIZE = (49, 10)
SIZE_MULTIPLE = 1


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    x = b.conv2d(b.input((1, *size, 1), name="mfcc"), 64, (10, 4), stride=2, activation="relu", name="stem")
    for number in range(1, 5):
        x = b.depthwise_conv2d(x, 3, activation="relu", name=f"block{number}/depthwise")
        x = b.conv2d(x, 64, activation="relu", name=f"block{number}/pointwise")
    x = b.reshape(b.average_pool(x, x.shape[1:3], stride=1, name="pool"), (1, -1), name="features")
    return b.softmax(b.dense(x, 12, name="logits"), name="scores")
