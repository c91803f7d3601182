"""One use of an operator in a graph."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, Generic, Literal, Protocol, TypeVar

from npuviz.compiler.ir.tensor import Tensor
from npuviz.frozen import frozen

Device = Literal["npu", "cpu"]


class Typed(Protocol):
    @property
    def type(self) -> str: ...


OpT = TypeVar("OpT", bound=Typed, covariant=True)


@frozen(eq=False)
class Node(Generic[OpT]):
    op: OpT
    inputs: tuple[Tensor | None, ...]
    """By port; None where an optional input is absent."""
    outputs: tuple[Tensor, ...]
    sources: tuple[int, ...] = ()
    """Indices of the file's operators that this node stands for. The first does the work."""
    partition: int | None = None
    device: Device | None = None
    origin: Any = field(default=None, repr=False)
    """What the file format needs to write it back. Only `formats` looks inside."""

    @property
    def type(self) -> str:
        return self.op.type

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def input(self, port: int = 0) -> Tensor:
        """An input that the operator requires."""
        tensor = self.inputs[port]
        assert tensor is not None, f"{self.type} lacks input {port}"
        return tensor

    def optional_input(self, port: int) -> Tensor | None:
        return self.inputs[port] if port < len(self.inputs) else None

    @property
    def runtime_inputs(self) -> tuple[Tensor, ...]:
        return tuple(tensor for tensor in self.inputs if tensor is not None and not tensor.is_constant)

    def reading(self, replacements: Mapping[Tensor, Tensor]) -> "Node[OpT]":
        """As `substituted`, but it still writes the same outputs."""
        if not replacements or replacements.keys().isdisjoint(self.inputs):
            return self
        return replace(self, inputs=tuple(each and replacements.get(each, each) for each in self.inputs))

    def substituted(self, replacements: Mapping[Tensor, Tensor]) -> "Node[OpT]":
        inputs = tuple(tensor and replacements.get(tensor, tensor) for tensor in self.inputs)
        outputs = tuple(replacements.get(tensor, tensor) for tensor in self.outputs)
        if inputs == self.inputs and outputs == self.outputs:
            return self
        return replace(self, inputs=inputs, outputs=outputs)
