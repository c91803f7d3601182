"""Whole ONNX models. Each expected placement is what RKNN-Toolkit2 2.3.2 gave for such a model."""

import pickle

import numpy as np
import pytest

import npuviz as nv
from benchmarks.rockchip import cases
from tests import onnx_models
from tests.shared import shared_model

CHIPS = ("rk3566", "rk3588", "rk3576", "rv1106")
EVERY_CHIP = " ".join(CHIPS)
LAYER_NORM = (
    "m = ReduceMean<axes=[-1]>(x) c = Sub(x, m) s = Pow(c, two) v = ReduceMean<axes=[-1]>(s) "
    "e = Add(v, small) r = Sqrt(e) y = Div(c, r)"
)


def _model(body, **constants):
    """A 1x1 convolution gives `x`."""
    proto = onnx_models.model(
        "float[1,16,8,8] image", f"x = Conv(image, w) {body}", 17, w=(16, 16, 1, 1), **constants
    )
    return nv.load(proto.SerializeToString())


def case(body, on_cpu="", **constants):
    return pytest.param(body, constants, on_cpu.split(), id=body[:60])


@pytest.mark.parametrize(
    ("body", "constants", "chips_on_cpu"),
    [
        *(
            case(f"y = {name}(x)")
            for name in ("Abs", "Neg", "Elu", "Softplus", "GlobalMaxPool", "ThresholdedRelu")
        ),
        *(
            case(f"y = {name}(x)", EVERY_CHIP)
            for name in ("Exp", "Erf", "Sqrt", "Reciprocal", "Selu", "Softsign")
        ),
        case("y = Clip(x, a, b)", a=-0.5, b=0.7),
        case("y = Min(x, a)", EVERY_CHIP, a=0.7),
        case("y = Max(x, a)", a=(1, 1, 8, 8)),
        case("y = Pow(x, a)", a=3.0),
        case("y = Pow(x, a)", EVERY_CHIP, a=4.0),
        case("a, y = Split<axis=1>(x, s)", s=[3, 13]),
        case("y = ReduceSum(x, a)", a=[1]),
        case("y = MaxPool<kernel_shape=[13,13], pads=[6,6,6,6]>(x)"),
        case("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1], count_include_pad=1>(x)"),
        case("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", "rk3566 rk3588 rv1106"),
        case("y = AveragePool<kernel_shape=[3,3], strides=[2,2], ceil_mode=1, count_include_pad=1>(x)"),
        case("y = ConvTranspose<dilations=[2,2]>(x, k)", k=(16, 8, 3, 3)),
        case('y = Einsum<equation="bchw,bdhw->bcd">(x, x)'),
        case('y = Pad<mode="reflect">(x, p)', p=[0, 0, 2, 2] * 2),
        case('y = Resize(x, "", s)', s=[1, 1, 1.5, 1.5]),
        case(
            'y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(x, "", s)',
            EVERY_CHIP,
            s=[1, 1, 2, 2.0],
        ),
        case("y = Gather<axis=2>(x, i)", "rv1106", i=[3, 0, 5]),
        case('y = DepthToSpace<blocksize=2, mode="CRD">(x)'),
        case("y = ConvTranspose<group=16, strides=[3,3]>(x, k)", "rk3566 rk3588", k=(16, 1, 3, 3)),
        case("y = Transpose<perm=[0,2,3,1]>(x)", "rk3566"),
        case("a = Reshape(x, s) y = Conv(a, k)", "rk3566", s=[1, 32, 4, 8], k=(8, 32, 1, 1)),
        case(
            "a = Reshape(x, s) b = Transpose<perm=[0,2,1,3,4]>(a) y = Reshape(b, t)",
            s=[1, 2, 8, 8, 8],
            t=[1, 16, 8, 8],
        ),
        case(LAYER_NORM, "rv1106", two=2.0, small=1e-5),
        case("y = LayerNormalization(x, g)", "rv1106", g=(8,)),
    ],
)
def test_placement_in_int8(body, constants, chips_on_cpu):
    model = _model(body, **constants)
    results = {chip: nv.check(model, chip, quantise="int8") for chip in CHIPS}
    assert [
        chip for chip in CHIPS if any(each.placement == "cpu" for each in results[chip].operators)
    ] == chips_on_cpu
    assert all(result.operators[0].placement == "npu" for result in results.values())


