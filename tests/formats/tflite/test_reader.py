"""Reading TFLite: the public models, and files changed to be awkward."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import npuviz as nv
from npuviz.compiler import ops
from tests.formats.tflite.files import packed, small_file, small_model, unpacked
from tests.shared import shared_files, shared_model


def outputs_of(contents):
    graph = nv.load(contents).graph
    image = np.arange(graph.inputs[0].size).astype(np.int8).reshape(graph.inputs[0].shape)
    return ops.evaluate(graph, [image])[graph.nodes[-2].output]


@pytest.mark.parametrize("path", [*shared_files("models/*.tflite"), *shared_files("operators/*.tflite")])
def test_every_shared_file_loads_and_only_custom_operators_are_opaque(path):
    graph = nv.load(path).graph
    subgraph = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    assert len(graph.operators) == subgraph.OperatorsLength()
    assert [node.sources for node in graph.nodes] == [(index,) for index in range(len(graph.operators))]
    assert [tensor.name for tensor in graph.outputs] == [
        subgraph.Tensors(subgraph.Outputs(port)).Name().decode() for port in range(subgraph.OutputsLength())
    ]
    assert [node.type for node in graph.nodes if isinstance(node.op, ops.Opaque) and not node.op.custom] == []


@pytest.mark.parametrize(
    ("name", "compiler"), [("person_detect_vela", "Vela"), ("mobilenet_v1_edgetpu", "Edge TPU")]
)
def test_a_compiled_file_is_recognised(name, compiler):
    report = nv.compile(shared_model(name), "ethos-u55-128").to_dict()
    assert compiler in report["precompiled"]
    assert any("load the original model" in note for note in report["notes"])
    if compiler == "Vela":
        assert [row["placement"] for row in report["operators"]] == ["npu"]


def test_what_can_be_read_from_velas_file():
    path = shared_model("person_detect_vela")
    main = unpacked(path.read_bytes()).subgraphs[0]
    sizes = {tensor.name.decode().rpartition("_")[2]: np.prod(tensor.shape) for tensor in main.tensors}
    precompiled = nv.load(path).precompiled
    assert (precompiled.arena_bytes, precompiled.weight_bytes) == (sizes["scratch"], sizes["flash"])


def test_empty_and_repeated_names_become_unique():
    model, main = small_model()
    for index, tensor in enumerate(main.tensors):
        tensor.name = b"same" if index % 2 else b""
    assert len(nv.load(packed(model)).graph.tensors) == len(main.tensors)
    np.testing.assert_array_equal(outputs_of(packed(model)), outputs_of(small_file()))


def test_buffers_stored_after_the_flatbuffer():
    model, _ = small_model()
    start, tail = len(small_file()), b""
    for buffer in (buffer for buffer in model.buffers if buffer.data is not None):
        data, buffer.data = bytes(buffer.data), None
        buffer.offset, buffer.size = start + len(tail), len(data)
        tail += data + bytes(-len(data) % 16)
    contents = packed(model).ljust(start, b"\0") + tail
    np.testing.assert_array_equal(outputs_of(contents), outputs_of(small_file()))
    np.testing.assert_array_equal(outputs_of(nv.load(contents).to_bytes()), outputs_of(small_file()))
    with pytest.raises(nv.NpuvizError, match="truncated or corrupt"):
        nv.load(contents[:-100])


def test_int4_and_sparse_weights_are_decoded_and_saved_as_they_were():
    model, main = small_model()
    narrow, sparse = (main.tensors[main.operators[index].inputs[1]] for index in (0, -2))
    narrow.type = schema.TensorType.INT4
    model.buffers[narrow.buffer].data = [0xF7] * (np.prod(narrow.shape) // 2)
    rows, columns = schema.DimensionMetadataT(), schema.DimensionMetadataT()
    rows.denseSize, columns.format = sparse.shape[0], schema.DimensionType.SPARSE_CSR
    columns.arraySegmentsType = columns.arrayIndicesType = schema.SparseIndexVector.Int32Vector
    columns.arraySegments, columns.arrayIndices = schema.Int32VectorT(), schema.Int32VectorT()
    columns.arraySegments.values, columns.arrayIndices.values = [0, 1, *[2] * (sparse.shape[0] - 1)], [3, 5]
    sparse.sparsity = schema.SparsityParametersT()
    sparse.sparsity.traversalOrder, sparse.sparsity.dimMetadata = [0, 1], [rows, columns]
    model.buffers[sparse.buffer].data = [11, 22]
    for contents in (packed(model), nv.load(packed(model)).to_bytes()):
        first, last = (nv.load(contents).graph.nodes[index].input(1) for index in (0, -2))
        assert (first.dtype, first.values.ravel()[:4].tolist()) == ("int4", [7, -1, 7, -1])
        assert (last.values[0, 3], last.values[1, 5], np.count_nonzero(last.values)) == (11, 22, 2)


def test_an_operator_from_the_future_is_opaque_and_is_saved_as_it_was():
    model, main = small_model()
    code = model.operatorCodes[main.operators[-1].opcodeIndex]
    code.builtinCode, code.deprecatedBuiltinCode, code.version = 900, 127, 3
    loaded = nv.load(packed(model))
    assert (loaded.operators[-1].type, nv.check(loaded, "ethos-u55-128").operators[-1].placement) == (
        "BUILTIN_900",
        "cpu",
    )
    saved = unpacked(loaded.to_bytes())
    last = saved.subgraphs[0].operators[-1]
    assert vars(saved.operatorCodes[last.opcodeIndex]) == vars(code)
    assert vars(last.builtinOptions) == vars(main.operators[-1].builtinOptions)


def test_an_operator_that_contradicts_its_shapes_is_opaque_with_a_note():
    model, main = small_model()
    main.operators[0].builtinOptions.strideH = 2
    loaded = nv.load(packed(model))
    assert isinstance(loaded.graph.nodes[0].op, ops.Opaque)
    assert "Operator 0 (CONV_2D)" in loaded.notes[0] and "where its inputs give" in loaded.notes[0]


def test_dynamic_sizes_are_asked_for_and_then_saved_as_fixed():
    model = unpacked(nv.example("unet", size=16).to_bytes())
    main = model.subgraphs[0]
    main.operators, main.outputs = main.operators[:2], main.operators[1].outputs
    for index in (*main.inputs, *main.operators[0].outputs, *main.outputs):
        main.tensors[index].shapeSignature = [-1, -1, -1, main.tensors[index].shape[3]]
    loaded = nv.load(packed(model))
    assert "--input-shape" in loaded.notes[0]
    assert nv.load(loaded.to_bytes()).outputs[0].dynamic_axes == (0, 1, 2)

    shapes = {loaded.inputs[0].name: (1, 24, 40, loaded.inputs[0].shape[3])}
    saved = nv.load(nv.load(packed(model), input_shapes=shapes).to_bytes())
    assert (saved.outputs[0].shape[:3], saved.outputs[0].dynamic_axes, saved.notes) == ((1, 24, 40), (), ())
    assert {row.placement for row in nv.check(saved, "ethos-u55-128").operators} == {"npu"}


def _reading(index):
    def change(model, main):
        main.operators[0].inputs = [index(main), *main.operators[0].inputs[1:]]

    return change


def _input_shape(*shape):
    return lambda model, main: setattr(main.tensors[main.inputs[0]], "shape", shape)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (_reading(lambda main: main.operators[1].outputs[0]), "cycle"),
        (_reading(lambda main: 9999), "refers to tensor 9999"),
        (lambda model, main: setattr(main.operators[0], "opcodeIndex", 77), "refers to operator code 77"),
        (lambda model, main: setattr(main.tensors[1], "buffer", 9999), "refers to buffer 9999"),
        (lambda model, main: setattr(model.buffers[1], "data", [1]), "its buffer has 1"),
        (lambda model, main: main.operators.append(main.operators[0]), "already has a value"),
        (lambda model, main: setattr(model, "subgraphs", []), "holds no graph"),
        (_input_shape(1, -5, 8, 3), "negative shape"),
        (_input_shape(1, 2**20, 2**20, 3), "limit of 4 GiB"),
        (_input_shape(*[1] * 9), "limit is rank 8"),
        (lambda model, main: setattr(main, "operators", [schema.OperatorT()] * 20_001), "limit is 20,000"),
    ],
)
def test_a_graph_that_makes_no_sense_is_refused(change, message):
    model, main = small_model()
    change(model, main)
    with pytest.raises(nv.NpuvizError, match=message):
        nv.load(packed(model))
