"""Whole float networks."""

from collections import Counter

import numpy as np
import onnx
import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Layout
from tests import onnx_models
from tests.formats.onnx import networks
from tests.shared import shared_model

# Beside one for an NCHW input: what the network itself rearranges, or an NCHW output.
TRANSPOSES = {
    networks.yolo: 3,
    networks.mobilenet: 1,
    networks.resnet: 1,
    networks.unet: 1,
    networks.transformer: 7,
    networks.from_tensorflow: 0,
    networks.keyword_spotter: 1,
}


def types_in(model):
    return Counter(node.type for node in model.graph.nodes)


def assert_simulates_as_onnxruntime(proto, model, target):
    feeds = onnx_models.random_feeds(model.graph)
    run = nv.compile(model, target).simulate(feeds)
    for actual, expected in zip(run.outputs, onnx_models.session(proto).run(None, feeds), strict=True):
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("network", networks.NETWORKS)
def test_network_agrees_with_onnxruntime_and_has_no_stray_transposes(network):
    proto = network()
    model = nv.load(proto.SerializeToString())
    assert_simulates_as_onnxruntime(proto, model, "ethos-u55-128")
    assert (types_in(model)["TRANSPOSE"], model.notes) == (TRANSPOSES[network], ())
    assert [(row.type, row.output) for row in model.operators] == [
        (node.op_type, node.output[0]) for node in proto.graph.node
    ]


def test_activations_written_in_parts_become_one_node():
    assert types_in(nv.load(networks.transformer().SerializeToString()))["GELU"] == 1
    assert types_in(nv.load(networks.mobilenet().SerializeToString()))["HARD_SWISH"] == 1


@pytest.mark.parametrize(("network", "layout"), [(networks.unet, "NCHW"), (networks.from_tensorflow, "NHWC")])
def test_inputs_and_outputs_say_their_layout(network, layout):
    model = nv.load(network().SerializeToString())
    assert [tensor.layout for tensor in (*model.inputs, *model.outputs)] == [Layout[layout]] * 2


def test_ultraface():
    path = shared_model("ultraface_rfb_320.onnx")
    model = nv.load(path)
    assert [(t.name, t.shape) for t in (*model.inputs, *model.outputs)] == [
        ("input", (1, 3, 240, 320)),
        ("scores", (1, 4420, 2)),
        ("boxes", (1, 4420, 4)),
    ]
    assert (model.format, types_in(model)["TRANSPOSE"], types_in(model)["SHAPE"]) == ("onnx", 1, 0)
    assert_simulates_as_onnxruntime(onnx.load(path), model, "ethos-u55-128")


@pytest.mark.parametrize("path", sorted(onnx_models.LIGHT_MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_light_networks_load_whole_without_writing_out_their_weights(path):
    model = nv.load(path)
    assert not any(isinstance(node.op, ops.Opaque) for node in model.graph.nodes)
    # ShuffleNet shuffles its channels sixteen times.
    assert types_in(model)["TRANSPOSE"] == (17 if "shuffle" in path.stem else 1)
    assert ["placeholder weights" in note for note in model.notes] == [True]
    large = [tensor for tensor in model.graph.tensors.values() if tensor.is_constant and tensor.size > 10_000]
    assert large and not any(any(tensor.values.strides) for tensor in large)


def test_a_light_network_compiles_as_if_quantised():
    result = nv.compile(onnx_models.LIGHT_MODELS / "light_squeezenet.onnx", "ethos-u55-128", quantise="int8")
    assert {row.placement for row in result.operators} == {"npu"}
    assert result.npu_cycles > 0
