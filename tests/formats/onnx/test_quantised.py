"""Quantised copies that onnxruntime makes, against onnxruntime."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime
import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.formats.onnx.values import permuted
from tests import onnx_models
from tests.formats.onnx.networks import NETWORKS, resnet
from tests.shared import shared_model

FORMS = {
    "qdq-int8": {"form": "QDQ", "per_channel": True},
    "qoperator-uint8": {"form": "QOperator", "activations": "QUInt8", "weights": "QUInt8"},
}
MORE_FORMS = {
    "mixed-signs": {"form": "QDQ", "activations": "QUInt8"},
    "qoperator-int8": {"form": "QOperator", "per_channel": True},
    "asymmetric-weights": {"form": "QDQ", "extra_options": {"WeightSymmetric": False}},
    "float-weights-and-bias": {
        "form": "QDQ",
        "extra_options": {"AddQDQPairToWeight": True, "QuantizeBias": False},
    },
    "kept-activations": {"form": "QDQ", "extra_options": {"ActivationSymmetric": True}},
    "int16": {"form": "QDQ", "activations": "QInt16", "extra_options": {"ActivationSymmetric": True}},
}


def steps_from_onnxruntime(proto, graph, feeds):
    """For each quantised tensor of the file: the largest error of its node, given onnxruntime's inputs."""
    expected = onnx_models.every_value(proto, feeds)
    values = {tensor: tensor.data for tensor in graph.tensors.values()} | {
        t: feeds[t.name] for t in graph.inputs
    }
    errors = {}
    for node in graph.nodes:
        results = ops.run_node(node, [tensor and values[tensor] for tensor in node.inputs])
        for tensor, result in zip(node.outputs, results, strict=True):
            values[tensor] = result
            if tensor.quantisation and tensor.name in expected:
                theirs = expected[tensor.name].transpose(tensor.origin.order)
                assert theirs.shape == permuted(*tensor.origin)
                values[tensor] = theirs.reshape(tensor.shape)
                errors[tensor] = np.abs(result.astype(int) - values[tensor]).max()
    return errors


def layers_of(graph):
    return [node for node in graph.nodes if node.op.weight_ports]


def assert_within_one_step(proto, graph, feeds):
    errors = steps_from_onnxruntime(proto, graph, feeds)
    assert len(errors) >= len(layers_of(graph))
    assert {tensor.name: error for tensor, error in errors.items() if error > 1} == {}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("network", NETWORKS)
def test_each_operator_is_within_one_step(network, form, tmp_path):
    original = network()
    feeds = onnx_models.random_feeds(nv.load(original.SerializeToString()).graph)
    proto = onnx_models.quantised(original, feeds, tmp_path, **FORMS[form])
    graph = nv.load(proto.SerializeToString()).graph
    assert_within_one_step(proto, graph, feeds)
    # The QOperator family has no transposed convolution.
    floats = {node.type for node in layers_of(graph) if node.output.is_float}
    assert floats <= ({"TRANSPOSE_CONV"} if form.startswith("qoperator") else set())


@pytest.mark.parametrize("form", MORE_FORMS)
def test_other_quantiser_settings_give_integers_from_end_to_end(form, tmp_path):
    feeds = onnx_models.random_feeds(nv.load(resnet().SerializeToString()).graph)
    proto = onnx_models.quantised(resnet(), feeds, tmp_path, **MORE_FORMS[form])
    graph = nv.load(proto.SerializeToString()).graph
    assert not any(node.output.is_float for node in layers_of(graph))
    if form != "int16":  # LiteRT's 16-bit softmax and rescaling are coarser than one of its fine steps.
        assert_within_one_step(proto, graph, feeds)
    (expected,) = onnx_models.session(proto).run(None, feeds)
    np.testing.assert_allclose(ops.evaluate(graph, [feeds["x"]])[graph.outputs[0]], expected, atol=0.02)


@pytest.fixture(scope="module", params=FORMS)
def ultraface(request, tmp_path_factory):
    """The QDQ copy has its batch norms folded first, as onnxruntime advises. The other keeps them."""
    path, folder = shared_model("ultraface_rfb_320.onnx"), tmp_path_factory.mktemp("ultraface")
    original = onnx.load(path)
    if request.param.startswith("qdq"):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(folder / "folded.onnx")
        del original.graph.input[1:]
        upgraded = onnx.version_converter.convert_version(original, 13)
        onnxruntime.InferenceSession(upgraded.SerializeToString(), options)
        original = onnx.load(options.optimized_model_filepath)
    else:
        del original.graph.input[1:]
    feeds = onnx_models.random_feeds(nv.load(path).graph)
    proto = onnx_models.quantised(original, feeds, folder, **FORMS[request.param])
    return proto, nv.load(proto.SerializeToString()), feeds


@pytest.mark.xdist_group("ultraface")
def test_ultraface_is_within_one_step(ultraface):
    proto, model, feeds = ultraface
    assert_within_one_step(proto, model.graph, feeds)
    assert Counter(node.type for node in model.graph.nodes)["TRANSPOSE"] == 1


