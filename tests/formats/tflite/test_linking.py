"""A file that is put together from Vela's streams is what TFLite Micro and Arm's driver expect."""

import numpy as np
import pytest

import npuviz as nv
from npuviz.formats.tflite.linking import NpuCall, link
from tests.formats.tflite.files import unpacked
from tests.shared import shared_path


def relinked(model, fast_bytes=None):
    compiled = model.precompiled
    code = {each.operator: each for each in compiled.code}
    steps = [
        NpuCall(code[index].payload, node.inputs[4:], node.outputs) if index in code else node
        for index, node in enumerate(model.graph.nodes)
    ]
    offsets = {name: extent.offset for name, extent in compiled.tensors.items()}
    return link(
        model.graph, steps, compiled.code[0].constants.tobytes(), offsets, compiled.arena_bytes, fast_bytes
    )


@pytest.mark.parametrize("saved_again", [False, True])
def test_the_file_is_laid_out_as_velas(saved_again):
    path = shared_path("vendors/yolov8n_coco_192_vela.tflite")
    original = nv.load(path)
    contents = nv.load(relinked(original)).to_bytes() if saved_again else relinked(original)
    ours, velas = unpacked(contents), unpacked(path.read_bytes())

    def described(model):
        main = model.subgraphs[0]
        (entry,) = (each for each in model.metadata if each.name == b"OfflineMemoryAllocation")
        version, subgraphs, count, *offsets = model.buffers[entry.buffer].data.view("<i4")
        assert (version, subgraphs, count) == (0, 1, len(main.tensors)) and len(offsets) == count

        def port(number):
            data = model.buffers[main.tensors[number].buffer].data
            return offsets[number], list(main.tensors[number].shape), b"" if data is None else bytes(data)

        return [
            (
                model.operatorCodes[operator.opcodeIndex].customCode,
                None if operator.customOptions is None else bytes(operator.customOptions),
                [port(number) for number in (*operator.inputs, *operator.outputs)],
            )
            for operator in main.operators
        ]

    assert described(ours) == described(velas)
    start = np.frombuffer(contents, np.uint8).ctypes.data
    assert all((each.data.ctypes.data - start) % 16 == 0 for each in ours.buffers if each.data is not None)
    used = {
        number for operator in ours.subgraphs[0].operators for number in (*operator.inputs, *operator.outputs)
    }
    assert used == set(range(len(ours.subgraphs[0].tensors)))
    assert nv.load(contents).precompiled.compiler == "npuviz"


def test_a_fast_memory_is_a_tensor_of_its_own():
    original = nv.load(shared_path("vendors/kws_micronet_vela_u85.cpp"))
    compiled = nv.load(relinked(original, fast_bytes=113_984)).precompiled
    assert (compiled.arena_bytes, compiled.fast_bytes) == (496, 113_984)
