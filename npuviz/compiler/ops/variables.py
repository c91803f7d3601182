"""Resource variables: values that a model keeps from one run to the next."""

from dataclasses import replace

import numpy as np

from npuviz.compiler.ir import Array, Graph, Node, Role, Tensor
from npuviz.compiler.ops.base import Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable
from npuviz.frozen import frozen


class _VariableOp(Op):
    def infer(self, inputs: Inputs) -> list[Inferred]:
        return []

    def work(self, node: Node) -> Work:
        return Work("copy")


@frozen
class VarHandle(_VariableOp):
    """Ports: none. Equal handles name one variable, in every subgraph."""

    TYPE = "VAR_HANDLE"
    required_inputs = 0

    container: str = ""
    shared_name: str = ""

    def infer(self, inputs: Inputs) -> list[Inferred]:
        return [Inferred((), "resource")]

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: [np.zeros(node.output.shape, node.output.numpy_dtype)]


class ReadVariable(_VariableOp):
    """Ports: handle, and the state once `bind_variables` has run."""

    TYPE = "READ_VARIABLE"
    has_side_effects = True

    def infer(self, inputs: Inputs) -> list[Inferred]:
        state = operand(self, inputs, 1)
        return [Inferred(state.shape, state.dtype, state.quantisation)]

    def kernel(self, node: Node) -> Kernel:
        operand(self, node.inputs, 1)
        return lambda inputs, region: [inputs[1].reshape(node.output.shape).copy()]


class AssignVariable(_VariableOp):
    """Ports: handle, value, and the state once `bind_variables` has run."""

    TYPE = "ASSIGN_VARIABLE"
    required_inputs = 2
    state_ports = (2,)
    has_side_effects = True

    def kernel(self, node: Node) -> Kernel:
        value, state = node.input(1), operand(self, node.inputs, 2)
        if value.size != state.size:
            raise unsuitable(self, value, f"a value of the variable's shape, {list(state.shape)}")
        return lambda inputs, region: [inputs[1].reshape(state.shape).copy()]


@frozen
class CallOnce(_VariableOp):
    """Ports: none. Its subgraph gives the variables their first values."""

    TYPE = "CALL_ONCE"
    required_inputs = 0
    has_side_effects = True

    subgraph: int = 1

    def kernel(self, node: Node) -> Kernel:
        return lambda inputs, region: []


def bind_variables(graph: Graph) -> Graph:
    """The graph with one stateful tensor per variable, as the last input of its reads and assignments."""
    unbound = {
        node: key for node, key in _accesses(graph).items() if len(node.inputs) == node.op.required_inputs
    }
    if not unbound:
        return graph
    first_values, names = _first_values(graph), set(graph.tensors)
    states: dict[VarHandle, Tensor] = {}
    for node, variable in unbound.items():
        if variable not in states:
            name = f"{variable.shared_name or 'variable'}/state"
            while name in names:
                name += "_"
            names.add(name)
            value = node.output if isinstance(node.op, ReadVariable) else node.input(1)
            states[variable] = _state(name, value, first_values.get(variable))
    nodes = (
        replace(node, inputs=(*node.inputs, states[unbound[node]])) if node in unbound else node
        for node in graph.nodes
    )
    return replace(graph, nodes=tuple(nodes))


def _accesses(graph: Graph) -> dict[Node, VarHandle]:
    """The variable of each read and assignment."""
    handles = {node.output: node.op for node in graph.nodes if isinstance(node.op, VarHandle)}
    return {
        node: handles[node.input()]
        for node in graph.nodes
        if isinstance(node.op, ReadVariable | AssignVariable) and node.input() in handles
    }


def _first_values(graph: Graph) -> dict[VarHandle, Array | None]:
    called = {node.op.subgraph for node in graph.nodes if isinstance(node.op, CallOnce)}
    return {
        variable: node.input(1).data
        for number, subgraph in enumerate(graph.subgraphs, 1)
        if number in called
        for node, variable in _accesses(subgraph).items()
        if isinstance(node.op, AssignVariable)
    }


def _state(name: str, value: Tensor, first: Array | None) -> Tensor:
    data = np.reshape(first, value.shape) if first is not None and first.size == value.size else None
    return Tensor(name, value.shape, value.dtype, value.quantisation, Role.VARIABLE, data=data, stateful=True)
