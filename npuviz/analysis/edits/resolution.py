"""Changing the height and width of a model's input."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral

from npuviz.analysis.edits.rewiring import editable_graph, edited_model, name_text, shape_text
from npuviz.analysis.edits.size_parameters import ImageSize, SizeChange
from npuviz.compiler.ir import Graph, Layout, Node, Tensor
from npuviz.compiler.ir.limits import MAX_TENSOR_BYTES
from npuviz.compiler.ops import Windowed
from npuviz.errors import NpuvizError
from npuviz.results.model import Model, ModelSource
from npuviz.text.units import format_bytes

Resolution = int | str | Sequence[int]
"""160 for a square, or height and width as (120, 160) or "120x160"."""

_TYPED_RESOLUTION = re.compile(r"([0-9]{1,9})(?:\s*[x\N{MULTIPLICATION SIGN}]\s*([0-9]{1,9}))?")
_MOST_IMAGE_CHANNELS = 4


def resize_input(model: ModelSource, size: Resolution) -> Model:
    """The same weights on an image of another size: 160, or height and width as (120, 160) or "120x160".

    Resizes, reshapes, slices and pools over the whole image follow. A model that holds constants made for
    one size, such as anchors, indices or a dense layer on a flattened image, is refused: cut before them.
    """
    graph, extent = editable_graph(model), parse_resolution(size)
    old = image_extent(graph)
    if extent == old:
        return Model(graph)
    note = (
        f"The application must now feed {shape_text(extent)} images, not {shape_text(old)}. "
        "The weights are unchanged: check the accuracy again, and fine-tune at this size if it falls."
    )
    resized = resized_graph(graph, extent)
    changes = [
        f"{name_text(new)} is now {shape_text(new.shape)}"
        for was, new in zip(graph.inputs + graph.outputs, resized.inputs + resized.outputs, strict=True)
        if was.shape != new.shape
    ]
    return edited_model(resized, [f"{note} {', '.join(changes)}."])


def parse_resolution(size: object) -> ImageSize:
    if isinstance(size, str):
        match = _TYPED_RESOLUTION.fullmatch(size.strip().lower())
        sides: Sequence[object] = (int(match[1]), int(match[2] or match[1])) if match else ()
    else:
        sides = list(size) if isinstance(size, Iterable) else (size, size)
    whole = [int(side) for side in sides if isinstance(side, Integral) and not isinstance(side, bool)]
    if len(sides) != 2 or len(whole) != 2 or min(whole) < 1:
        raise NpuvizError(f"Cannot read {size!r} as a resolution. Give 160, or height and width as 120x160.")
    return whole[0], whole[1]


def image_extent(graph: Graph) -> ImageSize:
    """The height and width of the largest image input."""
    images = [tensor for tensor in graph.inputs if tensor.rank == 4]
    if not images:
        shapes = ", ".join(shape_text(tensor.shape) for tensor in graph.inputs) or "none"
        raise NpuvizError(
            f"{graph.name} has no image to resize: that needs an input of rank 4, not {shapes}."
        )
    return _extent(graph, max(images, key=lambda tensor: tensor.size))


def _height_axis(graph: Graph, image: Tensor) -> int:
    """TFLite files do not record a layout, so an image with few channels in front counts as NCHW."""
    channels_first = image.shape[1] <= _MOST_IMAGE_CHANNELS < min(image.shape[2:])
    # Convolutions and pools take channels last.
    channels_first &= not any(isinstance(port.node.op, Windowed) for port in graph.consumers(image))
    return 2 if image.layout is Layout.NCHW or channels_first else 1


def _extent(graph: Graph, image: Tensor) -> ImageSize:
    axis = _height_axis(graph, image)
    return image.shape[axis], image.shape[axis + 1]


def resized_graph(graph: Graph, extent: ImageSize) -> Graph:
    old = image_extent(graph)
    change = SizeChange(graph, {old: extent})
    replacements = {}
    for image in graph.inputs:
        if image.rank == 4 and (sides := _at_same_stride(_extent(graph, image), old, extent)):
            axis = _height_axis(graph, image)
            replacements[image] = _reshaped(image, (*image.shape[:axis], *sides, *image.shape[axis + 2 :]))
    nodes = []
    for node in graph.nodes:
        try:
            nodes.append(_followed(node, replacements, change))
        except NpuvizError as error:
            raise NpuvizError(
                f"Operator {node.sources[0]}, {node.type}, does not allow a {shape_text(extent)} input: "
                f"{str(error).rstrip('.')}. Cut the model before it, or export it again at that size."
            ) from None
    return replace(graph, nodes=tuple(nodes)).substituted(replacements)


def _at_same_stride(sides: ImageSize, old: ImageSize, new: ImageSize) -> ImageSize | None:
    """An input that is a feature map of the image, as a recurrent detector's state is, shrinks with it."""

    def strided(extent: ImageSize, stride: int) -> ImageSize:
        return -(-extent[0] // stride), -(-extent[1] // stride)

    strides = (2**power for power in range((max(old) - 1).bit_length() or 1))
    return next((strided(new, stride) for stride in strides if strided(old, stride) == sides), None)


def _followed(node: Node, replacements: dict[Tensor, Tensor], change: SizeChange) -> Node:
    """The node on its resized inputs. Its resized outputs join `replacements`."""
    moved = node.substituted(replacements)
    if moved is node and not change.must_follow(node):
        return node
    moved = change.fitted(node, moved)
    for old, inferred in zip(node.outputs, moved.op.infer(moved.inputs), strict=True):
        if len(inferred.shape) != old.rank:
            raise NpuvizError(f"{name_text(old)} would have another number of axes")
        if inferred.shape != old.shape:
            replacements[old] = _reshaped(old, inferred.shape)
            change.record(moved, old.shape, inferred.shape)
    return moved.substituted(replacements)


def _reshaped(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    new = replace(tensor, shape=shape)
    if new.size <= 0:
        raise NpuvizError(f"{name_text(tensor)} would be empty.")
    if new.nbytes > MAX_TENSOR_BYTES:
        raise NpuvizError(f"{name_text(tensor)} would pass the limit of {format_bytes(MAX_TENSOR_BYTES)}.")
    return new
