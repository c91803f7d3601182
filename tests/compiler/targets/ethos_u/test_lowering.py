"""The hardware operations of the U55 and U65, against LiteRT's reference kernels."""

import pickle
from collections import Counter

import numpy as np
import pytest

import npuviz as nv
from benchmarks.exactness import differences
from npuviz.compiler import ops
from npuviz.compiler.ops.running import run_node
from npuviz.compiler.targets.ethos_u.lowering import lower_for_u55, rounding_tolerance, why_unwritable
from npuviz.compiler.targets.ethos_u.lowering.moves import MOVERS
from npuviz.compiler.targets.ethos_u.lowering.operators import U55 as LOWERINGS
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp
from tests import single_operators as single
from tests.compiler.ops.cases import FORMS, drawn_case
from tests.compiler.targets.ethos_u.lowered import run_lowered
from tests.litert import random_inputs, reference_tensors
from tests.shared import shared_files, shared_model

U55, U85 = "ethos-u55-128", "ethos-u85-256"
SHAPE = (1, 12, 10, 8)


def worst_error(node, arguments, expected):
    outputs, _ = run_lowered(node, arguments)
    return max(np.abs(a.astype(np.int64) - b).max() for a, b in zip(outputs, expected, strict=True))


@pytest.mark.parametrize("path", shared_files("operators/*.tflite"))
def test_shared_cases_equal_litert(path):
    graph = nv.check(path, U55).graph
    inputs = random_inputs(graph)
    values = reference_tensors(path.read_bytes(), inputs)
    values |= {tensor.name: each for tensor, each in zip(graph.inputs, inputs, strict=True)}
    for node in graph.nodes:
        if node.device == "npu" and (reason := why_unwritable(node)):
            assert reason == "Its bias needs more than the NPU's 40 bits."
            assert np.abs(node.input(2).values).max() >= 2**39
        elif node.device == "npu":
            arguments = [tensor and values.get(tensor.name, tensor.data) for tensor in node.inputs]
            error = worst_error(node, arguments, [values[tensor.name] for tensor in node.outputs])
            assert error <= rounding_tolerance(node), node.output.name
            assert error == 0 or node.input().dtype == "int16", node.output.name


@pytest.mark.parametrize("kind", [pytest.param(kind, id=kind.TYPE) for kind in FORMS if kind in LOWERINGS])
def test_drawn_cases_equal_their_kernels(kind):
    """Also those that Vela refuses, where they have a lowering. Movement is run from `moves` alone."""
    written = 0
    for dtype in {"int8", "uint8", "int16", "int32"}.intersection(FORMS[kind]):
        for seed in range(40 if kind in (ops.Lstm, ops.ResizeBilinear, ops.ResizeNearest) else 6):
            case = drawn_case(kind, dtype, seed)
            if why_unwritable(case.node) is None:
                expected = ops.evaluate(case.graph, case.inputs)
                error = worst_error(case.node, case.arguments, map(expected.get, case.node.outputs))
                assert error <= rounding_tolerance(case.node), str(case)
                written += 1
    assert written


def test_every_operator_that_the_rules_accept_has_a_lowering():
    accepted = nv.target(U55).rules.operators
    assert [k.TYPE for k in FORMS if k.TYPE in accepted and k not in LOWERINGS and not k.only_reshapes] == []


@pytest.mark.parametrize(
    "path", [*shared_files("models/*.tflite"), *shared_files("vendors/yolov8n_coco_192.*")]
)
def test_shared_models_leave_nothing_to_the_cpu(path):
    model = nv.load(path)
    for node in () if model.precompiled else nv.check(model, U55).graph.nodes:
        if node.device == "npu":
            assert why_unwritable(node) is None
            for step in lower_for_u55(node):
                assert isinstance(step.op, HardwareOp) or step.op.only_reshapes or type(step.op) in MOVERS


def prelu(*slopes):
    return lambda b, x: b.apply("PRELU", x, np.resize(np.float32(slopes), (1, 1, 8)))


def bilinear(factor, **flags):
    return lambda b, x: b.apply("RESIZE_BILINEAR", x, np.int32([12 * factor, 10 * factor]), **flags)


