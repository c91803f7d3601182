"""What the tests of the passes share: a stand-in for a target, and checks that hold after any pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.builder.inference import can_be_inferred
from tests.litert import random_inputs


@dataclass
class Device:
    accepts: Callable = lambda node: True
    shares_storage: Callable = lambda node: True


def ungrouped(node):
    return not isinstance(node.op, ops.Conv2D) or node.op.groups(node) == 1


def types(graph):
    return [node.type for node in graph.nodes]


def cut_before(graph, index):
    """The graph as two partitions, of which the second starts at node `index`."""
    nodes = (replace(node, partition=int(position >= index)) for position, node in enumerate(graph.nodes))
    return replace(graph, nodes=tuple(nodes))


def assert_well_formed(graph):
    written = set(graph.inputs)
    for node in graph.nodes:
        assert all(tensor in written or tensor.stateful for tensor in node.runtime_inputs)
        assert written.isdisjoint(node.outputs)
        written.update(node.outputs)
    assert written.issuperset(graph.outputs)
    used = {tensor for node in graph.nodes for tensor in node.inputs if tensor} | written
    assert len(used) == len(graph.tensors), "names must be unique"
    assert {source for node in graph.nodes for source in node.sources} == set(range(len(graph.operators)))
    assert all(node.sources for node in graph.nodes)
    for node in filter(can_be_inferred, graph.nodes):
        inferred = [(output.shape, output.dtype) for output in node.op.infer(node.inputs)]
        assert inferred == [(output.shape, output.dtype) for output in node.outputs]


def assert_same_results(before, after):
    """Every tensor that survives has the same values: exactly, unless it is float."""
    assert_well_formed(after)
    assert after.outputs == before.outputs
    inputs = random_inputs(before, 0)
    expected, actual = ops.evaluate(before, inputs), ops.evaluate(after, inputs)
    for tensor in expected.keys() & actual.keys():
        tolerance = 1e-4 if tensor.is_float else 0
        np.testing.assert_allclose(
            actual[tensor], expected[tensor], tolerance, tolerance, err_msg=tensor.name
        )
