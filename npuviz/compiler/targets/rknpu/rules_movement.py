"""Second-generation limits on the operators that move data."""

import math
from collections.abc import Iterator
from functools import partial

from npuviz.compiler.ir import Node, Shape
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Between, OneOf, only, shown
from npuviz.compiler.targets.rknpu.chips import Abilities
from npuviz.compiler.targets.rknpu.stand_ins import FileMovement, PadOfTurnedInput
from npuviz.compiler.targets.rules import Rule

PADS = ("PAD", "PADV2", "MIRROR_PAD")
_AT_THE_END = "If it ends the model, cut it off (nv.cut) and rearrange the output in the application."


def movement_rules(chip: Abilities) -> list[Rule]:
    return [*_transpose_rules(chip), *_reshape_rules(chip), *_pad_rules(chip), *_selection_rules(chip)]


def _lanes(chip: Abilities, node: Node) -> int:
    """The channels in one block. A float tensor is float16 on the NPU."""
    return chip.block_bytes // min(node.output.itemsize, 2)


def _as_image(shape: Shape) -> Shape:
    """The NPU holds every tensor as NCHW: (N, C) is (N, C, 1, 1), and (N, C, W) is (N, C, 1, W)."""
    if len(shape) > 4:
        return (math.prod(shape[:-3]), *shape[-3:])
    return (*shape[:2], 1, shape[2]) if len(shape) == 3 else (*shape, 1, 1, 1, 1)[:4]


def _is_real(node: Node) -> bool:
    """Not absorbed, and not npuviz's own."""
    return isinstance(node.op, FileMovement)


def _long_order(node: Node) -> list[int]:
    return [axis for axis in node.op.order if node.input().shape[axis] > 1]


def _odd_transpose(chip: Abilities, node: Node) -> str | None:
    if not _is_real(node) or (order := _long_order(node)) == sorted(order):
        return None
    shape = node.input().shape
    swaps_blocks = len(order) == 2 and all(shape[axis] % _lanes(chip, node) == 0 for axis in order)
    return None if swaps_blocks else f"{list(node.op.order)} on {shown(shape)}"


def _transposed_lengths(node: Node) -> list[int]:
    """The channels before and after, and the whole image when its width becomes the channels."""
    if not _is_real(node) or node.input().rank > 4:
        return []
    before, after = _as_image(node.input().shape), _as_image(node.output.shape)
    from_width = node.op.order[1:2] == (node.input().rank - 1,)
    return [before[1], after[1], *([before[2] * before[3]] if from_width else [])]


def _image_under_moved_channels(node: Node) -> int | None:
    return _pixels(node.input().shape) if _is_real(node) and node.op.order[1:2] != (1,) else None


def _transpose_rules(chip: Abilities) -> Iterator[Rule]:
    rule = partial(Rule, hint=_AT_THE_END, operators="TRANSPOSE")
    lengths = Between(None, chip.longest_transpose - 1)
    yield rule(
        "length that becomes, or was, the channels", _transposed_lengths, lengths, id="transposed-length"
    )
    if not chip.transposes:
        swap = only(f"a swap of two axes that are multiples of {chip.block_bytes} bytes, with all others 1")
        yield rule("transpose", partial(_odd_transpose, chip), swap, id="transpose")
    if not chip.floats:
        # Users report that large ones fail. The bound is a guess: the list has it for Hardmax.
        what = "height x width where the channels move"
        yield rule(what, _image_under_moved_channels, Between(None, 16383), id="transposed-image")


def _pixels(shape: Shape) -> int:
    return math.prod(_as_image(shape)[2:])


def _flattens_whole_blocks(chip: Abilities, node: Node) -> bool:
    """One pixel whose channels fill their blocks is in plain order already."""
    before, after = node.input().shape, node.output.shape
    return _pixels(before) == _pixels(after) == 1 and _as_image(before)[1] % _lanes(chip, node) == 0


def _regrouping(chip: Abilities, node: Node) -> str | None:
    """The RK3566 only relabels height and width, and only between two of its own tensors."""
    before, after = node.input().shape, node.output.shape
    if not _is_real(node) or before == after or _flattens_whole_blocks(chip, node):
        return None
    if _pixels(before) == _pixels(after) == 1 and (node.op.precedes_softmax or not node.op.ends_model):
        return None
    if node.op.follows_transpose and node.op.ends_model:
        # The CPU has left the data in plain order already.
        return None
    keeps_channels = _as_image(before)[:2] == _as_image(after)[:2]
    is_inner = not (node.op.starts_model or (node.op.ends_model and len(after) != 4))
    return None if keeps_channels and is_inner else f"{shown(before)} to {shown(after)}"


def _unaligned_images(chip: Abilities, node: Node) -> list[int]:
    """The sizes of the images that must be taken out of their blocks, or put into them."""
    if not _is_real(node) or _flattens_whole_blocks(chip, node):
        return []
    before, after = _as_image(node.input().shape), _as_image(node.output.shape)
    if node.op.ends_model and node.output.rank != 4:
        converted = [before]
    elif node.op.starts_model and node.input().rank != 4:
        converted = [after]
    elif before[:2] == after[:2] or before[3] == after[3] or _pixels(before) == _pixels(after):
        converted = []
    else:
        converted = [shape for shape in (before, after) if _pixels(shape) > 1]
    return [_pixels(shape) for shape in converted if shape[1] > 1 and _pixels(shape) % _lanes(chip, node)]