def test_a_float_model_runs_on_the_npu_as_float16():
    model = _model("a = Sigmoid(x) y = Sqrt(a)")
    result, in_int8 = nv.compile(model, "rk3588"), nv.compile(model, "rk3588", quantise="int8")
    assert [each.placement for each in result.operators] == ["npu"] * 3
    assert any("float16" in note for note in result.notes)
    assert result.dram_bytes > in_int8.dram_bytes
    assert nv.compile(model, "rk3588", quantise="float16").npu_cycles == result.npu_cycles


@pytest.mark.parametrize("kind", ["attention", "layer_norm", "detection_head", "channel_shuffle", "focus"])
def test_the_imported_graph_computes_what_onnxruntime_does(kind):
    proto = cases.draw(kind, 0)
    result = nv.compile(nv.load(proto.SerializeToString()), "rk3566")
    feeds = onnx_models.random_feeds(result.model.graph)
    (expected,) = onnx_models.session(proto).run(None, feeds)
    np.testing.assert_allclose(result.simulate(feeds, check=True).outputs[0], expected, atol=0.02)


@pytest.mark.parametrize(
    ("body", "loads"),
    [("y = Min(x, a)", False), ("y = Pow(x, a)", False), ("y = ReduceL2(x)", False), ("y = Exp(x)", True)],
)
def test_a_fallback_without_a_kernel_fails_the_verdict_on_the_rv1106(body, loads):
    model = _model(body, a=0.7)
    small, large = (nv.compile(model, chip, quantise="int8") for chip in ("rv1106", "rk3588"))
    assert small.operators[1].placement == large.operators[1].placement == "cpu"
    assert (small.verdict.passed, large.verdict.passed) == (loads, True)


def test_the_rk3576_leaves_out_an_averages_padding_only_in_integers():
    model = _model("y = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)")
    placements = [nv.check(model, "rk3576", quantise=kind).operators[1].placement for kind in ("int8", None)]
    assert placements == ["npu", "cpu"]


def test_a_convolution_in_three_dimensions_is_costed_on_the_npu():
    proto = onnx_models.model("float[1,64,8,16,16] x", "y = Conv(x, w)", 17, w=(64, 64, 3, 3, 3))
    result = nv.compile(proto.SerializeToString(), "rk3588", quantise="int8")
    least_cycles = 6 * 14 * 14 * 64 * 64 * 27 / 1024
    assert result.operators[0].placement == "npu"
    assert least_cycles <= result.npu_cycles < 3 * least_cycles


@pytest.mark.parametrize(("opset", "is_refused"), [(19, False), (20, True)])
def test_an_opset_that_the_toolkit_refuses_is_noted(opset, is_refused):
    proto = onnx_models.model("float[1,8,8,8] x", "y = Relu(x)", opset)
    notes = nv.compile(proto.SerializeToString(), "rk3588").notes
    assert any("opset 19 or earlier" in note for note in notes) == is_refused


def test_a_grouped_convolution_takes_the_memory_of_a_plain_one():
    plain, grouped = (
        nv.compile(
            _model(f"y = Conv<group={groups}>(x, k)", k=(256, 16 // groups, 7, 7)), "rk3566"
        ).dram_bytes
        for groups in (1, 4)
    )
    assert grouped == pytest.approx(plain, rel=0.02)


def test_the_rv1106_has_no_float():
    assert not nv.compile(_model("y = Relu(x)"), "rv1106").verdict.passed


def test_shape_arithmetic_is_not_blamed_on_the_cpu():
    support = nv.check(shared_model("ultraface_rfb_320.onnx"), "rk3588")
    assert {each.type for each in support.operators if each.placement == "cpu"} == {"Reshape", "Exp"}


def test_a_result_can_be_pickled():
    result = nv.compile(_model("y = Relu(x)"), "rv1106", quantise="int8")
    assert pickle.loads(pickle.dumps(result)).dram_bytes == result.dram_bytes


def test_an_operator_with_no_fixed_output_shape_loads_on_no_chip():
    (failure,) = nv.check(_model("y = NonZero(x)"), "rk3588").load_failures
    assert "NonZero" in failure.message