# The type, the layer, and how many nodes other than reshapes it takes on the U55 and on the U85.
CASES = {
    "softmax": ("int8", lambda b, x: b.softmax(x), 28, 28),
    "softmax-16": ("int16", lambda b, x: b.softmax(x), 10, 10),
    "mean": ("int8", lambda b, x: b.mean(x), 1, 1),
    "prelu-one-slope": ("int8", prelu(0.25), 1, 1),
    "prelu-gentle": ("int8", prelu(0.25, 0.5), 3, 1),
    "prelu-steep": ("int8", prelu(0.25, 2), 4, 1),
    "leaky-16": ("int16", lambda b, x: b.apply("LEAKY_RELU", x, alpha=-0.5), 3, 1),
    "arg-max": ("int8", lambda b, x: b.apply("ARG_MAX", x, np.int32([3])), 3, 1),
    "nearest": ("int8", lambda b, x: b.upsample(x, 4), 2, 1),
    "bilinear": ("int8", bilinear(8), 4, 1),
    "half-pixel": ("int8", bilinear(2, half_pixel_centers=True), 2, 1),
    "squared-difference": ("int8", lambda b, x: b.apply("SQUARED_DIFFERENCE", x, b.input(SHAPE)), 4, 4),
    "long-stride": ("int8", lambda b, x: b.conv2d(x, 8, 2, stride=4, padding="valid"), 1, 1),
    "wide-dilation": ("uint8", lambda b, x: b.conv2d(x, 8, 3, dilation=(3, 4)), 1, 1),
}


def built(dtype, layer, shape=SHAPE):
    b = nv.GraphBuilder(dtype=dtype)
    return b.build(layer(b, b.input(shape)))


def npu_nodes(result):
    return [node for network in result.networks if network.device == "npu" for node in network.nodes]


def assert_matches_litert(result, file_bytes):
    inputs = random_inputs(result.model.graph)
    reference = reference_tensors(file_bytes, inputs)
    for point in result.at_point(0), result.at_point(-1):
        run = point.simulate(inputs, keep=True, check=True)
        assert result.model.outputs[0].name in run.tensors
        assert differences(result, run, reference) == []


@pytest.mark.parametrize("target", [U55, U85])
@pytest.mark.parametrize("case", CASES)
def test_steps_trace_to_their_operator_and_compute_its_result(case, target, tmp_path):
    dtype, layer, *counts = CASES[case]
    built(dtype, layer).save(tmp_path / "case.tflite")
    result = nv.compile(tmp_path / "case.tflite", target)
    assert sum(not node.op.only_reshapes for node in npu_nodes(result)) == counts[target == U85]
    assert {node.sources for node in npu_nodes(result)} == {(0,)}
    assert len(pickle.loads(pickle.dumps(npu_nodes(result)))) == len(npu_nodes(result))
    assert_matches_litert(result, (tmp_path / "case.tflite").read_bytes())


def test_temporaries_take_memory_but_need_not_be_whole():
    result = nv.compile(built("int8", lambda b, x: b.softmax(x), (1, 64, 10, 16)), U55, optimise="size")
    wide = {node.output.name for node in npu_nodes(result) if node.output.dtype == "int32"}
    assert wide <= {name for buffer in result.buffers for name in buffer.tensors}
    assert result.sram_bytes < 4 * 64 * 10 * 16 <= result.unstriped.sram_bytes / 2


def test_a_large_mean_is_summed_in_parts():
    result = nv.compile(built("int8", lambda b, x: b.mean(x), (1, 96, 64, 4)), U55)
    types = [node.type for node in npu_nodes(result) if not node.op.only_reshapes]
    assert types == ["DEPTHWISE_SUM", "DEPTHWISE_SUM", "ADD", "MUL"]


@pytest.mark.parametrize("target", [U55, U85])
def test_an_lstm_is_unrolled(target):
    path = shared_model("mnist_lstm")
    result = nv.compile(path, target)
    assert (
        Counter(node.type for node in npu_nodes(result) if node.sources == (0,))["FULLY_CONNECTED"] == 28 * 2
    )
    assert_matches_litert(result, path.read_bytes())


