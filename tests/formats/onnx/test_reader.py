"""Sizes, structure, external data, and what cannot be converted."""

import sys

import numpy as np
import onnx
import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests import onnx_models
from tests.formats.onnx import networks
from tests.onnx_models import model


def load(proto, **options):
    return nv.load(proto.SerializeToString(), **options)


def assert_agrees(proto):
    loaded = load(proto)
    feeds = onnx_models.random_feeds(loaded.graph)
    run = nv.compile(loaded, "ethos-u55-128").simulate(feeds)
    for actual, expected in zip(run.outputs, onnx_models.session(proto).run(None, feeds), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6, strict=True)
    return loaded


def test_a_dynamic_size_is_asked_for_by_name_and_shared_between_inputs():
    proto = model(
        "float[batch,3,height,width] image, float[batch,1,height,width] mask", "y = Mul(image, mask)"
    )
    with pytest.raises(
        nv.NpuvizError, match=r"input_shapes=\{'image': \(1, 3, height, width\)\}.*--input-shape"
    ):
        load(proto)
    loaded = load(proto, input_shapes={" Image": "2x3x4x5"})
    assert [tensor.shape for tensor in loaded.inputs] == [(2, 3, 4, 5), (2, 1, 4, 5)]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"z": (1, 3, 32, 32)}, "Unknown input 'z'"),
        ({"x": (3, 32, 32)}, "has the 4 dimensions"),
        ({"x": (1, 3, 0, 32)}, "from 1 up"),
        ({"x": (1, 3, 64, 64)}, r"\(Gemm\) is not valid.*fixes its input size"),
        ({"x": (1, 3, 10**6, 10**6)}, "limit"),
    ],
)
def test_unsuitable_input_shapes(shapes, message):
    with pytest.raises(nv.NpuvizError, match=message):
        load(networks.resnet(), input_shapes=shapes)


def test_a_fixed_size_can_be_changed_where_nothing_depends_on_it():
    assert load(networks.unet(), input_shapes={"x": (1, 1, 8, 24)}).outputs[0].shape == (1, 2, 8, 24)


def test_outputs_keep_their_order_even_when_they_are_inputs_constants_or_twins():
    body = "a = Relu(x) b = Identity(a) c = Identity(x) d = Shape(x)"
    loaded = assert_agrees(model("float[2,3] x, float[1] unused", body, outputs="d, b, float[2,3] x, c, a"))
    assert [tensor.name for tensor in (*loaded.inputs, *loaded.outputs)] == [
        "x",
        "unused",
        "d",
        "b",
        "x",
        "c",
        "a",
    ]


def test_operators_out_of_order_keep_the_files_indices():
    loaded = assert_agrees(model("float[2,3] x", "y = Neg(a) unused = Exp(x) a = Relu(x)"))
    assert [(node.type, node.sources[0]) for node in loaded.graph.nodes] == [("RELU", 2), ("NEG", 0)]


def test_functions_and_constant_branches_are_read_as_their_bodies():
    function = '<domain: "local", opset_import: ["": 13]> Leak<slope>(p) => (q) { a = Neg(p) q = LeakyRelu<alpha: float = @slope>(a) }'  # noqa: E501
    body = """
        a = local.Leak<slope=0.5>(x)  size = Size(a)  is_six = Equal(size, six)
        y = If(is_six) <then_branch = yes () => (float[2,3] r) { r = Exp(a) },
                        else_branch = no () => (float[2,3] r) { r = Abs(a) }>
    """
    loaded = assert_agrees(model("float[2,3] x", body, functions=function, six=6))
    assert [node.type for node in loaded.graph.nodes] == ["NEG", "LEAKY_RELU", "EXP"]


def test_sparse_weights():
    proto = model("float[2,3] x", "y = Add(x, w)")
    values, indices = map(onnx.numpy_helper.from_array, (np.float32([5, 7]), np.array([1, 4])))
    values.name = "w"
    proto.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, (2, 3)))
    assert_agrees(proto)


@pytest.mark.parametrize(
    ("body", "shape", "note"),
    [
        ("a = Hardmax(x)", (1, 2, 4, 4), None),
        ("a = local.Mystery(x)", (1, 2, 4, 4), "assumes [1, 2, 4, 4]"),
        ('a = Resize<mode="cubic">(x, "", twice)', (1, 2, 8, 8), "only by nearest neighbour or linearly"),
        ("a, where = MaxPool<kernel_shape=[2,2]>(x)", (1, 2, 3, 3), "only 1 of its outputs"),
        (
            """a = If(flag) <then_branch = yes () => (float[1,2,4,4] r) { r = Exp(x) },
                             else_branch = no () => (float[1,2,4,4] r) { r = Abs(x) }>""",
            (1, 2, 4, 4),
            None,
        ),
    ],
)
def test_an_unknown_operator_is_opaque_and_the_rest_is_still_read(body, shape, note):
    inputs = "float[1,2,4,4] x, bool flag"
    loaded = load(model(inputs, f"{body} y = Conv(a, w)", w=(3, 2, 1, 1), twice=[1, 1, 2, 2.0]))
    (opaque,) = (node for node in loaded.graph.nodes if isinstance(node.op, ops.Opaque))
    assert opaque.output.shape == shape and loaded.inputs[0] in opaque.inputs
    assert [note in each for each in loaded.notes] == ([True] if note else [])
    result = nv.compile(loaded, "ethos-u55-128", quantise="int8")
    assert [row.placement for row in result.operators] == ["cpu", "npu"]


