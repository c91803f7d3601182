import numpy as np
import pytest

from npuviz.compiler import ops
from npuviz.compiler.builder.constants import quantised_constant, real_values, representable
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.ir import Quantisation


def real_output(graph, image):
    """The first output in real numbers, for an input in real numbers."""
    [source], output = graph.inputs, graph.outputs[0]
    if source.is_float:
        return ops.evaluate(graph, [image])[output]
    stored = quantised_constant("image", image, source.dtype, source.quantisation).values
    values = ops.evaluate(graph, [stored])[output].astype(np.float32)
    return (values - output.quantisation.zero_point) * output.quantisation.scale


def network(dtype):
    b = GraphBuilder(dtype=dtype)
    x = b.conv2d(b.input((1, 16, 16, 3)), 16, 3, activation="relu")
    y = b.conv2d(b.depthwise_conv2d(x, activation="relu6"), 16)
    x = b.concatenate([b.max_pool(b.add(x, y)), b.conv2d(b.mul(y, 10), 8, stride=2)])
    return b.graph(b.conv2d(x, 8, 3))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_a_quantised_graph_follows_its_float_twin(dtype):
    image = np.random.default_rng(5).uniform(-1, 1, (1, 16, 16, 3)).astype(np.float32)
    expected = real_output(network("float32"), image)
    assert expected.std() > 0.5
    assert (real_output(network(dtype), image) - expected).std() < 0.06 * expected.std()


def test_own_samples_set_the_ranges():
    samples = np.random.default_rng(0).uniform(0, 255, (20, 4)).astype(np.float32)
    b = GraphBuilder()
    graph = b.graph(b.dense(b.input((1, 4), samples=samples), 4, weights=100 * np.eye(4)))
    assert representable(graph.inputs[0]) == pytest.approx((0, samples.max()))
    assert real_output(graph, samples[:1]) == pytest.approx(100 * samples[:1], abs=200)


def test_a_clamp_bounds_the_range():
    b = GraphBuilder()
    x = b.dense(b.input((1, 4)), 4, weights=100 * np.eye(4), activation="relu6")
    assert representable(b.graph(b.reshape(x, (2, 2))).outputs[0]) == pytest.approx((0, 6))


def test_a_given_quantisation_reaches_back_to_the_layer():
    b = GraphBuilder()
    x = b.conv2d(b.input((1, 4, 4, 3)), 4, name="layer")
    graph = b.graph(b.apply("RELU", b.max_pool(x), quantisation=(0.125, -5)))
    assert graph.tensors["layer"].quantisation == Quantisation.per_tensor(0.125, -5)


def test_a_fixed_range_is_requantised_and_not_forced_on_its_neighbours():
    b = GraphBuilder()
    x = b.input((1, 64))
    graph = b.graph(b.concatenate([b.activation(x, "sigmoid"), b.mul(x, 50)]))
    assert [node.type for node in graph.nodes] == ["LOGISTIC", "MUL", "QUANTIZE", "CONCATENATION"]
    assert {tensor.quantisation for tensor in graph.nodes[-1].inputs} == {graph.outputs[0].quantisation}
    assert representable(graph.outputs[0])[1] > 50


def test_a_bias_far_above_its_weights_survives():
    b = GraphBuilder()
    [node] = b.graph(b.dense(b.input((1, 2)), 1, weights=[[1e-9, 0]], bias=[1000])).nodes
    assert real_values(node.input(2)) == pytest.approx([1000])


def test_a_huge_graph_is_not_run_and_says_so():
    b = GraphBuilder()
    graph = b.graph(b.conv2d(b.input((1, 8192, 8192, 8)), 8, 3))
    assert graph.outputs[0].quantisation is not None
    assert any("too large to calibrate" in note for note in graph.notes)