def test_only_the_u85_holds_resource_variables():
    for target, expected in (U55, set()), (U85, {"READ_VARIABLE", "ASSIGN_VARIABLE"}):
        result = nv.compile(shared_model("okay_nabu"), target)
        accesses = [node for node in npu_nodes(result) if node.type.endswith("_VARIABLE")]
        assert {node.type for node in accesses} == expected
        assert all(result.operators[node.sources[0]].type == node.type for node in accesses)


def assert_exact(node):
    """Returns the node's pieces."""
    graph = single.model(node).graph
    fed = dict(zip(graph.inputs, random_inputs(graph), strict=True))
    arguments = [tensor and fed.get(tensor, tensor.data) for tensor in node.inputs]
    outputs, pieces = run_lowered(node, arguments)
    assert rounding_tolerance(node) == 0
    np.testing.assert_array_equal(outputs[0], run_node(node, arguments)[0])
    return pieces


def noise(shape, dtype="int8", **options):
    return single.constant(shape, dtype, np.random.default_rng(0).integers(-9, 9, shape), **options)


def reduction(op, shape, *axes, dtype="int8"):
    return single.node(
        op, single.data(shape, dtype, zero_point=3 * (dtype != "int32")), single.integers(*axes)
    )


AWKWARD = {
    "long-add": single.node(ops.Add(), single.data((70_000,)), single.data((70_000,), scale=0.3)),
    "wide-convolution": single.node(
        ops.Conv2D(), single.data((1, 1, 140_000, 1)), noise((2, 1, 3, 1)), scale=9
    ),
    "both-broadcast": single.node(ops.Sub(), single.data((2, 5, 1, 1)), single.data((3, 1, 1, 4, 6))),
    "many-images": single.node(ops.Mul(), single.data((9, 2, 3, 4)), noise((4,)), scale=9),
    "all-padding": single.node(
        ops.Conv2D(padding=ops.Pads(4, 3, 0, 5)), single.data(zero_point=7), noise((4, 3, 3, 8)), scale=99
    ),
    "depth-multiplier": single.node(
        ops.DepthwiseConv2D(),
        single.data((1, 5, 5, 40)),
        noise((1, 3, 3, 120)),
        noise((120,), "int32"),
        scale=9,
    ),
    "groups": single.node(ops.Conv2D(), single.data((1, 5, 5, 60)), noise((10, 3, 3, 12)), scale=99),
    "scattered-mean": reduction(ops.Mean(), (1, 4, 3, 5), 1, 3),
    "long-sum": reduction(ops.Sum(), (3, 5000, 2), 1),
    "int32-sum": reduction(ops.Sum(), (3, 50, 2), 1, dtype="int32"),
    "tall-minimum": reduction(ops.ReduceMin(), (1, 300, 2, 3), 1),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_shapes_beyond_the_hardware(case):
    assert_exact(AWKWARD[case])


@pytest.mark.parametrize("exponent", range(14, 52, 3))
def test_a_product_into_a_dead_tensor_overflows_as_in_litert(exponent):
    left, right = single.data(dtype="uint8", scale=1), single.data(dtype="uint8", scale=1, zero_point=120)
    assert_exact(single.node(ops.Mul(), left, right, scale=0.7 * 2.0**-exponent))


def test_any_other_overflow_is_declared():
    layer = single.node(ops.Conv2D(), single.data(), noise((4, 3, 3, 8)), scale=1e-7)
    arguments = [random_inputs(single.model(layer).graph)[0], layer.input(1).values]
    assert worst_error(layer, arguments, run_node(layer, arguments)) == rounding_tolerance(layer) == 255


def test_an_operator_without_a_lowering_stays_whole_and_says_why():
    layer = single.node(ops.Conv2D(), single.data(), noise((4, 3, 3, 8)), scale=1e-20)
    assert lower_for_u55(layer) == [layer]
    assert "which the NPU cannot apply" in why_unwritable(layer)
