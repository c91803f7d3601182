from collections import Counter

import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.passes import PASS_NAMES, PassManager, removed_by
from npuviz.errors import NpuvizError
from tests.litert import random_inputs
from tests.pass_support import Device, assert_same_results, cut_before, ungrouped
from tests.random_graphs import random_graph

DTYPES = ("int8", "int8", "uint8", "int16", "float32")


@pytest.fixture(scope="module")
def runs():
    graphs = (cut_before(random_graph(seed, 14, DTYPES[seed % 5]), seed % 30) for seed in range(100))
    return [PassManager().run_after_partitioning(graph, Device(ungrouped)) for graph in graphs]


def test_the_random_graphs_give_the_passes_work(runs):
    changes = Counter(record.name for _, records in runs for record in records for _ in record.changes)
    assert min(changes[name] for name in PASS_NAMES[1:-1]) >= 5


def test_no_pass_changes_a_result(runs):
    for _, records in runs:
        for record in records:
            if record.after.nodes != record.before.nodes:
                assert_same_results(record.before, record.after)


def box_in(parent, tensor, start):
    return parent[tuple(slice(first, first + size) for first, size in zip(start, tensor.shape, strict=True))]


def test_a_view_is_the_box_of_its_parent_that_it_names(runs):
    for graph, _ in runs:
        values = ops.evaluate(graph, random_inputs(graph, 0))
        for tensor, (parent, start) in graph.views.items():
            np.testing.assert_array_equal(box_in(values[parent], tensor, start), values[tensor])


def test_writing_over_inputs_changes_no_output(runs):
    for graph, _ in runs:
        inputs = random_inputs(graph, 0)
        expected = ops.evaluate(graph, inputs)
        memory = {tensor: tensor.values for tensor in graph.tensors.values() if tensor.is_constant}
        memory |= zip(graph.inputs, inputs, strict=True)
        for node in graph.nodes:
            results = ops.run_node(node, [memory[tensor] if tensor else None for tensor in node.inputs])
            memory |= zip(node.outputs, results, strict=True)
            if node.output in graph.overwrites:
                assert memory.pop(graph.overwrites[node.output]).nbytes == node.output.nbytes
        for tensor in graph.outputs:
            np.testing.assert_array_equal(memory[tensor], expected[tensor])


@pytest.fixture
def padded_convolution():
    b = GraphBuilder()
    return b.graph(b.conv2d(b.pad(b.input((1, 4, 4, 3)), 1, name="padded"), 4, 3))


def test_it_records_what_each_pass_changed(padded_convolution):
    graph, first = PassManager().run_before_partitioning(padded_convolution)
    graph, others = PassManager().run_after_partitioning(graph, Device())
    assert tuple(record.name for record in first + others) == PASS_NAMES
    assert [change for record in others for change in record.changes] == [
        ((1, 0), "Fused PAD into CONV_2D, removing 'padded'.")
    ]
    assert (removed_by(others, "padded"), removed_by(others, "input")) == ("node_fusion", None)


@pytest.mark.parametrize("skip", ["node_fusion", " Node_Fusion ", ["in_place", "node_fusion"], PASS_NAMES])
def test_a_skipped_pass_does_nothing(padded_convolution, skip):
    graph, records = PassManager(skip).run_after_partitioning(padded_convolution, Device())
    assert graph is padded_convolution
    assert records[0].skipped


def test_quantisation_can_be_skipped_too():
    graph = random_graph(0, dtype="float32")
    assert PassManager("synthetic_quantisation").run_before_partitioning(graph, "int8")[0] is graph


def test_unknown_names_are_refused(padded_convolution):
    with pytest.raises(NpuvizError, match="Did you mean 'node_fusion'"):
        PassManager("node_fussion")
    with pytest.raises(NpuvizError, match="type to quantise to"):
        PassManager().run_before_partitioning(padded_convolution, "int4")
