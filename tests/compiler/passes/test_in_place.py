import pytest

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.passes.in_place import in_place
from tests.pass_support import Device, cut_before


def overwrites(graph, shares_storage=lambda node: True):
    after, _ = in_place(graph, Device(shares_storage=shares_storage))
    assert after.nodes is graph.nodes
    return {output.name: reused.name for output, reused in after.overwrites.items()}


@pytest.fixture
def b():
    builder = GraphBuilder()
    builder.input((1, 4, 4, 8), name="x")
    builder.input((1, 4, 4, 8), name="y")
    return builder


def test_the_first_input_that_dies_is_reused(b):
    assert overwrites(b.graph(b.add("x", "y", name="sum"))) == {"sum": "x"}
    assert overwrites(b.graph("sum", b.max_pool("x"))) == {"sum": "y"}


def test_a_second_input_that_is_read_later_is_safe(b):
    """Compute Library asks only whether input 0 is shared, and may then write over input 1."""
    total = b.add(b.mean("x", keep_dims=True), "y")
    assert overwrites(b.graph(total, b.max_pool("y"))) == {}


def test_a_model_output_is_safe(b):
    gate = b.activation("x", "sigmoid", name="gate")
    assert overwrites(b.graph(gate, b.activation(gate, "relu"))) == {"gate": "x"}


@pytest.mark.parametrize(
    ("layer", "reuses"),
    [
        (lambda b: b.depthwise_conv2d("x", 1), True),
        (lambda b: b.quantise("x", "uint8"), True),
        (lambda b: b.sub(1.5, "x"), True),
        (lambda b: b.depthwise_conv2d("x", 3), False),
        (lambda b: b.depthwise_conv2d("x", 1, multiplier=2), False),
        (lambda b: b.conv2d("x", 8), False),
        (lambda b: b.dequantise("x"), False),
        (lambda b: b.softmax("x"), False),
    ],
)
def test_only_element_by_element_work_of_the_same_size_qualifies(b, layer, reuses):
    assert bool(overwrites(b.graph(layer(b)))) == reuses


def test_it_needs_one_partition_and_the_devices_consent(b):
    graph = b.graph(b.activation(b.max_pool("x"), "tanh"))
    assert overwrites(graph)
    assert overwrites(cut_before(graph, 1)) == overwrites(graph, lambda node: False) == {}
