"""Saved files, in LiteRT and in Vela."""

import io
import os
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import npuviz as nv
from npuviz.analysis.vela.process import execute, find_vela
from npuviz.compiler import ops
from npuviz.compiler.ir import Quantisation
from tests import litert
from tests.compiler.ops.cases import drawn_case
from tests.formats.tflite.files import packed, small_file, small_model, unpacked
from tests.shared import shared_files, shared_model

# Between them: int8, uint8, int16, float, hybrid, an LSTM, variables in two subgraphs, and custom operators.
RUN_IN_LITERT = (
    *("mlperf_resnet8", "mobilenet_v1_025_128_uint8", "seanet_conv_int16", "mlperf_resnet8_float"),
    *("mlperf_kws_hybrid", "mnist_lstm", "okay_nabu", "split_concat", "mcunet_detection"),
)


def plain(value):
    """Tables as nested tuples, for comparing. An absent vector is the same as an empty one."""
    if hasattr(value, "__dict__"):
        return tuple((name, field) for name, each in vars(value).items() if (field := plain(each)) != ())
    if isinstance(value, np.ndarray):
        return value.tobytes() or ()
    return tuple(map(plain, value)) if isinstance(value, list) else () if value is None else value


def meaning(contents):
    """All that a file says, with the indices of buffers and operator codes resolved."""
    model = unpacked(contents)
    for code in model.operatorCodes:
        code.builtinCode, code.deprecatedBuiltinCode = max(code.builtinCode, code.deprecatedBuiltinCode), 0
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            operator.opcodeIndex = model.operatorCodes[operator.opcodeIndex]
        for tensor in subgraph.tensors:
            tensor.buffer = model.buffers[tensor.buffer].data
            if tensor.quantization and len(plain(tensor.shape)) <= 4:
                tensor.quantization.quantizedDimension = 0
            if plain(tensor.quantization) == plain(type(tensor.quantization)()):
                tensor.quantization = None
    metadata = [[entry.name, model.buffers[entry.buffer].data] for entry in model.metadata or ()]
    parts = [[each.tensors, each.operators, each.inputs, each.outputs] for each in model.subgraphs]
    return plain([parts, metadata, model.signatureDefs])


@pytest.mark.parametrize("path", shared_files("models/*.tflite"))
def test_load_then_save_keeps_tensors_operators_metadata_and_signatures(path):
    assert meaning(nv.load(path).to_bytes()) == meaning(path.read_bytes())


@pytest.mark.parametrize("name", RUN_IN_LITERT)
def test_a_saved_copy_runs_the_same_in_litert(name):
    original = shared_model(name).read_bytes()
    model = nv.load(original)
    results = []
    for contents in (original, model.to_bytes()):
        interpreter = litert.reference_interpreter(contents)
        for details, values in zip(
            interpreter.get_input_details(), litert.random_inputs(model.graph), strict=True
        ):
            interpreter.set_tensor(details["index"], values)
        interpreter.invoke()
        computed = {
            tensor.name for node in model.graph.nodes for tensor in node.outputs if tensor.dtype != "resource"
        }
        tensors = (each for each in interpreter.get_tensor_details() if each["name"] in computed)
        results.append({each["name"]: interpreter.get_tensor(each["index"]) for each in tensors})
    assert results[0]
    np.testing.assert_equal(*results)


def compiled_by_vela(contents, folder):
    folder.mkdir()
    (folder / "model.tflite").write_bytes(contents)
    arguments = [
        str(folder / "model.tflite"),
        "--accelerator-config",
        "ethos-u55-128",
        "--output-dir",
        str(folder),
    ]
    execute(find_vela(), arguments, timeout=120)
    return nv.load(folder / "model_vela.tflite")


def test_vela_compiles_a_saved_copy_as_it_does_the_original(tmp_path):
    path = shared_model("okay_nabu")
    original = compiled_by_vela(path.read_bytes(), tmp_path / "original")
    copy = compiled_by_vela(nv.load(path).to_bytes(), tmp_path / "copy")
    assert original.precompiled.arena_bytes > 0
    assert copy.precompiled == original.precompiled


def test_vela_takes_all_of_a_built_model(tmp_path):
    compiled = compiled_by_vela(small_file(), tmp_path / "built")
    assert "nothing left on the CPU" in compiled.notes[0]


def test_a_built_integer_lstm_keeps_its_inner_scales():
    case = drawn_case(ops.Lstm, "int8", 0)
    [saved] = nv.load(case.tflite()).graph.nodes
    assert len(saved.op.intermediates) == 5
    assert saved.op.intermediates == case.node.op.intermediates


def test_an_lstm_is_saved_with_the_inner_scales_that_an_edit_gave_it():
    graph = nv.load(drawn_case(ops.Lstm, "int8", 0).tflite()).graph
    [node] = graph.nodes
    op = replace(node.op, intermediates=(Quantisation.per_tensor(0.25),) * 5)
    edited = nv.Model(replace(graph, nodes=(replace(node, op=op),)))
    assert nv.load(edited.to_bytes()).graph.nodes[0].op == op


@pytest.mark.parametrize(
    ("kind", "dtype", "version"),
    [
        (ops.Equal, "float32", 1),
        (ops.Equal, "int8", 2),
        (ops.Less, "int16", 3),
        (ops.Tile, "int8", 3),
        (ops.Svdf, "int8", 3),
        (ops.SpaceToBatchNd, "int16", 4),
        (ops.BroadcastTo, "float32", 2),
        (ops.BroadcastTo, "int8", 3),
        (ops.Fill, "int8", 3),
    ],
)
def test_an_operator_declares_the_version_that_brought_its_type(kind, dtype, version):
    [code] = unpacked(drawn_case(kind, dtype, 0).tflite()).operatorCodes
    assert code.version == version


def test_an_edit_drops_the_metadata_that_it_makes_untrue():
    model, _ = small_model()
    model.metadata = [schema.MetadataT() for _ in range(3)]
    for entry, name in zip(
        model.metadata, ("OfflineMemoryAllocation", "TFLITE_METADATA", "own"), strict=True
    ):
        entry.name, entry.buffer = name, 1
    graph = nv.load(packed(model)).graph
    cut = replace(graph, nodes=graph.nodes[:1], outputs=graph.nodes[0].outputs)
    reweighted = graph.substituted({graph.nodes[0].input(1): replace(graph.nodes[0].input(1))})
    kept = [
        [entry.name for entry in unpacked(nv.Model(each).to_bytes()).metadata] for each in (cut, reweighted)
    ]
    assert kept == [[b"own"], [b"TFLITE_METADATA", b"own"]]


def test_files_packed_after_the_flatbuffer_are_kept():
    archive = io.BytesIO(small_file())
    with zipfile.ZipFile(archive, "a") as labels:
        labels.writestr("labels.txt", "cat\ndog")
    with zipfile.ZipFile(io.BytesIO(nv.load(archive.getvalue()).to_bytes())) as saved:
        assert saved.read("labels.txt") == b"cat\ndog"


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.tflite"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(nv.NpuvizError, match="no space left"):
        nv.load(small_file()).save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing/model.tflite", "no such file"),
        ("", "is a directory"),
        ("model.onnx", "does not convert to ONNX"),
    ],
)
def test_unsuitable_places_to_save(tmp_path, name, message):
    with pytest.raises(nv.NpuvizError, match=message):
        nv.load(small_file()).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
