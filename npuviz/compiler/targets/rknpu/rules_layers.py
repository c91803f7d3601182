"""Second-generation Rockchip limits on convolutions, pools, softmax and matrix products."""

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only
from npuviz.compiler.targets.operator_types import CONVOLUTIONS, FORWARD_CONVOLUTIONS, POOLS
from npuviz.compiler.targets.rules import Rule

SIDE = 8192
_STACK = "Stack smaller kernels."
_PAD_FIRST = "Move the excess into a PAD before it."


def layer_rules(rk3588: bool) -> list[Rule]:
    return [*_CONVOLUTION_RULES, *_POOL_RULES, *(_RK3588_RULES if rk3588 else [])]


def _pads(node: Node) -> list[int]:
    return list(node.op.pads(node))


def _stride(node: Node) -> tuple[int, int]:
    return node.op.stride


_CONVOLUTION_RULES = [
    Rule(
        "kernel",
        measures.window,
        Between(1, 31),
        _STACK,
        operators=("CONV_2D", "TRANSPOSE_CONV"),
        id="kernel",
    ),
    Rule("kernel", measures.window, Between(1, 8), _STACK, operators="DEPTHWISE_CONV_2D", id="kernel"),
    Rule(
        "stride",
        _stride,
        Between(1, 7),
        "Chain two layers with smaller strides.",
        operators=FORWARD_CONVOLUTIONS,
        id="stride",
    ),
    Rule(
        "stride",
        _stride,
        OneOf(1, 2, 4, 8),
        "Resize, and then convolve.",
        operators="TRANSPOSE_CONV",
        id="stride",
    ),
    Rule("padding", _pads, Between(0, 15), _PAD_FIRST, operators=CONVOLUTIONS, id="padding"),
    Rule(
        "dilation",
        lambda node: node.op.dilation,
        Between(1, 32),
        "Downsample first, and use a smaller dilation.",
        operators=FORWARD_CONVOLUTIONS,
        id="dilation",
    ),
    Rule(
        "input width under a kernel taller than 1",
        lambda node: measures.nhwc(node.input().shape)[2] if measures.window(node)[0] > 1 else None,
        Between(None, 16382),
        "Swap height and width, or split the input.",
        operators=FORWARD_CONVOLUTIONS,
        id="input-width-under-a-kernel-taller-than-1",
    ),
]


def _is_global(node: Node) -> bool:
    return node.type == "MEAN" or (node.op.window == node.input().shape[1:3] and not measures.is_padded(node))


def _other_axes(node: Node) -> str | None:
    axes = measures.axes(node)
    spatial = axes is None or (set(axes) == {1, 2} and node.input().rank == 4)
    return None if spatial else f"{sorted(set(axes or ()))} at rank {node.input().rank}"


_POOL_RULES = [
    Rule(
        "pool window",
        lambda node: None if _is_global(node) else node.op.window,
        Between(1, 7),
        "Chain smaller pools.",
        operators=POOLS,
        id="pool-window",
    ),
    Rule(
        "stride",
        lambda node: None if _is_global(node) else node.op.stride,
        Between(1, 8),
        "Chain pools with smaller strides.",
        operators=POOLS,
        id="stride",
    ),
    Rule("padding", _pads, Between(0, 7), _PAD_FIRST, operators=POOLS, id="padding"),
    Rule(
        "height, width or channels",
        lambda node: list(node.input().shape[1:]),
        Between(1, SIDE),
        "Split the tensor, and pool each part.",
        operators=(*POOLS, "MEAN"),
        id="height-width-or-channels",
    ),
    Rule(
        "input size of a global pool",
        lambda node: node.input().shape[1:3] if _is_global(node) else None,
        Between(1, 343),
        "Put a smaller pool before it.",
        operators=(*POOLS, "MEAN"),
        id="input-size-of-a-global-pool",
    ),
    Rule(
        "set of reduced axes",
        _other_axes,
        only("[1, 2] at rank 4, which is a global average pool"),
        "Average channels with a 1x1 CONV_2D, or reshape so that the reduced axes are height and width.",
        operators="MEAN",
        id="set-of-reduced-axes",
    ),
]


def _matrix_sides(node: Node) -> tuple[int, int, int]:
    """Rows, inner size and columns."""
    rows, columns = measures.nhwc(node.output.shape)[2:]
    return rows, measures.nhwc(node.input().shape)[2 if node.op.transpose_left else 3], columns


def _matrix_areas(node: Node) -> list[int]:
    rows, inner, columns = _matrix_sides(node)
    return [rows * inner, inner * columns, rows * columns]


_RK3588_RULES = [
    Rule(
        "length of the softmax axis",
        lambda node: measures.nhwc(node.input().shape)[3],
        Between(None, SIDE),
        "If it ends the model, drop it: it does not change which score is the largest.",
        operators="SOFTMAX",
        id="length-of-the-softmax-axis",
    ),
    Rule(
        "number of rows",
        lambda node: _matrix_sides(node)[0],
        Where("a multiple of 16 up to 8192", lambda rows: rows % 16 == 0 and 0 < rows <= SIDE),
        "Pad the rows to a multiple of 16, and slice the result.",
        operators="BATCH_MATMUL",
        id="number-of-rows",
    ),
    Rule(
        "inner size",
        lambda node: _matrix_sides(node)[1],
        Where("a multiple of 32 up to 19,384", lambda inner: inner % 32 == 0 and 0 < inner <= 19384),
        "Pad both matrices with zeros to a multiple of 32.",
        operators="BATCH_MATMUL",
        id="inner-size",
    ),
    Rule(
        "number of elements in one matrix",
        _matrix_areas,
        Between(None, 65532),
        "Multiply in blocks.",
        operators="BATCH_MATMUL",
        id="number-of-elements-in-one-matrix",
    ),
]
