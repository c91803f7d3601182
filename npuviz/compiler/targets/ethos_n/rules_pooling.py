"""Ethos-N78 limits on pools and means, which run as fixed kernels of the post-processor."""

from collections.abc import Callable
from typing import Any

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Pads
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Allowed, Between, OneOf, only, shown
from npuviz.compiler.targets.ethos_n.rules_tensors import PLE_KERNEL_BYTES, Sram, library_shape
from npuviz.compiler.targets.rules import Rule
from npuviz.compiler.targets.ruling import Level
from npuviz.text.units import round_up

_WHOLE_SIZES = OneOf((7, 7), (8, 8))
_UNPADDED, _PADDED_AFTER, _PADDED_ALL_ROUND = Pads(), Pads(0, 1, 0, 1), Pads(1, 1, 1, 1)
# For each (window, padding) at stride 2: the remainders that the input's sides may leave when halved.
_HALVING_PARITIES = {
    ((1, 1), _UNPADDED): {0, 1},
    ((2, 2), _UNPADDED): {0},
    ((2, 2), _PADDED_AFTER): {1},
    ((3, 3), _UNPADDED): {1},
    ((3, 3), _PADDED_AFTER): {0},
}
_AS_DEPTHWISE = "Write the average as a DEPTHWISE_CONV_2D with equal weights"


def pooling_rules(sram: Sram) -> list[Rule]:
    return [*_max_pool_rules(sram), *_average_pool_rules(sram), *_MEAN_RULES]


def _image(node: Node) -> tuple[int, ...]:
    return library_shape(node.input().shape)[1:3]


def _described(node: Node) -> str:
    pads = node.op.pads(node)
    padding = "padded " + "/".join(map(str, pads)) if any(pads) else "unpadded"
    return f"{shown(node.op.window)} at stride {shown(node.op.stride)}, {padding}, on {shown(_image(node))}"


def _odd_halving(node: Node) -> str | None:
    if node.op.stride != (2, 2):
        return None
    parities = _HALVING_PARITIES.get((node.op.window, node.op.pads(node)), set())
    return None if all(side % 2 in parities for side in _image(node)) else _described(node)


def _odd_sliding(node: Node) -> str | None:
    if node.op.stride != (1, 1):
        return None
    top, bottom, left, right = pads = node.op.pads(node)
    halves = zip(node.op.window, (top, left), (bottom, right), strict=True)
    same = all(
        before + after in (side - 1, side // 2 * 2) and abs(before - after) <= 1
        for side, before, after in halves
    )
    longest = 17 if same else 0 if any(pads) else 9
    return None if max(node.op.window) <= longest else _described(node)


def _slid_sides(node: Node) -> list[int]:
    sides = zip(_image(node), node.op.window, strict=True)
    return [side for side, window in sides if window > 1 and node.op.stride == (1, 1)]


def _oversized_window(node: Node) -> str | None:
    fits = all(window <= side for window, side in zip(node.op.window, _image(node), strict=True))
    return None if fits else f"{shown(node.op.window)} on {shown(_image(node))}"


def _estimate(
    operator: str, what: str, measure: Callable[[Node], Any], allowed: Allowed, hint: str, id: str
) -> Rule:
    return Rule(what, measure, allowed, hint, operators=operator, level=Level.ESTIMATE_ONLY, id=id)


def _max_pool_rules(sram: Sram) -> list[Rule]:
    return [
        _estimate(
            "MAX_POOL_2D",
            "stride",
            lambda node: node.op.stride,
            OneOf((1, 1), (2, 2)),
            "Chain pools of stride 2x2.",
            id="stride",
        ),
        _estimate(
            "MAX_POOL_2D",
            "max pool at stride 2",
            _odd_halving,
            only("1x1; 2x2 unpadded on even sides or 3x3 on odd ones; either padded 0/1/0/1 on the others"),
            "Use a 2x2 or 3x3 window, with SAME padding for 2x2, on sides that are both even or both odd.",
            id="max-pool-at-stride-2",
        ),
        _estimate(
            "MAX_POOL_2D",
            "input width of a 3x3 max pool at stride 2",
            lambda node: _image(node)[1] if (node.op.window, node.op.stride) == ((3, 3), (2, 2)) else None,
            Between(None, 417),
            "Use a 2x2 window, or a narrower input.",
            id="input-width-of-a-3x3-max-pool-at-stride-2",
        ),
        _estimate(
            "MAX_POOL_2D",
            "max pool at stride 1",
            _odd_sliding,
            only("at most 9x9 without padding, or 17x17 with SAME"),
            "Chain two smaller pools: 9x9 twice is 17x17.",
            id="max-pool-at-stride-1",
        ),
        _estimate(
            "MAX_POOL_2D",
            "length of an axis pooled at stride 1",
            _slid_sides,
            Between(None, (sram.size - PLE_KERNEL_BYTES) // 256 // 8 * 8),
            "Shorten that axis, or use a variant with more SRAM.",
            id="length-of-an-axis-pooled-at-stride-1",
        ),
        _estimate(
            "MAX_POOL_2D",
            "window",
            _oversized_window,
            only("no larger than the input"),
            "Shrink the window to the input.",
            id="window",
        ),
    ]


def _is_smoothing(node: Node) -> bool:
    return (node.op.window, node.op.stride, node.op.pads(node)) == ((3, 3), (1, 1), _PADDED_ALL_ROUND)


def _odd_average(node: Node) -> str | None:
    whole = node.op.window == _image(node) and node.op.window in _WHOLE_SIZES and not measures.is_padded(node)
    return None if whole or _is_smoothing(node) else _described(node)


def _average_pool_rules(sram: Sram) -> list[Rule]:
    def bytes_per_bank(node: Node) -> int | None:
        _, height, width, depth = library_shape(node.input().shape)
        planes = 4 if depth > sram.banks else 2
        needed = planes * round_up(height, 8) * round_up(width, 8) + PLE_KERNEL_BYTES
        return needed if _is_smoothing(node) else None

    return [
        _estimate(
            "AVERAGE_POOL_2D",
            "average pool",
            _odd_average,
            only("all of a 7x7 or 8x8 input, or 3x3 at stride 1x1 with SAME padding"),
            _AS_DEPTHWISE + ", or choose an input size that ends in 7x7 or 8x8.",
            id="average-pool",
        ),
        _estimate(
            "AVERAGE_POOL_2D",
            "SRAM per bank for a 3x3 average, in bytes",
            bytes_per_bank,
            Between(None, sram.size // sram.banks),
            _AS_DEPTHWISE + ", which can be cut into stripes.",
            id="sram-per-bank-for-a-3x3-average-in-bytes",
        ),
    ]


def _other_axes(node: Node) -> str | None:
    axes = measures.axes(node)
    return None if axes is None or set(axes) == {1, 2} else str(sorted(set(axes)))


_MEAN_RULES = [
    Rule(
        "set of reduced axes",
        _other_axes,
        only("[1, 2], the height and the width"),
        "Average channels with a 1x1 CONV_2D, or reshape so that the reduced axes are height and width.",
        operators="MEAN",
        id="set-of-reduced-axes",
    ),
    Rule(
        "input size",
        _image,
        _WHOLE_SIZES,
        _AS_DEPTHWISE + ", or choose an input size that ends in 7x7 or 8x8.",
        operators="MEAN",
        id="input-size",
    ),
]
