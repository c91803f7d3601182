"""Inputs that do not suit an operator get one line that names it."""

from dataclasses import replace

import numpy as np
import pytest

from npuviz import NpuvizError
from npuviz.compiler import ops
from npuviz.compiler.ir import Node, Tensor
from tests.compiler.ops.cases import FORMS, drawn_case
from tests.single_operators import integers


def data(*shape, dtype="float32"):
    return Tensor("x", shape, dtype)


IMAGE = data(1, 4, 4, 6)


@pytest.mark.parametrize(
    ("op", "inputs", "words"),
    [
        (ops.Conv2D(), [IMAGE, data(8, 3, 3, 4)], "for I = 6"),
        (ops.Unpack(0), [data(10**9)], "at most 65,536 outputs"),
        (ops.Split(10**9), [data(10**9), integers(0)], "at most 65,536 outputs"),
        (ops.Conv2D(padding="VALID"), [IMAGE, data(8, 5, 5, 6)], "as large as its 5x5 window"),
        (ops.Conv2D(stride=(0, 1)), [IMAGE, data(8, 1, 1, 6)], "stride of at least 1"),
        (ops.Conv2D(), [IMAGE, data(8, 1, 1, 6), data(7)], "each of its 8 output channels"),
        (ops.DepthwiseConv2D(), [IMAGE, data(1, 3, 3, 8)], "a multiple of 6"),
        (ops.MaxPool2D(), [data(4, 4)], "rank 4"),
        (ops.FullyConnected(), [IMAGE, data(3, 7)], "rows of 7 elements"),
        (ops.Add(), [IMAGE, data(5)], "broadcasts"),
        (ops.Add(), [IMAGE, data(6, dtype="int8")], "one type"),
        (ops.Concatenation(3), [IMAGE, data(1, 4, 5, 6)], "only on axis 3"),
        (ops.Mean(), [IMAGE, integers(4)], "an axis 4"),
        (ops.Reshape(), [IMAGE, integers(-1, 5)], "fill the shape"),
        (ops.Transpose(), [IMAGE, integers(0, 1, 1, 3)], "each axis once"),
        (ops.Pad(), [data(4), integers(-1, 0)], "from 0 up"),
        (ops.StridedSlice(), [IMAGE, integers(0), integers(1), integers(0)], "other than 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_message_says_what_is_needed(op, inputs, words):
    with pytest.raises(NpuvizError, match=f"{op.type} needs .*{words}"):
        op.infer(inputs)


@pytest.mark.parametrize("kind", FORMS, ids=lambda kind: kind.TYPE)
def test_inference_fails_in_no_other_way(kind):
    """Each port in turn is absent, or has another rank or type."""
    node = drawn_case(kind, FORMS[kind][0], 0).node
    refusals = []
    for port, tensor in enumerate(node.inputs):
        others = [
            data(),
            data(0),
            data(7, 7),
            data(2, 2, 2, 2, 2, dtype="bool"),
            integers(),
            integers(-9, 99),
        ]
        for other in [None, *others] if tensor else []:
            try:
                node.op.infer([*node.inputs[:port], other, *node.inputs[port + 1 :]])
            except NpuvizError as refusal:
                refusals.append(str(refusal))
    assert refusals
    assert not any("\n" in message for message in refusals)


def test_a_parameter_computed_at_run_time_must_give_the_declared_shape():
    node = Node(ops.Pad(), (data(4), data(1, 2, dtype="int32")), (replace(data(6), name="y"),))
    values = np.ones(4, np.float32)
    assert ops.run_node(node, [values, np.array([[2, 0]])])[0].tolist() == [0, 0, 1, 1, 1, 1]
    with pytest.raises(NpuvizError, match=r"the shape \[7\] at run time, not the \[6\]"):
        ops.run_node(node, [values, np.array([[2, 1]])])


@pytest.mark.parametrize("index", [-1, 4])
def test_an_index_outside_the_tensor_is_named(index):
    node = Node(ops.Gather(), (data(4), data(1, dtype="int32")), (data(1),))
    with pytest.raises(NpuvizError, match=f"index {index}, outside"):
        ops.run_node(node, [np.ones(4, np.float32), np.array([index])])
