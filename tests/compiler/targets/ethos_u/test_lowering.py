import re
from pathlib import Path

import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler.ops import Step
from npuviz.compiler.targets.ethos_u import lowering
from tests.litert import random_inputs, reference_tensors
from tests.shared import shared_model

U55, U85 = "ethos-u55-128", "ethos-u85-256"
SHAPE = (1, 12, 10, 8)
SOFTMAX_TAIL = "REDUCE_SUM CLZ SHL RECIPROCAL SUB MUL SHR"


def prelu(*slopes):
    return lambda b, x: b.apply("PRELU", x, np.resize(np.float32(slopes), (1, 1, 8)))


def bilinear(factor, **flags):
    return lambda b, x: b.apply("RESIZE_BILINEAR", x, np.int32([12 * factor, 10 * factor]), **flags)


# The type, the layer, and the commands that it takes on the U55 and on the U85.
CASES = {
    "softmax": ("int8", lambda b, x: b.softmax(x), *[f"MAX_POOL SUB_EXP SHR {SOFTMAX_TAIL}"] * 2),
    "softmax-16": ("int16", lambda b, x: b.softmax(x), *[f"MAX_POOL SUB MUL ADD_EXP {SOFTMAX_TAIL}"] * 2),
    "mean": ("int8", lambda b, x: b.mean(x), *["DEPTHWISE_SUM MUL"] * 2),
    "prelu-one-slope": ("int8", prelu(0.25), "LUT", "PRELU"),
    "prelu-gentle": ("int8", prelu(0.25, 0.5), "MUL MAXIMUM", "PRELU"),
    "prelu-steep": ("int8", prelu(0.25, 2), "MINIMUM MUL RELU ADD", "PRELU"),
    "leaky-16": ("int16", lambda b, x: b.apply("LEAKY_RELU", x, alpha=-0.5), "MUL MUL MAXIMUM", "LEAKY_RELU"),
    "arg-max": (
        "int8",
        lambda b, x: b.apply("ARG_MAX", x, np.int32([3])),
        "DEPTHWISE_TAG MAX_POOL LUT ADD RESHAPE",
        "ARG_MAX RESHAPE",
    ),
    "nearest": ("int8", lambda b, x: b.upsample(x, 4), "UPSCALE UPSCALE", "RESIZE_NEAREST_NEIGHBOR"),
    "bilinear": ("int8", bilinear(8), "UPSCALE UPSCALE AVERAGE_POOL", "RESIZE_BILINEAR"),
    "half-pixel": (
        "int8",
        bilinear(2, half_pixel_centers=True),
        "PAD_EDGES DEPTHWISE_BLEND",
        "RESIZE_BILINEAR",
    ),
    "squared-difference": (
        "int8",
        lambda b, x: b.apply("SQUARED_DIFFERENCE", x, b.input(SHAPE)),
        *["MUL MUL SUB MUL MUL"] * 2,
    ),
}


def built(dtype, layer, shape=SHAPE):
    b = nv.GraphBuilder(dtype=dtype)
    return b.build(layer(b, b.input(shape)))


def npu_nodes(result):
    return [node for network in result.networks if network.device == "npu" for node in network.nodes]


def assert_matches_litert(result, file_bytes):
    graph = result.model.graph
    inputs = random_inputs(graph)
    expected = reference_tensors(file_bytes, inputs)[graph.outputs[0].name]
    for point in result.at_point(0), result.at_point(-1):
        np.testing.assert_array_equal(point.simulate(inputs, check=True).outputs[0], expected)


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("case", CASES)
def test_steps_trace_to_their_operator_and_compute_its_result(case, target, tmp_path):
    dtype, layer, *steps = CASES[case]
    built(dtype, layer).save(tmp_path / "case.tflite")
    result = nv.compile(tmp_path / "case.tflite", target)
    assert " ".join(node.type for node in npu_nodes(result)) == steps[target == U85]
    assert {node.sources for node in npu_nodes(result)} == {(0,)}
    assert_matches_litert(result, (tmp_path / "case.tflite").read_bytes())


def test_temporaries_take_memory():
    result = nv.compile(built("int8", lambda b, x: b.softmax(x)), U55)
    wide = {node.output.name for node in npu_nodes(result) if node.output.dtype == "int32"}
    assert wide <= {name for buffer in result.buffers for name in buffer.tensors}
    assert result.unstriped.sram_bytes >= 2 * 4 * np.prod(SHAPE)


def test_a_large_mean_is_summed_in_parts():
    result = nv.compile(built("int8", lambda b, x: b.mean(x), (1, 96, 64, 4)), U55)
    assert [node.type for node in npu_nodes(result)] == ["DEPTHWISE_SUM", "DEPTHWISE_SUM", "ADD", "MUL"]


@pytest.mark.parametrize("target", [U55, U85])
def test_an_lstm_is_unrolled(target):
    path = shared_model("mnist_lstm")
    result = nv.compile(path, target)
    products = [node for node in npu_nodes(result) if node.sources == (0,) and node.type == "FULLY_CONNECTED"]
    assert len(products) == 28 * 8
    assert_matches_litert(result, path.read_bytes())


def test_only_the_u85_holds_resource_variables():
    for target, expected in (U55, set()), (U85, {"READ_VARIABLE", "ASSIGN_VARIABLE"}):
        result = nv.compile(shared_model("okay_nabu"), target)
        accesses = [node for node in npu_nodes(result) if node.type.endswith("_VARIABLE")]
        assert {node.type for node in accesses} == expected
        assert all(result.operators[node.sources[0]].type == node.type for node in accesses)


def test_the_docs_list_the_operators_that_one_command_computes():
    page = (Path(__file__).parents[4] / "docs/accuracy.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^\| `(\w+)`", page.partition("## Arithmetic")[2], re.MULTILINE))
    stepped = {kind.TYPE for kind in lowering._U55.keys() - lowering.COMMON.keys()}
    assert listed == stepped
    for dtype, layer, *_ in CASES.values():
        result = nv.compile(built(dtype, layer), U55)
        assert any(isinstance(node.op, Step) and node.op.finishes for node in npu_nodes(result))
        assert result.operators[0].type in listed
