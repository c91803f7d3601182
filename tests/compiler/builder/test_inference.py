from dataclasses import replace

import pytest

from npuviz import formats
from npuviz.compiler import ops
from npuviz.compiler.builder import GraphBuilder, infer_graph
from npuviz.errors import NpuvizError
from tests.shared import shared_model


def with_input_shape(graph, shape):
    return graph.substituted({graph.inputs[0]: replace(graph.inputs[0], shape=shape)})


@pytest.mark.parametrize("name", ["mlperf_resnet8", "movenet_lightning", "deeplabv3_dm05", "split_concat"])
def test_forgotten_shapes_and_types_come_back_as_the_converter_wrote_them(name):
    graph = formats.read_model(shared_model(name))
    computed = [tensor for node in graph.nodes for tensor in node.outputs]
    blank = {tensor: replace(tensor, shape=(), dtype="bool") for tensor in computed}
    found = infer_graph(graph.substituted(blank)).tensors
    assert [(found[t.name].shape, found[t.name].dtype) for t in computed] == [
        (t.shape, t.dtype) for t in computed
    ]


@pytest.mark.parametrize("name", ["okay_nabu", "traffic_ssd", "mnist_lstm", "audio_preprocessor"])
def test_a_graph_that_is_right_is_left_alone(name):
    graph = formats.read_model(shared_model(name))
    assert infer_graph(graph) is graph


def test_a_new_input_shape_flows_on_and_keeps_the_quantisation():
    b = GraphBuilder()
    graph = b.graph(b.max_pool(b.conv2d(b.input((1, 8, 8, 3)), 4, 3, stride=2)))
    [output] = infer_graph(with_input_shape(graph, (1, 32, 16, 3))).outputs
    assert (output.shape, output.quantisation) == ((1, 8, 4, 4), graph.outputs[0].quantisation)


def test_a_clash_names_the_tensor():
    b = GraphBuilder()
    graph = b.graph(b.add(b.input((1, 8)), b.input((1, 8)), name="total"))
    with pytest.raises(NpuvizError, match="Cannot infer 'total'"):
        infer_graph(with_input_shape(graph, (1, 9)))


def test_a_custom_operator_cannot_follow_a_new_shape():
    b = GraphBuilder()
    b.operator(ops.Opaque("Decode", custom=True), [b.softmax(b.input((1, 8)))], [b.tensor("boxes", (1, 4))])
    with pytest.raises(NpuvizError, match="Cannot infer 'boxes'"):
        infer_graph(with_input_shape(b.graph(), (1, 9)))
