import numpy as np
import pytest

from npuviz import formats
from npuviz.compiler.builder.layers import GraphBuilder
from tests.litert import random_inputs, reference_tensors
from tests.random_graphs import random_graph


def run_in_litert(graph, inputs):
    return reference_tensors(formats.tflite_bytes(graph), inputs)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "float32"])
@pytest.mark.parametrize("seed", range(20))
def test_litert_runs_a_built_graph_and_agrees_on_its_shapes(seed, dtype):
    graph = random_graph(seed, 12, dtype)
    computed = run_in_litert(graph, random_inputs(graph, seed))
    for tensor in (tensor for node in graph.nodes for tensor in node.outputs):
        assert (computed[tensor.name].shape, computed[tensor.name].dtype) == (tensor.shape, tensor.dtype)


def test_own_weights_compute_what_they_say():
    b = GraphBuilder(dtype="float32")
    x = b.conv2d(b.input((1, 3, 3, 1)), 1, 2, padding="valid", weights=np.ones((1, 2, 2, 1)), bias=[-10])
    graph = b.graph(b.dense(b.reshape(x, (1, -1)), 4, weights=2 * np.eye(4), activation="ReLU", name="y"))
    image = np.arange(9, dtype=np.float32).reshape(1, 3, 3, 1)
    assert run_in_litert(graph, [image])["y"].tolist() == [[0, 4, 20, 28]]
    assert graph.notes == ()


def test_weights_that_are_already_quantised_are_kept():
    b = GraphBuilder()
    weights = b.constant(np.array([[3, -4]], np.int8), quantisation=(0.5, 0))
    [node] = b.graph(b.dense(b.input((1, 2), quantisation=(0.25, 0)), 1, weights=weights, bias=[1])).nodes
    assert node.input(1).values.tolist() == [[3, -4]]
    assert node.input(2).values.tolist() == [8]


def test_the_seed_decides_the_weights():
    def weights(seed):
        b = GraphBuilder(seed=seed)
        return b.graph(b.conv2d(b.input((1, 4, 4, 3)), 4)).nodes[0].input(1).values.tolist()

    assert weights(1) == weights(1) != weights(2)


def test_only_clamps_go_inside_a_layer():
    b = GraphBuilder()
    x = b.conv2d(b.conv2d(b.input((1, 4, 4, 3)), 4, activation="relu6"), 4, activation="silu", name="y")
    assert [node.type for node in b.nodes] == ["CONV_2D", "CONV_2D", "LOGISTIC", "MUL"]
    assert [node.op.activation for node in b.nodes[:2]] == ["RELU6", "NONE"]
    assert x.name == "y"


def test_an_nchw_input_is_transposed_once():
    b = GraphBuilder()
    x = b.input((1, 3, 8, 6), layout="NCHW")
    assert (b.conv2d(x, 4).shape, b.max_pool(x).shape) == ((1, 8, 6, 4), (1, 4, 3, 3))
    assert [node.type for node in b.nodes] == ["TRANSPOSE", "CONV_2D", "MAX_POOL_2D"]


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (lambda b, x: b.conv2d(x, 4, 3, stride=2, padding=1), (1, 4, 3, 4)),
        (lambda b, x: b.conv2d(x, 4, 3, padding=(0, 1, 2, 3), bias=False), (1, 7, 9, 4)),
        (lambda b, x: b.depthwise_conv2d(x, multiplier=2), (1, 8, 6, 6)),
        (lambda b, x: b.transpose_conv2d(x, 4, 3, padding="valid"), (1, 17, 13, 4)),
        (lambda b, x: b.dense(x, 5), (1, 8, 6, 5)),
        (lambda b, x: b.mean(x, -1), (1, 8, 6)),
        (lambda b, x: b.upsample(x, (2, 3)), (1, 16, 18, 3)),
        (lambda b, x: b.apply("PADV2", x, [[0, 0], [1, 0], [0, 0], [0, 0]], 2), (1, 9, 6, 3)),
        (lambda b, x: b.apply("GATHER", x, [2, 0], axis=3), (1, 8, 6, 2)),
        (lambda b, x: b.apply("MAXIMUM", x, 0.25), (1, 8, 6, 3)),
        (lambda b, x: b.apply("ARG_MAX", x, 3), (1, 8, 6)),
    ],
)
def test_a_layer_has_the_shape_that_litert_gives_it(layer, shape):
    b = GraphBuilder()
    y = layer(b, b.input((1, 8, 6, 3)))
    graph = b.graph(y)
    assert run_in_litert(graph, random_inputs(graph, 0))[y.name].shape == y.shape == shape