def _reshape_rules(chip: Abilities) -> list[Rule]:
    if chip.any_reshape:
        return []
    if not chip.transposes:
        allowed = only("one that keeps the batch and the channels, inside the model")
        return [
            Rule(
                "reshape", partial(_regrouping, chip), allowed, _AT_THE_END, operators="RESHAPE", id="reshape"
            )
        ]
    return [
        Rule(
            "height x width of a reshaped tensor",
            lambda node: "not aligned" if _unaligned_images(chip, node) else None,
            only("a multiple of 16 (8-bit) or 8 (16-bit), where the channels change or the model ends"),
            _AT_THE_END,
            operators="RESHAPE",
            id="reshaped-image",
        )
    ]


def _unaligned_pad(chip: Abilities, node: Node) -> int | None:
    """A fill other than zero, and channels added only at the end, need the input's blocks to be full."""
    widths, channels = measures.integers(node, 1), node.input().shape[-1:]
    if not widths or node.input().rank != 4 or isinstance(node.op, PadOfTurnedInput):
        return None
    if widths[-2] > 0:
        # It becomes a concatenation.
        return None
    appends = widths[-1] > 0
    # A quantised zero is stored as the zero point, which is seldom 0.
    fill = measures.constant(node, 2)
    fills = not node.output.is_float or (fill is not None and bool(fill.any()))
    return channels[0] if (appends or fills) and channels[0] % _lanes(chip, node) else None


def _pad_rules(chip: Abilities) -> list[Rule]:
    return [
        Rule(
            "number of input channels, unless it pads floats with a border of zeros",
            partial(_unaligned_pad, chip),
            only(f"a multiple of {chip.block_bytes} (8-bit) or {chip.block_bytes // 2} (16-bit)"),
            "Pad with zeros, just before a convolution.",
            operators=("PAD", "PADV2"),
            id="padded-channels",
        ),
        Rule(
            "padded tensor",
            lambda node: "the transposed input" if isinstance(node.op, PadOfTurnedInput) else None,
            only("any but the transposed NCHW input of a TFLite file"),
            "Convert the model with an NHWC input, or give the toolkit its ONNX form.",
            operators="PAD",
            id="padded-input",
        ),
        Rule(
            "height, width or channels",
            lambda node: list(node.input().shape[1:]),
            Between(None, 8176),
            "Pad with zeros, or split the tensor.",
            operators="MIRROR_PAD",
            id="height-width-or-channels",
        ),
    ]


def _uneven_resize(node: Node, aligned: bool) -> str | None:
    """The NPU blends with a few fixed weights, so the gaps between samples must divide evenly."""
    before, after = measures.nhwc(node.input().shape)[1:3], measures.nhwc(node.output.shape)[1:3]
    gaps = [sorted((old - aligned, new - aligned)) for old, new in zip(before, after, strict=True)]
    even = all(fewer == 0 or more % fewer == 0 for fewer, more in gaps)
    return None if even or node.op.align_corners != aligned else f"{shown(before)} to {shown(after)}"


def _tiled_axes(node: Node) -> int:
    return sum(old != new for old, new in zip(node.input().shape, node.output.shape, strict=False))


def _gathered_image_axis(node: Node) -> str | None:
    if node.input().rank != 4:
        return None
    return ("the batch", "the height", "the width", "the channels")[node.op.axis % 4]


def _selection_rules(chip: Abilities) -> list[Rule]:
    rules = [
        Rule(
            "slice step",
            measures.slice_strides,
            OneOf(1),
            "Subsample with a 1x1 pool or convolution of that stride.",
            operators="STRIDED_SLICE",
            id="slice-step",
        ),
        Rule(
            "linear resize",
            partial(_uneven_resize, aligned=False),
            only("larger or smaller by a whole factor"),
            "Resize by a whole factor and slice, or use nearest neighbour.",
            operators="RESIZE_BILINEAR",
            id="resize-factor",
        ),
        Rule(
            "linear resize with aligned corners",
            partial(_uneven_resize, aligned=True),
            only("a whole factor between (input - 1) and (output - 1)"),
            "Export it with align_corners=False.",
            operators="RESIZE_BILINEAR",
            id="aligned-corners",
        ),
        Rule(
            "number of repeated axes",
            _tiled_axes,
            Between(None, 1),
            "Repeat one axis at a time, or concatenate copies.",
            operators="TILE",
            id="repeated-axes",
        ),
        Rule(
            "list of indices",
            lambda node: measures.sources_of(node, (1,)),
            OneOf("constant"),
            "Look the values up in the application, and give them to the model as an input.",
            operators="GATHER",
            id="indices",
        ),
    ]
    if not chip.floats:
        rules.append(
            Rule(
                "gathered axis",
                _gathered_image_axis,
                OneOf("the channels"),
                "Take slices, and concatenate them.",
                operators="GATHER",
                id="gathered-axis",
            )
        )
    return rules
