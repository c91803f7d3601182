"""Every operator's kernel against LiteRT's, on drawn shapes, attributes and quantisations."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import npuviz as nv
from benchmarks.exactness import TARGETS, compare, differences
from npuviz.compiler import ops
from tests.compiler.ops.cases import FORMS, drawn_case
from tests.litert import agrees, reference_runs, reference_tensors

SEEDS = 6
CHECKED_OTHERWISE = (ops.Erf, ops.LocalResponseNormalization)
WITH_REFERENCE = [pytest.param(kind, id=kind.TYPE) for kind in FORMS if kind not in CHECKED_OTHERWISE]


def outputs(case):
    values = ops.evaluate(case.graph, case.inputs)
    return [values[tensor] for tensor in case.graph.outputs]


def test_every_operator_has_cases():
    exported = (getattr(ops, name) for name in ops.__all__)
    operators = {kind for kind in exported if isinstance(kind, type) and getattr(kind, "TYPE", "")}
    variables = {ops.VarHandle, ops.ReadVariable, ops.AssignVariable, ops.CallOnce}
    assert operators - variables - {ops.Copy, ops.StoreState} == set(FORMS)


@pytest.mark.parametrize("kind", WITH_REFERENCE)
def test_kernel_equals_litert(kind):
    for dtype in FORMS[kind]:
        for seed in range(SEEDS):
            case = drawn_case(kind, dtype, seed)
            reference = reference_tensors(case.tflite(), case.inputs)
            for tensor, actual in zip(case.graph.outputs, outputs(case), strict=True):
                expected = reference[tensor.name]
                if (case.node.op, dtype) == (ops.Gelu(approximate=True), "int16"):
                    # This table shows the last bit of the C library's `tanhf`.
                    assert np.abs(actual.astype(int) - expected).max() <= 1, str(case)
                else:
                    assert agrees(actual, expected), str(case)


@pytest.mark.parametrize("kind", WITH_REFERENCE)
def test_saved_case_equals_litert_when_compiled(kind):
    for number, dtype in enumerate(FORMS[kind]):
        case = drawn_case(kind, dtype, SEEDS)
        # Rockchip's NPUs compute floats in float16.
        has_floats = any(tensor.is_float for tensor in case.graph.tensors.values())
        targets = [name for name in TARGETS if not (has_floats and name == "rk3588")]
        contents, target = case.tflite(), targets[(number + len(kind.TYPE)) % len(targets)]
        trial = nv.load(contents), case.inputs, reference_tensors(contents, case.inputs)
        counts, faults = compare(trial, [target])
        assert counts["tensors"] and not faults, str(case)


@pytest.mark.parametrize("kind", [ops.Lstm, ops.Svdf])
@pytest.mark.parametrize("dtype", ["int8", "float32"])
def test_state_carries_over_as_in_litert(kind, dtype):
    for seed in range(4):
        case = drawn_case(kind, dtype, seed)
        result = nv.compile(nv.load(case.tflite()), "ethos-u55-128")
        simulator = result.simulator()
        for reference in reference_runs(case.tflite(), [case.inputs] * 3):
            run = simulator.run(case.inputs, keep=True, check=True, progress=False)
            assert "output_0" in run.tensors and not differences(result, run, reference), str(case)


def test_a_built_int16_prelu_has_the_int8_slope_that_litert_reads():
    builder, slopes = nv.GraphBuilder(dtype="int16"), np.float32([0.1, 0.2, 0.3])
    graph = builder.graph(builder.apply("PRELU", builder.input((1, 1, 1, 3)), slopes))
    (data,), (output,) = graph.inputs, graph.outputs
    stored = ops.evaluate(graph, [np.full(data.shape, -10000, np.int16)])[output].ravel()
    expected = -10000 * data.quantisation.scale * slopes
    np.testing.assert_allclose(stored * output.quantisation.scale, expected, rtol=0.02)


def test_the_docs_name_every_operator():
    page = (Path(__file__).parents[3] / "docs/operators.md").read_text(encoding="utf-8")
    assert [kind.TYPE for kind in FORMS if f"`{kind.TYPE}`" not in page] == []


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_resize_in_floats_is_the_float_resize_rounded(seed):
    case = drawn_case(ops.ResizeBilinear, "int8", seed)
    node, (image, size) = replace(case.node, op=replace(case.node.op, in_floats=True)), case.arguments
    as_floats = {tensor: replace(tensor, dtype="float32") for tensor in (node.input(), node.output)}
    (exact,) = ops.run_node(node.substituted(as_floats), [image.astype(np.float32), size])
    assert np.abs(ops.run_node(node, [image, size])[0] - exact).max() <= 0.5


def test_erf_equals_its_definition():
    case = drawn_case(ops.Erf, "float32", 0)
    expected = [math.erf(value) for value in case.inputs[0].ravel()]
    np.testing.assert_allclose(outputs(case)[0].ravel(), expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_local_response_sums_both_ends_of_its_window(seed):
    """LiteRT's reference kernel leaves out the last channel. Its other kernel and ONNX do not."""
    case = drawn_case(ops.LocalResponseNormalization, "float32", seed)
    op, (data,) = case.node.op, case.inputs
    windows = [data[..., max(c - op.radius, 0) : c + op.radius + 1] for c in range(data.shape[-1])]
    squares = np.stack([(window**2).sum(axis=-1) for window in windows], axis=-1)
    assert agrees(outputs(case)[0], data / (op.bias + op.alpha * squares) ** op.beta)
