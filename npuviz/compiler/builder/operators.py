"""The builder's lower level: inputs, any operator by name, and the finished graph."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import numpy.typing as npt

from npuviz.compiler import ops
from npuviz.compiler.builder.arguments import (
    QuantisationLike,
    as_numbers,
    as_op,
    as_quantisation,
    as_shape,
    whole_number,
)
from npuviz.compiler.builder.calibration import calibrate
from npuviz.compiler.builder.constants import bias_type, constant, representable
from npuviz.compiler.builder.inference import can_be_inferred, infer_outputs
from npuviz.compiler.builder.propagation import QUANTISED_TYPES, tied_inputs
from npuviz.compiler.builder.sampling import Draft, Range
from npuviz.compiler.builder.tensors import NamedTensors
from npuviz.compiler.ir import Array, Graph, Layout, Node, Port, Role, Tensor
from npuviz.compiler.ir.limits import MAX_OPERATORS
from npuviz.errors import NpuvizError

TensorLike = Tensor | str
Operand = TensorLike | npt.ArrayLike | None

_DEFAULT_RANGE = (-1.0, 1.0)
_UNTRAINED = "The weights are seeded and untrained: good for sizing, but the outputs mean nothing."


class OperatorBuilder(NamedTensors):
    def __init__(self, name: str = "model", dtype: npt.DTypeLike = "int8", seed: int = 0) -> None:
        super().__init__(dtype)
        self._name = str(name)
        self._seed = whole_number("seed", seed, 0)
        self._nodes: list[Node] = []
        self._producers: dict[Tensor, Port] = {}
        self._consumers: dict[Tensor, list[Port]] = {}
        self._real: dict[Tensor, Array] = {}
        self._seeded: set[Tensor] = set()
        self._input_ranges: dict[Tensor, Range] = {}
        self._input_samples: dict[Tensor, Array] = {}

    def input(
        self,
        shape: Sequence[int],
        dtype: npt.DTypeLike | None = None,
        *,
        name: str | None = None,
        layout: str = "NHWC",
        quantisation: QuantisationLike = None,
        samples: npt.ArrayLike | None = None,
    ) -> Tensor:
        """A graph input. `samples` are real-valued examples to calibrate with, instead of noise."""
        name = self._name_or(name, "input")
        examples = None if samples is None else _as_samples(name, as_shape(name, shape), samples)
        tensor = self.tensor(name, shape, dtype, role="data", layout=layout, quantisation=quantisation)
        if examples is not None:
            self._input_samples[tensor] = examples
            self._input_ranges[tensor] = float(examples.min()), float(examples.max())
        return tensor

    def apply(
        self,
        op: ops.Op | str,
        *inputs: Operand,
        name: str | None = None,
        quantisation: QuantisationLike = None,
        **attributes: Any,
    ) -> Tensor:
        """Adds an operator that has one output, and returns that."""
        op = as_op(op, attributes)
        if isinstance(op, ops.Split | ops.SplitV | ops.Unpack):
            raise NpuvizError(
                f"{op.type} has several outputs. Add it with operator(), which returns them all."
            )
        return self._add_inferred(op, inputs, name, quantisation)[0]

    def operator(
        self,
        op: ops.Op | str,
        inputs: Sequence[Operand],
        outputs: Sequence[TensorLike] | None = None,
        **attributes: Any,
    ) -> tuple[Tensor, ...]:
        """Adds an operator. It writes the declared variables `outputs`, or else new, inferred ones."""
        op = as_op(op, attributes)
        if outputs is None:
            return self._add_inferred(op, inputs, None, None)
        written = tuple(map(self._resolve, outputs))
        node = Node(op, self._operands(op, inputs, written[0].name if written else op.type), written)
        for tensor in written:
            if tensor.role is not Role.VARIABLE or tensor in self._producers or written.count(tensor) > 1:
                raise NpuvizError(f"Cannot write {tensor.name!r}: declare a new variable for each output.")
        if written and can_be_inferred(node):
            found = [
                (output.shape, output.dtype) for output in infer_outputs(op, node.inputs, written[0].name)
            ]
            if found != (declared := [(tensor.shape, tensor.dtype) for tensor in written]):
                raise NpuvizError(
                    f"{written[0].name!r} is declared as {declared}, but {op.type} gives {found}."
                )
        return self._add_node(node)

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The operators so far, in the order that they were added."""
        return tuple(self._nodes)

    def producer(self, tensor: TensorLike) -> Port | None:
        """The node that writes the tensor, and at which output port."""
        return self._producers.get(self._resolve(tensor))

    def consumers(self, tensor: TensorLike) -> tuple[Port, ...]:
        """The nodes that read the tensor, and at which input port."""
        return tuple(self._consumers.get(self._resolve(tensor), ()))

    def unread(self) -> tuple[Tensor, ...]:
        """The computed tensors that no operator reads."""
        return tuple(tensor for tensor in self._producers if tensor not in self._consumers)

    def graph(self, *outputs: TensorLike | Sequence[TensorLike]) -> Graph:
        """The calibrated graph of what `outputs` need; by default, of all that nothing reads.

        Its tensors are new objects with the names of the builder's. The builder stays usable.
        """
        return calibrate(self._draft(*outputs))

    def _draft(self, *outputs: TensorLike | Sequence[TensorLike]) -> Draft:
        given = [one for each in outputs for one in (each if isinstance(each, list | tuple) else [each])]
        results = tuple(map(self._computed, given) if given else self.unread())
        if not results:
            raise NpuvizError("The graph has no outputs. Add an operator first.")
        inputs = tuple(tensor for tensor in self._tensors if tensor.role is Role.DATA)
        graph = Graph(self._name, self._nodes_for(results), inputs, results)
        if not self._seeded.isdisjoint(graph.tensors.values()):
            graph = replace(graph, notes=(_UNTRAINED,))
        ranges = {tensor: self._input_range(tensor) for tensor in inputs}
        return Draft(graph.renumbered(), self._real, self._seeded, ranges, self._input_samples, self._seed)

    def _input_range(self, tensor: Tensor) -> Range:
        if tensor.quantisation:
            return representable(tensor)
        return self._input_ranges.get(tensor, _DEFAULT_RANGE)

    def _nodes_for(self, outputs: Sequence[Tensor]) -> tuple[Node, ...]:
        needed, kept = set(outputs), []
        for node in reversed(self._nodes):
            if node.op.has_side_effects or not needed.isdisjoint(node.outputs):
                needed.update(node.runtime_inputs)
                kept.append(node)
        return tuple(reversed(kept))

    def _computed(self, given: Any) -> Tensor:
        tensor = self._resolve(given)
        if tensor.role is Role.VARIABLE and tensor not in self._producers:
            raise NpuvizError(f"Nothing writes the variable {tensor.name!r} yet. Add its operator first.")
        return tensor

    def _add_inferred(
        self, op: ops.Op, inputs: Sequence[Operand], name: str | None, quantisation: QuantisationLike
    ) -> tuple[Tensor, ...]:
        name = self._name_or(name, op.type.lower())
        operands = self._operands(op, inputs, name)
        found = infer_outputs(op, operands, name)
        outputs = []
        for port, (shape, dtype, fixed) in enumerate(found):
            tensor = Tensor(name if len(found) == 1 else f"{name}:{port}", shape, dtype, role=Role.VARIABLE)
            node = Node(op, operands, (tensor,))
            as_shape(tensor.name, shape, tensor.itemsize)
            carried = {tied.quantisation for tied in tied_inputs(node)}
            known = as_quantisation(quantisation, dtype) if quantisation is not None else fixed
            known = known or (carried.pop() if len(carried) == 1 else None)
            outputs.append(self._register(replace(tensor, quantisation=known, layout=_layout(node))))
        if len(found) > 1:
            self._names.fresh(name)  # Or the next unnamed split would be a version of this one.
        return self._add_node(Node(op, operands, tuple(outputs)))

    def _add_node(self, node: Node) -> tuple[Tensor, ...]:
        if len(self._nodes) == MAX_OPERATORS:
            raise NpuvizError(f"The graph is at the limit of {MAX_OPERATORS:,} operators.")
        self._nodes.append(node)
        self._producers |= {tensor: Port(node, port) for port, tensor in enumerate(node.outputs)}
        for port, tensor in enumerate(node.inputs):
            if tensor is not None:
                self._consumers.setdefault(tensor, []).append(Port(node, port))
        return node.outputs

    def _operands(self, op: ops.Op, inputs: Sequence[Operand], stem: str) -> tuple[Tensor | None, ...]:
        """The inputs as tensors. Real numbers take the type of the data that they meet."""
        given = [self._computed(one) if isinstance(one, Tensor | str) else one for one in inputs]
        data_type = self._data_type(given)
        return tuple(self._operand(op, port, one, data_type, stem) for port, one in enumerate(given))

    def _data_type(self, inputs: Sequence[Operand]) -> str:
        tensors = (self._resolve(one) for one in inputs if isinstance(one, Tensor | str))
        return next((tensor.dtype for tensor in tensors if not tensor.is_constant), "float32")

    def _operand(self, op: ops.Op, port: int, given: Any, data_type: str, stem: str) -> Tensor | None:
        # These operators' constants need not have the data's type.
        is_table = isinstance(op, ops.Gather | ops.GatherNd) and port == 0
        if is_table or isinstance(op, ops.Opaque | ops.BatchNorm | ops.Lstm):
            return given if given is None or isinstance(given, Tensor) else self.constant(given)
        quantised = data_type in QUANTISED_TYPES
        if given is None or (isinstance(given, Tensor) and not (quantised and _holds_real_numbers(given))):
            return given
        label = ("weights", "bias")[port - 1] if port in op.weight_ports else f"input_{port}"
        name = self._names.free(f"{stem}/{label}")
        values = given.values if isinstance(given, Tensor) else as_numbers(f"{label} of {stem!r}", given)
        if _takes_indices(op, port):
            return self.tensor(name, values.shape, "int32", role="constant", values=values)
        if not (quantised or data_type == "float32"):
            return self.tensor(name, values.shape, data_type, role="constant", values=values)
        if quantised and (port in op.weight_ports or isinstance(op, ops.Prelu)):
            data_type = bias_type(data_type) if label == "bias" else data_type.replace("int16", "int8")
        # Until calibration has chosen its quantisation, the constant holds zeros.
        tensor = self._register(constant(name, np.broadcast_to(np.zeros((), data_type), values.shape)))
        self._real[tensor] = values.astype(np.float32, copy=False)
        return tensor


def _holds_real_numbers(tensor: Tensor) -> bool:
    return tensor.is_constant and not tensor.quantisation and tensor.dtype in ("float32", *QUANTISED_TYPES)


def _takes_indices(op: ops.Op, port: int) -> bool:
    if isinstance(op, ops.PadV2 | ops.Gather | ops.GatherNd):
        return port == 1
    return port in op.parameter_ports


def _layout(node: Node) -> Layout:
    """An operator keeps its data's layout, unless it moves dimensions; that result counts as NHWC."""
    if not node.runtime_inputs or node.op.only_reshapes or isinstance(node.op, ops.Transpose):
        return Layout.NHWC
    return node.runtime_inputs[0].layout


def _as_samples(name: str, shape: tuple[int, ...], samples: npt.ArrayLike) -> Array:
    array = as_numbers(f"samples of {name!r}", samples).astype(np.float32)
    # Samples may come with or without the input's batch dimension of 1.
    if array.size and (array.shape[1:] == shape or shape in (array.shape, (1, *array.shape[1:]))):
        return array.reshape(-1, *shape)
    raise NpuvizError(f"The samples of {name!r} have shape {array.shape}. Give a list of {shape} arrays.")
