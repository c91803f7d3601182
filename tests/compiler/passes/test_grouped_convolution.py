import numpy as np
import pytest

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.passes import PassManager
from npuviz.compiler.passes.grouped_convolution import grouped_convolution
from tests.pass_support import Device, assert_same_results, types, ungrouped


def grouped(dtype="int8", filters=6, **options):
    b = GraphBuilder(dtype=dtype)
    return b.graph(
        b.conv2d(b.input((1, 7, 6, 12)), filters, 3, stride=2, groups=3, activation="relu", **options)
    )


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float32"])
@pytest.mark.parametrize("options", [{}, {"filters": 3}, {"bias": False}])
def test_a_rejected_convolution_is_split_by_group(dtype, options):
    graph = grouped(dtype, **options)
    after, _ = grouped_convolution(graph, Device(ungrouped))
    assert types(after) == ["SPLIT", *["CONV_2D"] * 3, "CONCATENATION"]
    assert_same_results(graph, after)


def test_the_view_passes_remove_the_copies():
    after, _ = PassManager().run_after_partitioning(grouped(), Device(ungrouped))
    assert set(after.views) == {*after.nodes[0].outputs, *after.nodes[-1].inputs}


def test_a_bad_method_is_dropped_and_is_no_reason_to_split():
    device = Device(lambda node: node.op.method != "winograd")
    graph = grouped(method="winograd")
    after, records = PassManager().run_after_partitioning(graph, device)
    assert [node.op.method for node in after.nodes] == ["auto"]
    assert [record.name for record in records if record.changes] == ["execution_method"]
    assert_same_results(graph, after)


def test_what_the_device_accepts_stays():
    graph = grouped(method="winograd")
    assert PassManager().run_after_partitioning(graph, Device())[0] is graph


def test_a_hybrid_convolution_stays_whole():
    b = GraphBuilder(dtype="float32")
    weights = b.constant(np.ones((4, 1, 1, 2), np.int8), quantisation=(0.1, 0))
    graph = b.graph(b.conv2d(b.input((1, 2, 2, 4)), 4, groups=2, weights=weights))
    assert grouped_convolution(graph, Device(ungrouped))[0] is graph
