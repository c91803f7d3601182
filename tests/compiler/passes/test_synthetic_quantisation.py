import numpy as np
import pytest

import npuviz as nv
from npuviz import formats
from npuviz.compiler import ops
from npuviz.compiler.builder.constants import real_values
from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.passes.synthetic_quantisation import synthetic_quantisation
from tests.litert import random_inputs, reference_tensors
from tests.pass_support import assert_well_formed, types
from tests.random_graphs import random_graph
from tests.shared import shared_model


def quantised(graph, dtype="int8", **options):
    after, _ = synthetic_quantisation(graph, dtype, **options)
    assert_well_formed(after)
    assert after.operators == graph.operators
    assert "synthetic" in after.notes[-1]
    return after


def assert_litert_agrees(graph):
    inputs = random_inputs(graph, 0)
    expected, actual = reference_tensors(formats.tflite_bytes(graph), inputs), ops.evaluate(graph, inputs)
    for tensor in graph.outputs:
        np.testing.assert_allclose(actual[tensor], expected[tensor.name], atol=1e-4)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("name", ["mlperf_resnet8_float", "mlperf_kws_hybrid"])
def test_a_float_or_hybrid_model_becomes_one_that_litert_runs(name, dtype):
    graph = formats.read_model(shared_model(name))
    after = quantised(graph, dtype)
    assert types(after) == types(graph)
    assert {tensor.dtype for tensor in after.tensors.values()} == {dtype, "int32"}
    assert_litert_agrees(after)


def test_it_gives_the_form_that_the_converter_gave():
    def form(graph):
        layers = [node for node in graph.nodes if node.op.weight_ports]
        return [(t.shape, t.dtype, len(t.quantisation.scales)) for node in layers for t in node.inputs]

    synthetic = quantised(formats.read_model(shared_model("mlperf_resnet8_float")))
    real = formats.read_model(shared_model("mlperf_resnet8"))
    assert form(synthetic) == form(real)
    assert synthetic.outputs[0].quantisation == real.outputs[0].quantisation


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_a_float_onnx_model_has_integer_layers_and_runs(dtype):
    after = quantised(formats.read_model(shared_model("ultraface_rfb_320.onnx")), dtype)
    assert {node.input().dtype for node in after.nodes if node.op.weight_ports} == {dtype}
    assert "BATCH_NORM" not in types(after)
    values = ops.evaluate(after, random_inputs(after, 0))
    assert [values[tensor].shape for tensor in after.outputs] == [(1, 4420, 2), (1, 4420, 4)]


@pytest.mark.parametrize("seed", range(25))
def test_litert_runs_a_random_graph_afterwards(seed):
    assert_litert_agrees(quantised(random_graph(seed, 12, "float32")))


def test_weights_keep_their_values_and_stay_shared():
    b = GraphBuilder(dtype="float32")
    real = np.random.default_rng(0).normal(size=(4, 1, 1, 4))
    x, weights = b.input((1, 2, 2, 4)), b.constant(real)
    graph = b.graph(b.conv2d(b.conv2d(x, 4, weights=weights, bias=False), 4, weights=weights, bias=False))
    first, second = quantised(graph).nodes
    assert first.input(1) is second.input(1)
    assert real_values(first.input(1)) == pytest.approx(real, abs=0.01)
    assert first.input(1).quantisation.per_channel
    assert not quantised(graph, per_channel=False).nodes[0].input(1).quantisation.per_channel


def test_an_operator_with_no_integer_form_stays_float_and_owns_its_conversions():
    b = GraphBuilder(dtype="float32")
    after = quantised(b.graph(b.dense(b.apply("SQRT", b.dense(b.input((1, 4)), 4)), 4)))
    assert types(after) == ["FULLY_CONNECTED", "DEQUANTIZE", "SQRT", "QUANTIZE", "FULLY_CONNECTED"]
    assert [node.sources for node in after.nodes] == [(0,), (1,), (1,), (1,), (2,)]


def test_what_a_converter_would_fold_is_folded():
    b = GraphBuilder(dtype="float32")
    half = b.tensor("half", (4, 1, 1, 4), "float16", role="constant", values=np.ones(16))
    statistics = np.ones((4, 4))
    x = b.conv2d(b.apply("DIV", b.input((1, 2, 2, 4)), 255.0), 4, weights=b.dequantise(half))
    x = b.apply("BATCH_NORM", b.max_pool(b.apply("BATCH_NORM", x, *statistics)), *statistics)
    after = quantised(b.graph(b.apply("BATCH_NORM", b.mean(x), *statistics)))
    assert types(after) == ["MUL", "CONV_2D", "MAX_POOL_2D", "DEPTHWISE_CONV_2D", "MEAN", "MUL", "ADD"]
    assert_litert_agrees(after)


@pytest.mark.parametrize("name", ["mlperf_kws", "mcunet_vww", "person_detect_vela"])
def test_a_quantised_model_stays_and_the_note_says_so(name):
    graph = formats.read_model(shared_model(name))
    after, changes = synthetic_quantisation(graph, "uint8")
    assert (after.nodes, changes) == (graph.nodes, [])
    assert "already quantised" in after.notes[-1]


def test_float16_keeps_a_models_outputs_and_halves_its_tensors():
    model = nv.load(shared_model("mlperf_resnet8_float"))
    image = np.random.default_rng(0).uniform(0, 255, model.inputs[0].shape).astype(np.float32)
    whole, half = (nv.compile(model, "neon", quantise=dtype) for dtype in (None, "float16"))
    assert {tensor.dtype for tensor in half.support.graph.tensors.values() if tensor.is_float} == {"float16"}
    np.testing.assert_allclose(half.simulate(image).outputs[0], whole.simulate(image).outputs[0], atol=0.01)