def test_nothing_is_folded_from_a_shape_that_depends_on_the_data():
    loaded = load(model("float[2,3] x", "a = NonZero(x) b = Shape(a) y = Cast<to=1>(b)"))
    assert [node.type for node in loaded.graph.nodes] == ["NonZero", "Shape", "CAST"]
    assert "is a guess" in loaded.notes[0]


def test_a_constant_of_a_type_that_npuviz_lacks_is_not_folded():
    loaded = load(model("float[1] x", "a = Cast<to=16>(c) b = Cast<to=1>(a) y = Add(x, b)", c=[1.5]))
    assert [node.type for node in loaded.graph.nodes] == ["Cast", "Cast", "ADD"]


def test_a_large_constant_is_not_computed_while_loading():
    body = "a = ConstantOfShape(s) b = Exp(a) y = Add(x, b)"
    loaded = load(model("float[1,1] x", body, s=[2**14, 2**14]))
    assert [node.type for node in loaded.graph.nodes] == ["EXP", "ADD"]


@pytest.mark.parametrize(
    ("inputs", "body", "message"),
    [
        ("float[2] x", "a = Add(x, y) y = Relu(a)", "cycle"),
        ("float[2] x", "y = Add(x, missing)", "'missing', which nothing computes"),
        ("float[2] x", "a = Relu(x)", "'y', which nothing computes"),
        ("float[2] x", "y = Relu(x) y = Exp(x)", "already has a value"),
        ("float[2] x, float[3] b", "y = Add(x, b)", r"Operator 0 \(Add\) is not valid"),
        ("float[1,1,4,4] x", "y = MaxPool<kernel_shape=[2,2], strides=[0,0]>(x)", "stride of at least 1"),
        ("float[1,1,1,1,1,1,1,1,1] x", "y = Relu(x)", "limit is rank 8"),
        ("float[100000,100000] x", "y = Relu(x)", "limit of 4 GiB"),
        ("seq(float[2]) x", "y = SequenceLength(x)", "not a tensor"),
    ],
)
def test_a_graph_that_makes_no_sense_is_refused(inputs, body, message):
    with pytest.raises(nv.NpuvizError, match=message):
        load(model(inputs, body))


def test_limits_and_versions():
    with pytest.raises(nv.NpuvizError, match="opset 6"):
        load(model("float[2] x", "y = Relu(x)", 6))
    function = '<domain: "local", opset_import: ["local": 1]> Again(p) => (q) { q = local.Again(p) }'
    with pytest.raises(nv.NpuvizError, match="call each other in a cycle"):
        load(model("float[2] x", "y = local.Again(x)", functions=function))
    proto = model("float[2] x", "y = Add(x, w)", w=(2,))
    proto.graph.initializer[0].dims[0] = 2**29
    with pytest.raises(nv.NpuvizError, match="do not fill its shape"):
        load(proto)
    proto.graph.node.extend([proto.graph.node[0]] * 20_000)
    with pytest.raises(nv.NpuvizError, match="limit is 20,000"):
        load(proto)


@pytest.fixture
def external(tmp_path):
    """A model whose weights are in a file beside it."""
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    onnx.save(networks.unet(), path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data(external):
    inside, outside = load(networks.unet()).graph, nv.load(external).graph
    inputs = list(onnx_models.random_feeds(inside).values())
    np.testing.assert_array_equal(
        *(ops.evaluate(graph, inputs)[graph.outputs[0]] for graph in (inside, outside))
    )
    with pytest.raises(nv.NpuvizError, match="Load it by its path"):
        nv.load(external.read_bytes())


def test_external_data_that_is_short_or_missing(external):
    weights = external.with_name("weights.bin")
    weights.write_bytes(weights.read_bytes()[:100])
    with pytest.raises(nv.NpuvizError, match="beyond the end of 'weights"):
        nv.load(external)
    weights.unlink()
    with pytest.raises(nv.NpuvizError, match=r"'weights\.bin', which is missing"):
        nv.load(external)


@pytest.mark.parametrize("route", ["relative", "absolute", "link"])
def test_external_data_outside_the_folder_is_refused(external, route):
    moved = external.with_name("weights.bin").rename(external.parent.parent / "weights.bin")
    external.with_name("link.bin").symlink_to(moved)
    proto = onnx.load(external, load_external_data=False)
    for entry in (entry for tensor in proto.graph.initializer for entry in tensor.external_data):
        if entry.key == "location":
            entry.value = {"relative": "../weights.bin", "absolute": str(moved), "link": "link.bin"}[route]
    external.write_bytes(proto.SerializeToString())
    with pytest.raises(nv.NpuvizError, match="outside its folder"):
        nv.load(external)


def test_without_the_extra_the_error_names_the_command(monkeypatch):
    contents = networks.unet().SerializeToString()
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(nv.NpuvizError, match=r"pip install 'npuviz\[onnx\]'"):
        nv.load(contents)


def test_saving_as_tflite_is_declined(tmp_path):
    with pytest.raises(nv.NpuvizError, match="does not convert ONNX"):
        load(networks.unet()).save(tmp_path / "model.tflite")
    assert not list(tmp_path.iterdir())
