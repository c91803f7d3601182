import pytest

from npuviz import formats
from npuviz.compiler import ops
from npuviz.compiler.builder.inference import can_be_inferred, infer_outputs
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.errors import NpuvizError
from tests.shared import shared_model


@pytest.mark.parametrize("name", ["mlperf_resnet8", "movenet_lightning", "deeplabv3_dm05", "split_concat"])
def test_shapes_and_types_come_out_as_the_converter_wrote_them(name):
    for node in formats.read_model(shared_model(name)).nodes:
        found = infer_outputs(node.op, node.inputs, node.output.name)
        assert [(one.shape, one.dtype) for one in found] == [(one.shape, one.dtype) for one in node.outputs]


@pytest.mark.parametrize(("name", "type"), [("okay_nabu", "READ_VARIABLE"), ("traffic_ssd", "CUSTOM")])
def test_a_variable_and_a_custom_operator_cannot_be_inferred(name, type):
    nodes = formats.read_model(shared_model(name)).nodes
    assert {can_be_inferred(node) for node in nodes if node.type == type} == {False}
    assert {can_be_inferred(node) for node in nodes if node.type == "CONV_2D"} == {True}


def test_a_clash_names_the_tensor():
    b = GraphBuilder()
    with pytest.raises(NpuvizError, match="Cannot infer 'total'"):
        b.add(b.input((1, 8)), b.input((1, 9)), name="total")


def test_a_missing_input_names_the_tensor():
    with pytest.raises(NpuvizError, match="Cannot infer 'total': ADD needs 2 inputs"):
        infer_outputs(ops.Add(), [GraphBuilder().input((1, 8)), None], "total")
