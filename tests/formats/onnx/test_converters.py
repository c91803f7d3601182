"""Each operator against onnxruntime, on an input in the file's layout and on one stored as NHWC."""

import itertools

import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests import onnx_models

POSITIVE = np.linspace(0.5, 2, 8)
NONE = np.zeros(0)


def case(body, opset=13, **constants):
    return pytest.param(body, opset, constants, id=f"{opset}-{body[:70]}")


UNARY = (
    "Abs Ceil Cos Elu Erf Exp Floor HardSigmoid HardSwish LeakyRelu Mish Neg Relu Round Selu Sigmoid Sign Sin"
)
UNARY += (
    " Softplus Softsign Tanh Gelu Identity Dropout GlobalAveragePool GlobalMaxPool Transpose Flatten Squeeze"
)
REDUCTIONS = ("L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
PAD = [0, 0, 1, 2, 0, 0, 2, 1]

CASES = [
    *(case(f"y = {name}(x)", 20) for name in UNARY.split()),
    *(case(f"a = Exp(x) y = {name}(a)") for name in ("Log", "Sqrt", "Reciprocal", "ReduceLogSum")),
    *(
        case(f"y = {name}(c, x)", c=(8, 1, 1))
        for name in ("Add", "Sub", "Mul", "Max", "Min", "Less", "Equal")
    ),
    *(case(f"y = {name}(x, c)", 16, c=(10,)) for name in ("Div", "Greater", "GreaterOrEqual", "LessOrEqual")),
    *(case(f"a = Less(x, c) b = Not(a) y = {name}(a, b)", c=0.1) for name in ("And", "Or", "Xor")),
    *(case(f"y = {name}(x, c, x)", c=(2, 1, 1, 6, 1)) for name in ("Sum", "Mean")),
    case("a = Less(x, c) y = Where(a, c, x)", c=0.1),
    case("y = Elu<alpha=0.5>(x)"),
    case('y = Gelu<approximate="tanh">(x)', 20),
    *(case("a = Abs(x) y = Pow(a, c)", c=power) for power in (2.0, 0.5, 3)),
    *(case("y = PRelu(x, c)", c=shape) for shape in ((8, 1, 1), (1,))),
    case("y = Clip<min=0.0, max=6.0>(x)", 9),
    case("y = Clip(x, a, b)", a=-0.25, b=0.5),
    case('y = Clip(x, "", b)', b=0.5),
    case("a = Mul(x, c) b = Cast<to=7>(a) d = Mod(b, m) y = CastLike(d, x)", 15, c=9.0, m=4),
    # Windows.
    case("y = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w, b)", w=(4, 8, 3, 3), b=(4,)),
    case("y = Conv<pads=[0,2,1,0], dilations=[2,1], group=2>(x, w)", w=(4, 4, 2, 3)),
    case('y = Conv<auto_pad="SAME_LOWER", group=8>(x, w)', w=(16, 1, 2, 4)),
    case('y = Conv<auto_pad="SAME_UPPER", strides=[2,3]>(x, w)', w=(3, 8, 3, 3)),
    case("a = Reshape(x, s) y = Conv<pads=[2,0], strides=[2]>(a, w)", s=[1, 8, -1], w=(5, 8, 3)),
    case("a = Reshape(x, s) y = Conv<group=8>(a, w)", s=[1, 8, -1], w=(8, 1, 3)),
    case("a = Reshape(x, s) y = MaxPool<kernel_shape=[3], strides=[2]>(a)", s=[1, 8, -1]),
    case("y = ConvTranspose<strides=[2,2]>(x, w, b)", w=(8, 3, 2, 2), b=(3,)),
    case("y = ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,1]>(x, w)", w=(8, 3, 3, 3)),
    case("y = ConvTranspose<strides=[2,3], pads=[1,0,1,0], output_padding=[0,2]>(x, w)", w=(8, 3, 4, 3)),
    case('y = ConvTranspose<strides=[2,2], auto_pad="SAME_UPPER">(x, w)', w=(8, 3, 3, 3)),
    case("y = ConvTranspose<strides=[2,2], output_shape=[12,20]>(x, w)", w=(8, 3, 3, 3)),
    *(
        case(f"y = {pool}kernel_shape=[3,3], strides=[2,2], {more}>(x)", 19)
        for pool in ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad=1, ")
        for more in ("pads=[1,1,1,1]", "ceil_mode=1", "pads=[1,1,1,1], ceil_mode=1", 'auto_pad="SAME_UPPER"')
    ),
    # Products.
    case("a = Flatten(x) y = Gemm<transB=1>(a, w, b)", w=(5, 480), b=(5,)),
    case("a = Flatten<axis=2>(x) y = Gemm<transA=1, alpha=0.5, beta=2.0>(a, w, b)", w=(8, 3), b=(60, 1)),
    case("a = MatMul(x, w) y = Add(b, a)", w=(10, 4), b=(4,)),
    *(case("y = MatMul(x, w)", w=shape) for shape in ((10,), (8, 10, 3))),
    *(case("y = MatMul(w, x)", w=shape) for shape in ((6,), (3, 6))),
    case("a = Transpose<perm=[0,1,3,2]>(x) y = MatMul(x, a)"),
    # Normalisations and reductions.
    case("y = BatchNormalization(x, a, b, c, d)", a=(8,), b=(8,), c=(8,), d=POSITIVE),
    case("y = InstanceNormalization(x, a, b)", a=(8,), b=(8,)),
    case("y = LayerNormalization<axis=-2>(x, a, b)", 17, a=(6, 10), b=(6, 10)),
    case("y = RMSNormalization(x, a)", 23, a=(10,)),
    case("y = GroupNormalization<num_groups=2>(x, a, b)", 21, a=(8,), b=(8,)),
    case("y = LRN<size=3, alpha=0.5>(x)"),
    case("y = LpNormalization<axis=1>(x)"),
    *(case(f"y = Softmax<axis={axis}>(x)", opset) for axis in (1, 2, -1) for opset in (11, 13)),
    case("y = LogSoftmax<axis=1>(x)"),
    *(case(f"y = Reduce{name}<axes=[1,-1], keepdims=0>(x)", 11) for name in REDUCTIONS),
    case("y = ReduceMean(x, a)", 18, a=[2]),
    case("y = ReduceSum<noop_with_empty_axes=1>(x)"),
    case("y = ArgMax<axis=1>(x)"),
    case("y = ArgMin<axis=2, keepdims=0>(x)"),
    *(case(f"{outputs} = TopK<axis=1>(x, k)", k=[3]) for outputs in ("y, i", "v, y")),
    # Shapes.
    *(
        case("y = Reshape(x, s)", s=shape)
        for shape in ([0, 8, -1], [2, 4, 6, 1, 10], [48, 10], [5, 96], [-1])
    ),
    case("y = Unsqueeze<axes=[0,3]>(x)", 11),
    case("a = Unsqueeze(x, b) y = Squeeze(a, c)", b=[-1, 2], c=[0]),
    *(case(f'y = DepthToSpace<blocksize=2, mode="{mode}">(x)') for mode in ("DCR", "CRD")),
    case("y = SpaceToDepth<blocksize=2>(x)"),
    case("a = Relu(x) y = Concat<axis=-2>(x, c, a)", c=(1, 8, 2, 10)),
    case("a, y = Split<axis=1>(x)"),
    case("y, b = Split<axis=3, split=[3,7]>(x)", 11),
    case("a, b, y = Split<axis=1, num_outputs=3>(x)", 18),
    case("y = Slice<starts=[1,-4], ends=[1000,-1], axes=[1,3]>(x)", 9),
    case("y = Slice(x, a, b, c, d)", a=[-1, 1], b=[-(2**63), 2**63 - 1], c=[1, 2], d=[-1, 2]),
    *(case("y = Gather<axis=1>(x, i)", i=indices) for indices in (-2, [3], [[0, -1], [2, 2]])),
    case("y = GatherND(x, i)", i=[[0, 3], [0, 1]]),
    *(case(f'y = Pad<mode="{mode}">(x, p)', 19, p=PAD) for mode in ("constant", "reflect", "edge", "wrap")),
    case("y = Pad<pads=[0,1,-1,0,0,0,0,2], value=0.5>(x)", 9),
    case('y = Pad(x, p, "", a)', 18, p=[1, 2], a=[-1]),
    case("y = Tile(x, r)", r=[1, 2, 1, 3]),
    case("a = ReduceMax<axes=[2]>(x) y = Expand(a, s)", s=[2, 1, 1, 4, 1]),
    # Resizes.
    *(case(f'y = Upsample<mode="{mode}">(x, s)', 9, s=[1, 1, 2, 3.0]) for mode in ("nearest", "linear")),
    *(
        case(f'y = Resize<coordinate_transformation_mode="{how}", {mode}>(x, "", "", s)', s=[1, 8, 14, 4])
        for how in COORDINATES
        for mode in ('mode="linear"', 'nearest_mode="floor"', 'mode="nearest"')
    ),
    case("y = Resize(x, r, s)", 11, r=NONE, s=[1, 2, 1.5, 1]),
    case('a = Reshape(x, t) y = Resize<mode="linear">(a, "", s)', t=[1, 8, 60], s=[1, 1, 2.0]),
    # Folding.
    case("s = Shape<start=2>(x) a = ConstantOfShape<value=float[1]{2}>(s) b = Trilu(a) y = Add(x, b)", 15),
    case("n = Size(x) r = Range(a, n, b) c = Cast<to=1>(r) y = Mul(x, c)", a=0, b=48),
    case("a = Constant<value_floats=[2.0]>() b = Constant<value_float=3.0>() y = Sum(x, a, b)"),
    case("y = Shape(x)"),
]


@pytest.mark.parametrize("start", ["", "x = MaxPool<kernel_shape=[1,1]>(image)"], ids=["nchw", "nhwc"])
@pytest.mark.parametrize(("body", "opset", "constants"), CASES)
def test_operator_agrees_with_onnxruntime(start, body, opset, constants):
    proto = onnx_models.model(
        f"float[1,8,6,10] {'image' if start else 'x'}", f"{start} {body}", opset, **constants
    )
    graph = nv.load(proto.SerializeToString()).graph
    feeds = onnx_models.random_feeds(graph)
    (expected,) = onnx_models.session(proto).run(None, feeds)
    actual = ops.evaluate(graph, list(feeds.values()))[graph.outputs[0]]
    assert (actual.shape, actual.dtype, graph.outputs[0].name) == (expected.shape, expected.dtype, "y")
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5)
    assert {index for node in graph.nodes for index in node.sources} == set(range(len(proto.graph.node)))


@pytest.mark.parametrize("step", [-(2**63) + 1, -7, -2, -1, 1, 2, 2**40])
def test_a_slice_clamps_its_ends_as_onnxruntime_does(step):
    ends = (-(2**63), -9, -6, -5, -1, 0, 2, 4, 5, 9, 2**31 - 1, 2**63 - 1)
    values = np.arange(5, dtype=np.float32)
    for start, end in itertools.product(ends, ends):
        body = "part = Slice(x, a, b, c, d) y = Concat<axis=0>(x, part)"
        proto = onnx_models.model("float[5] x", body, a=[start], b=[end], c=[0], d=[step])
        graph = nv.load(proto.SerializeToString()).graph
        (expected,) = onnx_models.session(proto).run(None, {"x": values})
        assert ops.evaluate(graph, [values])[graph.outputs[0]].tolist() == expected.tolist(), (start, end)
