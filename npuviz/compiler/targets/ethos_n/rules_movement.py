"""Ethos-N78 limits on operators that move or resample data."""

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Between, OneOf, only
from npuviz.compiler.targets.ethos_n.rules_tensors import PLE_KERNEL_BYTES, Sram, library_shape
from npuviz.compiler.targets.operator_types import RESIZES, SPLITS, replacement_hint
from npuviz.compiler.targets.rules import Caveat, Rule
from npuviz.compiler.targets.ruling import Level
from npuviz.text.units import round_up

_NOT_THE_BATCH = "Keep a leading axis of 1, and work along another."
_NO_CHANGE = "Remove it: it changes nothing."
_MORE_SRAM = "Do it on a smaller tensor, or use a variant with more SRAM."

MIXED_PARITY = Caveat(
    "One new side is odd and the other even, so the support library warns that the result may be inaccurate.",
    RESIZES,
    lambda node: sum(library_shape(node.output.shape)[1:3]) % 2 == 1,
)


def movement_rules(sram: Sram) -> list[Rule]:
    return [
        *_RULES,
        Rule(
            "SRAM for the transpose, in bytes",
            lambda node: _transpose_bytes(node, sram.banks),
            Between(None, sram.size),
            "Export the model as NHWC, so that it needs no TRANSPOSE. " + _MORE_SRAM,
            operators="TRANSPOSE",
            id="sram-for-the-transpose-in-bytes",
        ),
        Rule(
            "SRAM for one band of rows, in bytes",
            lambda node: _band_bytes(node, sram.banks),
            Between(None, sram.size),
            _MORE_SRAM,
            operators="SPACE_TO_DEPTH",
            id="sram-for-one-band-of-rows-in-bytes",
        ),
    ]


def _transpose_bytes(node: Node, banks: int) -> int | None:
    """A transpose is never cut into stripes."""
    axes = measures.axes(node) or []
    order = (*axes, *range(len(axes), 4))
    if order == (0, 1, 2, 3):
        return None
    _, height, width, depth = library_shape(node.input().shape)
    if order in ((0, 1, 3, 2), (0, 3, 2, 1)):
        height, width, depth = width, depth, height
    bricked = round_up(height, 8) * round_up(width, 8) * round_up(depth, 16)
    if order in ((0, 2, 3, 1), (0, 3, 1, 2)):  # The DMA does these alone.
        return bricked
    identity_weights = round_up((59 if banks == 16 else 58) * -(-depth // banks), 16)
    return 2 * bricked + banks * (PLE_KERNEL_BYTES + identity_weights)


def _band_bytes(node: Node, banks: int) -> int:
    """SPACE_TO_DEPTH shuffles `block` rows at a time, in two steps whose buffers overlap."""
    block, (_, _, width, depth) = max(node.op.block, 1), library_shape(node.input().shape)
    used = max(count for count in range(1, banks + 1) if block * depth % count == 0)
    first = 8 * round_up(-(-width * depth // used), 8)
    second = round_up(block * depth // used, 8) * round_up(-(-width // block), 8)
    return banks * (first + max(first, second) * (block - 1) + second)


def _odd_new_sides(node: Node) -> list[str]:
    sides = zip(library_shape(node.input().shape)[1:3], library_shape(node.output.shape)[1:3], strict=True)
    return [f"{before} to {after}" for before, after in sides if after not in (2 * before, 2 * before - 1)]


def _paddings(node: Node, spatial: bool) -> list[int]:
    amounts = enumerate(measures.integers(node, 1) or ())
    return [amount for position, amount in amounts if (position // 2 in (1, 2)) == spatial]


_RULES = [
    Rule(
        "change of side",
        _odd_new_sides,
        only("n to 2n or 2n - 1"),
        "Chain resizes by 2.",
        operators=RESIZES,
        hint_for=lambda node: _NO_CHANGE if node.input().shape == node.output.shape else None,
        id="change-of-side",
    ),
    Rule(
        "padding of height or width",
        lambda node: _paddings(node, spatial=True),
        Between(0, 7),
        "Chain several PAD operators.",
        operators="PAD",
        id="padding-of-height-or-width",
    ),
    Rule(
        "padding of batch or channels",
        lambda node: _paddings(node, spatial=False),
        OneOf(0),
        "Add zero filters to the convolution before it, or concatenate a tensor of zeros.",
        operators="PAD",
        id="padding-of-batch-or-channels",
    ),
    Rule(
        "concatenation axis",
        lambda node: node.op.axis % max(node.output.rank, 1),
        Between(1, None),
        _NOT_THE_BATCH,
        operators="CONCATENATION",
        level=Level.ESTIMATE_ONLY,
        id="concatenation-axis",
    ),
    Rule(
        "split axis",
        lambda node: measures.axes(node, node.op.parameter_ports[-1]),
        Between(1, None),
        _NOT_THE_BATCH,
        operators=SPLITS,
        id="split-axis",
    ),
    Rule(
        "axis that comes first",
        lambda node: (measures.axes(node) or [])[:1],
        OneOf(0),
        _NOT_THE_BATCH,
        operators="TRANSPOSE",
        id="axis-that-comes-first",
    ),
    Rule(
        "block size",
        lambda node: node.op.block,
        OneOf(2),
        "Chain operators of block size 2, with the channels reordered in the weights before them.",
        operators="DEPTH_TO_SPACE",
        level=Level.ESTIMATE_ONLY,
        id="block-size",
    ),
    Rule(
        "block size",
        lambda node: node.op.block,
        Between(2, None),
        _NO_CHANGE,
        operators="SPACE_TO_DEPTH",
        id="block-size",
    ),
    Rule(
        "operator",
        lambda node: node.type,
        only("one that the support library can compile as well as estimate"),
        replacement_hint("SPACE_TO_DEPTH"),
        operators="SPACE_TO_DEPTH",
        level=Level.ESTIMATE_ONLY,
        id="operator",
    ),
]