@pytest.mark.xdist_group("ultraface")
@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-n78", "rk3588"])
def test_ultraface_runs_with_its_convolutions_on_the_npu(ultraface, target):
    _, model, feeds = ultraface
    result = nv.compile(model, target)
    convolutions = [row for row in result.operators if row.type.endswith("Conv")]
    refused = [row.reasons[0].rule for row in convolutions if row.placement == "cpu"]
    assert (len(convolutions), refused) == (52, ["dilation"] * 3 if target == "ethos-n78" else [])
    expected = ops.evaluate(model.graph, list(feeds.values()))
    for tensor, actual in zip(model.outputs, result.simulate(feeds).outputs, strict=True):
        np.testing.assert_array_equal(actual, expected[tensor])


def _load(inputs, body, **constants):
    quantisation = {"s": 0.05, "t": 0.02, "z": np.uint8(100)}
    proto = onnx_models.model(inputs, body, **quantisation, **constants)
    graph = nv.load(proto.SerializeToString()).graph
    feeds = onnx_models.random_feeds(graph)
    (expected,) = onnx_models.session(proto).run(None, feeds)
    return graph, ops.evaluate(graph, list(feeds.values()))[graph.outputs[0]], expected


SINGLE_OPERATORS = [
    *(f"{name}(a)" for name in ("Abs", "Elu", "Exp", "Gelu", "HardSwish", "HardSigmoid", "Relu", "Tanh")),
    *(f"{name}<axis=1>(a)" for name in ("Softmax", "LogSoftmax")),
    *(f"{name}(a, b)" for name in ("Sub", "Div", "Max", "PRelu", "Concat<axis=2>")),
    *(f"{name}(b)" for name in ("Log", "Sqrt")),
    *("Div(a, high)", "Clip(a, low, high)", "ReduceSum(a, axes)", "Pad(a, pads, high)"),
    "AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(a)",
    *(
        f'Resize<mode="linear", coordinate_transformation_mode="{how}">(a, "", "", sizes)'
        for how in ("align_corners", "half_pixel")
    ),
]


@pytest.mark.parametrize("zero_point", [np.int8(-20), np.uint8(108)], ids=["int8", "uint8"])
@pytest.mark.parametrize("operator", SINGLE_OPERATORS)
def test_a_lone_operator_runs_in_integers_within_one_step(operator, zero_point):
    body = f"""qa = QuantizeLinear(x, s, z)  a = DequantizeLinear(qa, s, z)
        qb = QuantizeLinear(positive, s, z)  b = DequantizeLinear(qb, s, z)
        c = {operator}  y = QuantizeLinear(c, {"s" if operator.startswith("Resize") else "t"}, z)"""
    constants = {"s": 0.03, "t": 0.021, "z": zero_point, "low": -0.7, "high": 1.3, "axes": [1]}
    constants |= {"pads": [0, 0, 1, 1] * 2, "sizes": [1, 4, 70, 50]}
    proto = onnx_models.model("float[1,4,24,20] x, float[1,4,24,20] positive", body, 20, **constants)
    graph = nv.load(proto.SerializeToString()).graph
    x, other = onnx_models.random_feeds(graph).values()
    assert not any(node.output.is_float for node in graph.nodes)
    assert_within_one_step(proto, graph, {"x": 3 * x, "positive": other + 1.5})


def test_an_integer_input_learns_its_quantisation_from_a_later_reader():
    body = "a = Transpose(x) b = MaxPool<kernel_shape=[2,2]>(a) c = DequantizeLinear(b, s, z) y = Sigmoid(c)"
    graph, actual, expected = _load("uint8[2,3,4,5] x", body)
    assert (graph.inputs[0].quantisation.scale, graph.inputs[0].quantisation.zero_point) == (
        np.float32(0.05),
        100,
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_one_tensor_can_be_read_under_two_scales():
    body = "a = DequantizeLinear(x, s, z) b = DequantizeLinear(x, t) y = Add(a, b)"
    _, actual, expected = _load("uint8[2,3] x", body)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_a_layer_whose_output_is_also_needed_as_floats_stays_float():
    body = """a = QuantizeLinear(x, s, z) b = DequantizeLinear(a, s, z) w = DequantizeLinear(stored, t, z)
        c = MatMul(b, w) d = QuantizeLinear(c, s, z) e = DequantizeLinear(d, s, z) y = Sub(c, e)"""
    graph, actual, expected = _load(
        "float[1,4] x", body, stored=np.arange(90, 102, dtype=np.uint8).reshape(4, 3)
    )
    assert [node.output.dtype for node in layers_of(graph)] == ["float32"]
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_dynamic_quantisation_is_named():
    body = "a, s, z = DynamicQuantizeLinear(x) y = MatMulInteger(a, w, z)"
    proto = onnx_models.model("float[1,4] x", body, w=np.ones((4, 3), np.int8))
    model = nv.load(proto.SerializeToString())
    assert (model.outputs[0].shape, model.outputs[0].dtype) == ((1, 3), "int32")
    assert "dynamically quantised" in model.notes[-1]
