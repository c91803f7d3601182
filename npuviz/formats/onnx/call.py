"""One use of an ONNX operator, as its converter sees it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import onnx

from npuviz.compiler.ir import Array
from npuviz.formats.onnx.emitter import OnnxEmitter
from npuviz.formats.onnx.tensors import ConstantReader, text
from npuviz.formats.onnx.values import Unconvertible, Value
from npuviz.frozen import frozen

Default = TypeVar("Default")
_Kind = onnx.AttributeProto
_MAX_LISTED = 1 << 16


@frozen(eq=False)
class OnnxCall:
    type: str
    inputs: Sequence[Value | None]
    output_count: int
    attributes: Mapping[str, onnx.AttributeProto]
    opset: int
    graph: OnnxEmitter
    constants: ConstantReader
    makers: Mapping[Value, "OnnxCall"]
    """The call that gave each earlier value."""

    def optional(self, port: int) -> Value | None:
        return self.inputs[port] if port < len(self.inputs) else None

    def input(self, port: int = 0) -> Value:
        if (value := self.optional(port)) is None:
            raise Unconvertible(f"It lacks input {port}.")
        return value

    def operands(self) -> list[Value]:
        return [self.input(port) for port in range(max(len(self.inputs), 1))]

    def array(self, port: int) -> Array:
        value = self.input(port)
        if not value.is_constant:
            raise Unconvertible(f"Its input {port} is computed at run time.")
        return value.array

    def listed(self, port: int, attribute: str = "") -> list[Any] | None:
        """Numbers that older opsets give as an attribute and newer ones as an input."""
        if attribute in self.attributes:
            given = self.attributes[attribute]
            if given.type in (_Kind.FLOAT, _Kind.INT):
                return [given.f if given.type == _Kind.FLOAT else given.i]
            return [*given.ints, *given.floats]
        if self.optional(port) is None:
            return None
        if self.input(port).size > _MAX_LISTED:
            raise Unconvertible(f"Its input {port} is too long.")
        return self.array(port).ravel().tolist()

    def required(self, port: int, attribute: str = "") -> list[Any]:
        if (numbers := self.listed(port, attribute)) is None:
            raise Unconvertible(f"It lacks input {port}.")
        return numbers

    def integer(self, name: str, default: int) -> int:
        return self.attributes[name].i if name in self.attributes else default

    def real(self, name: str, default: float) -> float:
        return self.attributes[name].f if name in self.attributes else default

    def word(self, name: str, default: str) -> str:
        return text(self.attributes[name].s) if name in self.attributes else default

    def integers(self, name: str, default: Default) -> tuple[int, ...] | Default:
        return tuple(self.attributes[name].ints) if name in self.attributes else default


Converter = Callable[[OnnxCall], Value | Sequence[Value]]
