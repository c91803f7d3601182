"""Each operator as the file states it, for the targets whose compiler reads ONNX itself."""

from collections.abc import Mapping
from typing import Any

import onnx

from npuviz.compiler.ir.graph import Signature
from npuviz.formats.onnx.structure import names_of
from npuviz.formats.onnx.tensors import text
from npuviz.formats.onnx.values import Value

_Kind = onnx.AttributeProto
_LONGEST_PARAMETER = 16
# By port, the inputs that older opsets had as attributes.
_PARAMETERS = {"Pad": {1: "pads", 2: "value"}}


def signature_of(
    operator: onnx.NodeProto, scope: Mapping[str, Value], producers: Mapping[str, int]
) -> Signature:
    inputs = [scope.get(name) for name in names_of(operator.input)]
    attributes = {
        text(each.name): value for each in operator.attribute if (value := _plain(each)) is not None
    }
    for port, name in _PARAMETERS.get(text(operator.op_type), {}).items():
        given = inputs[port] if port < len(inputs) else None
        if given and given.is_constant and given.size <= _LONGEST_PARAMETER:
            attributes[name] = tuple(given.array.ravel().tolist())
    return Signature(
        name=text(operator.name),
        inputs=tuple(value.shape if value else None for value in inputs),
        constant_ports=tuple(port for port, value in enumerate(inputs) if value and value.is_constant),
        output=scope[next(filter(None, names_of(operator.output)))].shape,
        attributes=attributes,
        producers=tuple(
            None if not value or value.is_constant else producers.get(name)
            for name, value in zip(names_of(operator.input), inputs, strict=True)
        ),
    )


def _plain(attribute: onnx.AttributeProto) -> Any:
    match attribute.type:
        case _Kind.INT:
            return attribute.i
        case _Kind.FLOAT:
            return attribute.f
        case _Kind.STRING:
            return text(attribute.s)
        case _Kind.INTS:
            return tuple(attribute.ints)
    return None
