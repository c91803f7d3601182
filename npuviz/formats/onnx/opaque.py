"""Operators that the IR has no form for. They still need outputs, whose shapes come from where they can."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx

from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Role, Tensor
from npuviz.errors import NpuvizError
from npuviz.formats.onnx.call import OnnxCall
from npuviz.formats.onnx.inputs import declared_sizes
from npuviz.formats.onnx.tensors import type_code, type_name
from npuviz.formats.onnx.values import Value
from npuviz.formats.problems import check_shape

_SMALL = 1 << 20
"""Elements of a constant that ONNX's own inference or arithmetic is handed."""
# What exporters leave in masks and shape arithmetic. None gives much more than it takes.
_FOLDABLE = (
    *("Acos", "Asin", "Atan", "Compress", "CumSum", "EyeLike", "GatherElements", "IsInf", "IsNaN", "Mod"),
    *("NonZero", "ScatterElements", "ScatterND", "Tan", "Trilu"),
)


class Inconsistent(NpuvizError):
    """ONNX itself refuses the operator. The message is ONNX's."""


def _proto(call: OnnxCall) -> onnx.NodeProto:
    return onnx.NodeProto(
        op_type=call.type,
        input=[f"input {port}" if value else "" for port, value in enumerate(call.inputs)],
        output=[f"output {port}" for port in range(call.output_count)],
        attribute=[_named(attribute, name) for name, attribute in call.attributes.items()],
    )


def _named(attribute: onnx.AttributeProto, name: str) -> onnx.AttributeProto:
    copy = onnx.AttributeProto()
    copy.CopyFrom(attribute)
    copy.name = name
    return copy


def _by_name(call: OnnxCall) -> dict[str, Value]:
    return {f"input {port}": value for port, value in enumerate(call.inputs) if value}


def _is_small_constant(value: Value) -> bool:
    return value.is_constant and value.size <= _SMALL and value.tensor.numpy_dtype.name == value.dtype


def folded(call: OnnxCall) -> list[Value] | None:
    """The outputs by ONNX's reference arithmetic, if they depend only on small constants."""
    inputs = _by_name(call)
    if call.type not in _FOLDABLE or not all(map(_is_small_constant, inputs.values())):
        return None
    if not call.graph.spend(64 * sum(value.tensor.nbytes for value in inputs.values())):
        return None
    from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

    try:
        evaluator = ReferenceEvaluator(_proto(call), opsets={"": call.opset})
        results = evaluator.run(None, {name: value.array for name, value in inputs.items()})
    except Exception:  # It raises whatever NumPy does. Inference then says what is wrong.
        return None
    return [Value.of(call.graph.constant(np.asarray(result))) for result in results]


def inferred_types(call: OnnxCall, captured: Mapping[str, Value]) -> list[onnx.TypeProto | None]:
    """By ONNX's own rules for a standard operator."""
    inputs = _by_name(call)
    types = {
        name: value.open_type or onnx.helper.make_tensor_type_proto(type_code(value.dtype), value.shape)
        for name, value in {**captured, **inputs}.items()
    }
    data = {
        name: onnx.numpy_helper.from_array(value.array)
        for name, value in inputs.items()
        if _is_small_constant(value)
    }
    try:
        schema, opsets = (
            onnx.defs.get_schema(call.type, call.opset),
            [onnx.helper.make_opsetid("", call.opset)],
        )
        found = onnx.shape_inference.infer_node_outputs(schema, _proto(call), types, data, None, opsets)
    except (
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        ValueError,
        RuntimeError,
    ) as error:
        # A graph in an attribute may hold custom operators, or rely on types that are not passed here.
        if not any(attribute.HasField("g") for attribute in call.attributes.values()):
            raise Inconsistent(" ".join(str(error).partition("==>")[0].split())[:200]) from None
        found = {}
    return [found.get(f"output {port}") for port in range(call.output_count)]


def opaque_outputs(
    call: OnnxCall,
    op: ops.Opaque,
    captured: Sequence[Value],
    candidates: Sequence[Sequence[onnx.TypeProto | None]],
    symbols: Mapping[str, int],
) -> tuple[list[Value], bool]:
    """Adds the node, given the types on offer for each output. Tells whether a shape had to be assumed."""
    graph = call.graph
    inputs = tuple(graph.arranged(value) if value else None for value in (*call.inputs, *captured))
    model = next(filter(None, inputs), Tensor("none", (1,), "float32"))
    outputs, assumed = [], False
    for offers in candidates:
        types = [offer for offer in offers if offer and offer.WhichOneof("value")]
        sizes = _best_sizes(types, symbols)
        code = next((offer.tensor_type.elem_type for offer in types if offer.tensor_type.elem_type), 0)
        # Most custom operators give what they take, and so the model after them can still be read.
        is_guessed = sizes is None and op.custom
        shape = model.shape if is_guessed else tuple(size or 1 for size in ([0] if sizes is None else sizes))
        name = graph.names.fresh(f"{graph.stem}/output")
        tensor = Tensor(name, shape, type_name(code) if code else model.dtype, role=Role.VARIABLE)
        check_shape(graph.stem, shape, tensor.itemsize)
        is_open = not is_guessed and (sizes is None or 0 in sizes)
        fallback = onnx.helper.make_tensor_type_proto(type_code(tensor.dtype), None)
        outputs.append(replace(Value.of(tensor), open_type=(*types, fallback)[0] if is_open else None))
        assumed |= is_guessed or is_open
    graph.nodes.append(Node(op, inputs, tuple(value.tensor for value in outputs), (graph.source,)))
    return outputs, assumed


def _best_sizes(types: Sequence[onnx.TypeProto], symbols: Mapping[str, int]) -> list[int] | None:
    """With 0 for each size that is unknown."""
    known = [
        [size if isinstance(size, int) else symbols.get(size, 0) for size in sizes]
        for sizes in map(declared_sizes, types)
        if sizes is not None
    ]
    return min(known, key=lambda sizes: sizes.count(0), default=None)
