"""Ethos-U limits on operators that only move data."""

import math
from dataclasses import replace

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import common_rules, measures
from npuviz.compiler.targets.allowed import Between, OneOf, only, shown
from npuviz.compiler.targets.rules import Rule

_SIDE = 1 << 16
_IDENTITY, _SWAP_HEIGHT_WIDTH, _SWAP_WIDTH_DEPTH = (0, 1, 2, 3), (0, 2, 1, 3), (0, 1, 3, 2)
_TRANSPOSE_LESS = "Transpose a smaller tensor, or export the model as NHWC so that it needs no TRANSPOSE."


def movement_rules(u85: bool) -> list[Rule]:
    return [*_SHARED_RULES, *(_U85_RULES if u85 else _U55_RULES)]


def _steps_across_batch_or_depth(node: Node) -> list[int] | None:
    """Vela counts a new axis as one of the input's, so the steps after one seem to lie further back."""
    steps = measures.slice_strides(replace(node, op=replace(node.op, new_axis_mask=0)))
    return steps and [abs(step) for step in (*steps[:-3], steps[-1])]


_SHARED_RULES = [
    common_rules.constant_parameters(("MIRROR_PAD", "PADV2", "SLICE", "STRIDED_SLICE", "TRANSPOSE")),
    Rule(
        "slice step",
        measures.slice_strides,
        Between(1, None),
        "Reverse the data outside the model, or reverse the weights that read it.",
        operators="STRIDED_SLICE",
        id="slice-step",
    ),
    Rule(
        "slice step along batch or depth",
        _steps_across_batch_or_depth,
        OneOf(1),
        "Reshape so that the stepped axis is the height or the width: the third or second from the end.",
        operators="STRIDED_SLICE",
        id="slice-step-along-batch-or-depth",
    ),
]


def _permutation(node: Node) -> tuple[int, ...] | None:
    """At rank 4 or more, with leading axes added that stay in place."""
    order = measures.axes(node)
    if order is None:
        return None
    added = max(4 - len(order), 0)
    return (*range(added), *(axis + added for axis in order))


def _odd_int32_transpose(node: Node) -> str | None:
    order = _permutation(node)
    if order is None or node.input().dtype != "int32":
        return None
    batch, height, width, depth = measures.nhwc(node.input().shape)
    fits: dict[tuple[int, ...], bool] = {
        _IDENTITY: depth <= 1 << 15,
        _SWAP_HEIGHT_WIDTH: batch == 1 and max(height, width) <= _SIDE and depth <= 1 << 14,
        _SWAP_WIDTH_DEPTH: max(batch * height, width, depth) <= _SIDE,
    }
    return None if fits.get(order) else f"{measures.axes(node)} on {shown(node.input().shape)}"


def _transposed_extent(node: Node) -> int | None:
    """The longest axis of a 3-D transpose; beyond that, the largest product of all axes but two."""
    order, data = _permutation(node), node.input()
    if order is None or data.itemsize > 2 or list(order) == sorted(order):
        return None
    if math.prod(data.shape[:-3]) == 1 and order[:-3] == tuple(range(len(order) - 3)):
        return max(data.shape)
    return math.prod(sorted(data.shape)[2:])


_U55_RULES = [
    Rule(
        "int32 permutation",
        _odd_int32_transpose,
        only(
            "up to rank 4: none (depth to 32,768), height with width (batch 1, depth to 16,384), "
            "or width with depth; other sides to 65,536"
        ),
        "Transpose while the data is still 8-bit or 16-bit.",
        operators="TRANSPOSE",
        id="int32-permutation",
    ),
    Rule(
        "longest transposed axis (beyond 3-D, the product of all but the two shortest)",
        _transposed_extent,
        Between(None, _SIDE),
        _TRANSPOSE_LESS,
        operators="TRANSPOSE",
        id="longest-transposed-axis-beyond-3-d-the-product-of-all-but-the-two-shortest",
    ),
    Rule(
        "number of reversed axes",
        lambda node: node.input(1).size,
        OneOf(0),
        "Reverse the data outside the model, or reverse the weights that read it.",
        operators="REVERSE_V2",
        id="number-of-reversed-axes",
    ),
]


def _gather_axis(node: Node) -> str | None:
    axis = node.op.axis + (node.input().rank if node.op.axis < 0 else 0)
    return None if axis == node.op.batch_dims else f"{axis} with batch_dims {node.op.batch_dims}"


def _odd_scatter_indices(node: Node) -> list[str]:
    indices = measures.integers(node, 0)
    faults = {
        "computed at run time": indices is None or measures.constant(node, 2) is None,
        "over several axes": node.input().shape[-1:] not in ((), (1,)),
        "repeated": indices is not None and len(set(indices)) < len(indices),
    }
    return [fault for fault, found in faults.items() if found]


_U85_RULES = [
    Rule(
        "gather axis",
        _gather_axis,
        only("equal to batch_dims"),
        "Transpose the gathered axis to the front first.",
        operators="GATHER",
        id="gather-axis",
    ),
    Rule(
        "scatter indexing",
        _odd_scatter_indices,
        only("constant, distinct indices along one axis, into a constant shape"),
        "Build the result with CONCATENATION or PAD.",
        operators="SCATTER_ND",
        id="scatter-indexing",
    ),
]
