"""What the rules of several targets measure on a node."""

from collections.abc import Iterable

import numpy as np

from npuviz.compiler.builder.propagation import QUANTISED_TYPES
from npuviz.compiler.ir import Array, Node, Shape, Tensor
from npuviz.compiler.targets.allowed import shown

# Operators whose further ports hold neither data nor what `Op` declares as weights or parameters.
_DATA_PORT_COUNTS = {
    **dict.fromkeys(("PRELU", "UNIDIRECTIONAL_SEQUENCE_LSTM", "BATCH_NORM"), 1),
    **dict.fromkeys(("TILE", "REVERSE_V2", "REDUCE_ALL", "REDUCE_ANY"), 1),
    "SCATTER_ND": 2,
}


def data_inputs(node: Node) -> list[Tensor]:
    """The inputs that are computed on: no weights, axes or variable handles. Some may be constants."""
    others = (*node.op.weight_ports, *node.op.parameter_ports)
    ports = enumerate(node.inputs[: _DATA_PORT_COUNTS.get(node.type)])
    return [tensor for port, tensor in ports if tensor and port not in others and tensor.dtype != "resource"]


def activations(node: Node) -> list[Tensor]:
    return [*data_inputs(node), *(tensor for tensor in node.outputs if tensor.dtype != "resource")]


def all_tensors(node: Node) -> list[Tensor]:
    return [tensor for tensor in (*node.inputs, *node.outputs) if tensor is not None]


def activation_types(node: Node) -> list[str]:
    return [tensor.dtype for tensor in activations(node)]


def weight_type(node: Node) -> str:
    return node.input(1).dtype


def bias_type(node: Node) -> str | None:
    bias = node.optional_input(2)
    return bias.dtype if bias else None


def type_change(node: Node) -> str | None:
    before, after = node.input().dtype, node.output.dtype
    return None if before == after else f"{before} to {after}"


def sources_of(node: Node, ports: Iterable[int]) -> list[str]:
    """For each of these inputs that is present: "constant" or "computed at run time"."""
    tensors = filter(None, map(node.optional_input, ports))
    return ["constant" if tensor.is_constant else "computed at run time" for tensor in tensors]


def parameter_sources(node: Node) -> list[str]:
    return sources_of(node, node.op.parameter_ports)


def constant(node: Node, port: int) -> Array | None:
    tensor = node.optional_input(port)
    return tensor.data if tensor is not None and tensor.is_constant else None


def integers(node: Node, port: int) -> list[int] | None:
    """A constant input's values, flattened."""
    values = constant(node, port)
    return None if values is None else [int(value) for value in values.flat]


def axes(node: Node, port: int = 1) -> list[int] | None:
    """A constant input's axis numbers, counted from the front."""
    values = integers(node, port)
    return None if values is None else [axis % max(node.input().rank, 1) for axis in values]


def nhwc(shape: Shape) -> Shape:
    """The last four axes, with leading ones where there are fewer."""
    return (1, 1, 1, 1, *shape)[-4:]


def window(node: Node) -> tuple[int, int]:
    return node.op.window_size(node)


def is_padded(node: Node) -> bool:
    """SAME padding that adds no element does not count."""
    return any(node.op.pads(node))


def scale_counts(tensors: Iterable[Tensor]) -> list[int]:
    return [len(tensor.quantisation.scales) for tensor in tensors if tensor.quantisation]


def zero_points(tensors: Iterable[Tensor], *dtypes: str) -> list[int]:
    """Those of the tensors that have one of these types."""
    quantisations = (tensor.quantisation for tensor in tensors if tensor.dtype in dtypes)
    return [point for quantisation in quantisations if quantisation for point in quantisation.zero_points]


def stray_zero_points(tensors: Iterable[Tensor]) -> list[str]:
    """The zero points of 8-bit tensors that their own type cannot hold."""
    return [
        f"{point} for {tensor.dtype}"
        for tensor in tensors
        for point in set(zero_points([tensor], "int8", "uint8"))
        if not 0 <= point + (128 if tensor.dtype == "int8" else 0) <= 255
    ]


def unquantised(tensors: Iterable[Tensor]) -> str | None:
    """Names the narrow integer tensors that lack a scale."""
    narrow = (tensor for tensor in tensors if tensor.dtype in QUANTISED_TYPES)
    names = list(dict.fromkeys(repr(tensor.name) for tensor in narrow if tensor.quantisation is None))
    if len(names) > 2:
        return f"missing on {names[0]} and {len(names) - 1} more tensors"
    return f"missing on {' and '.join(names)}" if names else None


def granularities(tensors: Iterable[Tensor]) -> list[str]:
    return ["per tensor" if count == 1 else "per channel" for count in scale_counts(tensors)]


def broadcast(node: Node) -> str | None:
    """The shapes of a binary operator's inputs, if they differ by more than leading ones."""
    left, right = node.input(0).shape, node.input(1).shape
    same = (1,) * (len(right) - len(left)) + left == (1,) * (len(left) - len(right)) + right
    return None if same else f"{shown(left) or 'a scalar'} with {shown(right) or 'a scalar'}"


def quantisation_words(tensor: Tensor) -> str:
    if tensor.quantisation is None:
        return "none"
    return f"scale {shown(tensor.quantisation.scale)} and zero point {tensor.quantisation.zero_point}"


def quantisation_changes(node: Node) -> list[str]:
    """Each way in which an output's quantisation differs from a data input's."""
    return [
        f"{quantisation_words(before)} in, {quantisation_words(after)} out"
        for before in data_inputs(node)
        for after in node.outputs
        if _scale_and_zero_point(before) != _scale_and_zero_point(after)
    ]


def _scale_and_zero_point(tensor: Tensor) -> tuple[float, int] | None:
    return (tensor.quantisation.scale, tensor.quantisation.zero_point) if tensor.quantisation else None


def rescale(before: Tensor, after: Tensor) -> float | None:
    """Input scale over output scale, in float32 as vendors' compilers work it out."""
    if before.quantisation is None or after.quantisation is None:
        return None
    with np.errstate(all="ignore"):
        return float(np.float32(before.quantisation.scale) / np.float32(after.quantisation.scale))


def slice_strides(node: Node) -> list[int] | None:
    """A STRIDED_SLICE's step along each axis of its input."""
    listed = integers(node, 3)
    if listed is None:
        return None
    rank, steps = node.input().rank, []
    kept = [(at, step) for at, step in enumerate(listed) if not node.op.new_axis_mask >> at & 1]
    for at, step in kept:
        steps += [1] * (rank - len(kept) + 1) if node.op.ellipsis_mask >> at & 1 else [step]
    return (steps + [1] * rank)[:rank]


def lstm_batch(node: Node) -> int:
    return nhwc(node.input().shape)[2 if node.op.time_major else 1]
