import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.errors import NpuvizError


def test_producers_and_consumers_come_with_their_ports():
    b = GraphBuilder()
    left, right = b.split(b.input((1, 4, 4, 8), name="x"), 2)
    total = b.add(right, right)
    difference = b.sub(left, right)
    assert b.producer("x") is None
    assert [b.producer(tensor).port for tensor in (left, right)] == [0, 1]
    readers = [(node.output, port) for node, port in b.consumers(right)]
    assert readers == [(total, 0), (total, 1), (difference, 1)]


def test_an_operator_can_be_given_by_name():
    b = GraphBuilder()
    y = b.apply(" leaky_relu", b.input((1, 4)), alpha=0.1)
    assert b.producer(y).node.op == ops.LeakyRelu(0.1)


def test_a_custom_operator_writes_declared_tensors_and_keeps_its_constants():
    b = GraphBuilder()
    anchors = b.constant([0.5, 1.5])
    b.operator(ops.Opaque("Decode", custom=True), [b.input((1, 8)), anchors], [b.tensor("boxes", (1, 4))])
    graph = b.graph(b.dense("boxes", 2))
    assert [node.type for node in graph.nodes] == ["CUSTOM", "FULLY_CONNECTED"]
    assert graph.nodes[0].input(1).values.tolist() == [0.5, 1.5]
    assert graph.tensors["boxes"].quantisation is not None


def test_the_graph_holds_what_its_outputs_need():
    b = GraphBuilder()
    x = b.input((1, 8, 8, 3))
    pooled, convolved = b.max_pool(x), b.conv2d(x, 4)
    assert [tensor.name for tensor in b.graph().outputs] == [pooled.name, convolved.name]
    assert [tensor.name for tensor in b.graph([convolved, pooled]).outputs] == [convolved.name, pooled.name]
    assert len(b.graph(pooled, convolved, pooled).outputs) == 3
    graph = b.graph(convolved)
    assert graph.operators == (("CONV_2D", convolved.name),)
    assert graph.nodes[0].sources == (0,)


def test_unnamed_splits_are_not_versions_of_each_other():
    b = GraphBuilder()
    x = b.input((1, 4))
    names = [part.name for _ in range(2) for part in b.split(x, 2)]
    assert names == ["split:0", "split:1", "split_1:0", "split_1:1"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b, x: b.conv2d(x, 0), "filters must be at least 1"),
        (lambda b, x: b.conv2d(x, 4.5), "whole number"),
        (lambda b, x: b.conv2d(x, 4, strides=2), "Did you mean 'stride'"),
        (lambda b, x: b.conv2d(x, 4, activation="rellu"), "Did you mean 'relu'"),
        (lambda b, x: b.conv2d(x, 4, 9, padding="valid"), "Cannot infer 'conv_2d'"),
        (lambda b, x: b.conv2d(x, 4, groups=2), "must divide"),
        (lambda b, x: b.conv2d(x, 4, weights=np.ones((1, 1, 3, 4))), r"shape \(4, 1, 1, 3\)"),
        (lambda b, x: b.conv2d(x, 1, bias=[np.nan]), "finite"),
        (lambda b, x: b.conv2d(x, 10**12), "over the limit"),
        (lambda b, x: b.conv2d(x, 4, activation="tanh", quantisation=(0, 0)), "scale above 0"),
        (lambda b, x: b.conv2d(x, 4, quantisation=(1, 200)), "from -128 to 127"),
        (lambda b, x: b.conv2d(np.ones((1, 8, 8, 3)), 4), "Expected a tensor"),
        (lambda b, x: b.add(x, np.ones(5)), "Cannot infer 'add'"),
        (lambda b, x: b.add(x, GraphBuilder().input(x.shape)), "another graph"),
        (lambda b, x: b.max_pool(x, padding=1), r"call pad\(\)"),
        (lambda b, x: b.max_pool("y"), "No tensor is named 'y'"),
        (lambda b, x: b.upsample(x, 10**6), "over the limit"),
        (lambda b, x: b.reshape(x, (5, -1)), "Cannot infer 'reshape'"),
        (lambda b, x: b.split(x, 2), "Cannot infer 'split'"),
        (lambda b, x: b.concatenate(x), "one list"),
        (lambda b, x: b.concatenate([]), "needs 1 input"),
        (lambda b, x: b.input((None, 8)), "whole number"),
        (lambda b, x: b.input((1,) * 9), "limit is 8"),
        (lambda b, x: b.input((1, 4), samples=np.ones((3, 5))), "samples of"),
        (lambda b, x: b.input((1, 4), "float32", quantisation=(1, 0)), "no quantisation"),
        (lambda b, x: b.tensor("c", (1,), role="constant", values=[300]), "do not fit int8"),
        (lambda b, x: b.softmax(b.tensor("later", (1, 4))), "Nothing writes"),
        (lambda b, x: b.operator("TANH", [x], [x]), "Cannot write"),
        (lambda b, x: b.operator("TANH", [x], [b.tensor("y", (1, 4))]), "is declared as"),
        (lambda b, x: b.apply("UNPACK", x), "several outputs"),
        (lambda b, x: b.apply("ADD", x), "needs 2 inputs"),
        (lambda b, x: b.graph(), "no outputs"),
    ],
)
def test_a_mistake_is_one_line_and_adds_no_operator(mistake, message):
    b = GraphBuilder()
    with pytest.raises(NpuvizError, match=message) as raised:
        mistake(b, b.input((1, 8, 8, 3)))
    assert "\n" not in str(raised.value)
    assert b.nodes == ()


def test_a_table_keeps_its_type_whatever_indexes_it():
    b = GraphBuilder()
    found = b.apply("GATHER", [[0.5, 1.5], [2.5, 3.5]], b.input((3,), "int32"))
    [node] = b.graph(found).nodes
    assert (found.dtype, node.input().values.tolist()) == ("float32", [[0.5, 1.5], [2.5, 3.5]])
