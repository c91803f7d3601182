"""A detector with the shape of YOLOv8n: its backbone, neck and heads, and the decoding that exports keep.

The output is [1, 4 + classes, anchors]: each box's centre and size in pixels, then its class scores.
"""

import numpy as np

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Array, Tensor

SIZE = 256
SIZE_MULTIPLE = 32

_CLASSES = 80
# The distance to each side of a box is a distribution over this many bins.
_BINS = 16
_STRIDES = (8, 16, 32)


def network(b: GraphBuilder, size: tuple[int, int]) -> Tensor:
    features = _neck(b, *_backbone(b, b.input((1, *size, 3), name="image")))
    bins = _heads(b, features, 4 * _BINS, "box")
    scores = b.activation(_heads(b, features, _CLASSES, "class"), "sigmoid", name="class/scores")
    return _decode(b, _distances(b, bins), scores, size)


def _backbone(b: GraphBuilder, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    x = _conv(b, image, 16, 3, "stem", stride=2)
    stages = []
    for number, (filters, depth) in enumerate(((32, 1), (64, 2), (128, 2), (256, 1)), start=1):
        x = _conv(b, x, filters, 3, f"stage{number}/down", stride=2)
        x = _c2f(b, x, filters, f"stage{number}", depth, shortcuts=True)
        stages.append(x)
    return stages[1], stages[2], _pyramid_pool(b, x)


def _neck(b: GraphBuilder, fine: Tensor, middle: Tensor, coarse: Tensor) -> list[Tensor]:
    def merged(x: Tensor, other: Tensor, name: str) -> Tensor:
        return _c2f(b, b.concatenate([x, other], name=f"{name}/merge"), other.dimension("channels"), name)

    middle = merged(b.upsample(coarse, name="neck1/up"), middle, "neck1")
    fine = merged(b.upsample(middle, name="neck2/up"), fine, "neck2")
    middle = merged(_conv(b, fine, 64, 3, "neck3/down", stride=2), middle, "neck3")
    coarse = merged(_conv(b, middle, 128, 3, "neck4/down", stride=2), coarse, "neck4")
    return [fine, middle, coarse]


def _heads(b: GraphBuilder, features: list[Tensor], channels: int, name: str) -> Tensor:
    """One head per scale, joined as [1, anchors, channels]."""
    rows = []
    for stride, x in zip(_STRIDES, features, strict=True):
        x = _conv(b, _conv(b, x, channels, 3, f"{name}{stride}/conv1"), channels, 3, f"{name}{stride}/conv2")
        x = b.conv2d(x, channels, name=f"{name}{stride}/logits")
        rows.append(b.reshape(x, (1, -1, channels), name=f"{name}{stride}/rows"))
    return b.concatenate(rows, axis=1, name=f"{name}/logits")


def _distances(b: GraphBuilder, bins: Tensor) -> Tensor:
    """The expected distance from each anchor to the four sides, in cells."""
    x = b.softmax(b.reshape(bins, (1, -1, 4, _BINS), name="box/bins"), name="box/softmax")
    x = b.conv2d(x, 1, weights=np.arange(_BINS).reshape(1, 1, 1, _BINS), name="box/expectation")
    return b.reshape(x, (1, -1, 4), name="box/distances")


def _decode(b: GraphBuilder, distances: Tensor, scores: Tensor, size: tuple[int, int]) -> Tensor:
    """In float, because no one 8-bit scale serves both pixels and probabilities."""
    centres, strides = _anchors(size)
    before, after = b.split(b.dequantise(distances, name="decode/distances"), 2, name="decode/sides")
    low, high = b.sub(centres, before, name="decode/low"), b.add(centres, after, name="decode/high")
    centre = b.mul(b.add(low, high, name="decode/sum"), 0.5, name="decode/centre")
    boxes = b.concatenate([centre, b.sub(high, low, name="decode/size")], name="decode/cells")
    parts = [b.mul(boxes, strides, name="decode/boxes"), b.dequantise(scores, name="decode/scores")]
    return b.transpose(b.concatenate(parts, name="decode/rows"), (0, 2, 1), name="detections")


def _anchors(size: tuple[int, int]) -> tuple[Array, Array]:
    """The (x, y) centre of every cell of every scale, and its stride."""
    cells = np.array(
        [
            (column + 0.5, row + 0.5, stride)
            for stride in _STRIDES
            for row, column in np.ndindex(size[0] // stride, size[1] // stride)
        ]
    )
    return cells[np.newaxis, :, :2], cells[np.newaxis, :, 2:]


def _conv(b: GraphBuilder, x: Tensor, filters: int, kernel: int, name: str, stride: int = 1) -> Tensor:
    # PyTorch pads a strided convolution evenly, which TFLite can only say with a PAD.
    if stride > 1:
        x = b.pad(x, kernel // 2, name=f"{name}/pad")
    padding = "valid" if stride > 1 else "same"
    return b.conv2d(x, filters, kernel, stride=stride, padding=padding, activation="silu", name=name)


def _c2f(
    b: GraphBuilder, x: Tensor, filters: int, name: str, depth: int = 1, shortcuts: bool = False
) -> Tensor:
    """Half of the channels go through bottlenecks, and every step on the way is kept."""
    parts = list(b.split(_conv(b, x, filters, 1, f"{name}/in"), 2, name=f"{name}/half"))
    for number in range(1, depth + 1):
        y = _conv(b, parts[-1], filters // 2, 3, f"{name}/unit{number}/conv1")
        y = _conv(b, y, filters // 2, 3, f"{name}/unit{number}/conv2")
        parts.append(b.add(parts[-1], y, name=f"{name}/unit{number}/add") if shortcuts else y)
    return _conv(b, b.concatenate(parts, name=f"{name}/join"), filters, 1, f"{name}/out")


def _pyramid_pool(b: GraphBuilder, x: Tensor) -> Tensor:
    filters = x.dimension("channels")
    parts = [_conv(b, x, filters // 2, 1, "pyramid/in")]
    for number in range(1, 4):
        parts.append(b.max_pool(parts[-1], 5, stride=1, padding="same", name=f"pyramid/pool{number}"))
    return _conv(b, b.concatenate(parts, name="pyramid/join"), filters, 1, "pyramid/out")
