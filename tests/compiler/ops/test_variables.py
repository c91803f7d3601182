"""Resource variables, bound to stateful tensors."""

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Role, Tensor

HANDLE = ops.VarHandle(shared_name="total")


def vector(name, **fields):
    return Tensor(name, (2,), "float32", **fields)


def accumulator():
    """Adds its input to a variable that starts at [10, 20], and reads it before and after."""
    handle, inner = Tensor("handle", (), "resource"), Tensor("inner", (), "resource")
    first = vector("first", role=Role.CONSTANT, data=np.float32([10, 20]))
    setup = Graph(
        "setup", (Node(HANDLE, (), (inner,)), Node(ops.AssignVariable(), (inner, first), ())), (), ()
    )
    term, before, total, after = map(vector, ("term", "before", "sum", "after"))
    nodes = (
        Node(ops.CallOnce(1), (), ()),
        Node(HANDLE, (), (handle,)),
        Node(ops.ReadVariable(), (handle,), (before,)),
        Node(ops.Add(), (before, term), (total,)),
        Node(ops.AssignVariable(), (handle, total), ()),
        Node(ops.ReadVariable(), (handle,), (after,)),
    )
    return Graph("accumulator", nodes, (term,), (before, after), subgraphs=(setup,))


def test_a_read_sees_the_first_value_and_then_the_assigned_one():
    graph = accumulator()
    values = ops.evaluate(graph, [np.float32([1, 2])])
    assert [values[tensor].tolist() for tensor in graph.outputs] == [[10, 20], [11, 22]]


def test_all_accesses_share_one_state_and_binding_again_changes_nothing():
    bound = ops.bind_variables(accumulator())
    assert [name for name, tensor in bound.tensors.items() if tensor.stateful] == ["total/state"]
    assert ops.bind_variables(bound) is bound
