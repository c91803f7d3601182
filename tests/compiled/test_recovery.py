"""What is recovered from a compiled file agrees with its original and with what Vela says of it."""

import math
from itertools import combinations

import pytest

import npuviz as nv
from npuviz.backends.ethos_u.recovery.addresses import Comb, LastWriters
from tests.shared import shared_model, shared_path

NPUS = {
    "add_u55.pte": "ethos-u55-64",
    "add_u85.pte": "ethos-u85-256",
    "kws_micronet_vela.tflite": "ethos-u55-256",
    "kws_micronet_vela_u85.cpp": "ethos-u85-256",
    "mobilenet_v2_11_delegates.pte": "ethos-u55-128",
    "rnnoise_vela.tflite": "ethos-u55-256",
    "yolo_fastest_256_vela.tflite": "ethos-u55-64",
    "yolov8n_coco_192_vela.tflite": "ethos-u55-64",
}


def opened(name, *arguments):
    return nv.compile(shared_path(f"vendors/{name}"), *arguments)


@pytest.mark.parametrize("name", NPUS)
def test_a_vendors_file_opens_with_no_target(name):
    result = opened(name)
    report = result.to_dict()
    assert report["compiled_for"] == result.target.npu == NPUS[name]
    assert any("No target was given" in note for note in result.notes)
    assert len(result.operators) == len(result.model.operators)
    for table in (result.layers, result.operators, result.steps, result.by_layer.operators):
        assert sum(row.npu_cycles for row in table) == result.npu_cycles > 0
    assert len(report["layers"]) == sum(row.placement == "npu" for row in result.by_layer.operators)

    for memory in ("sram", "dram", "flash"):
        buffers = [buffer for buffer in result.buffers if buffer.memory == memory]
        assert all(each.offset + each.size <= report[f"{memory}_bytes"] for each in buffers)
        for a, b in combinations(buffers, 2):
            at_once = a.first_step <= b.last_step and b.first_step <= a.last_step
            assert not (at_once and a.offset < b.offset + b.size and b.offset < a.offset + a.size)
    if name.endswith(".tflite"):  # Vela packs its arena tightly, so the lifetimes must nearly fill it.
        assert result.peak.live_bytes > 0.85 * result.sram_bytes


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("kws_micronet_vela.tflite", "kws_micronet.tflite"),
        ("kws_micronet_vela_u85.cpp", "kws_micronet.tflite"),
    ],
)
def test_the_layers_are_the_originals_convolutions(name, original):
    graph = nv.load(shared_path(f"vendors/{original}")).graph
    convolutions = [node for node in graph.nodes if node.type in ("CONV_2D", "DEPTHWISE_CONV_2D")]
    found = [layer for layer in opened(name).layers if layer.weight_bytes and layer.kernel]
    assert [(layer.output_shape, layer.kernel) for layer in found] == [
        (node.output.shape, node.input(1).shape[1:3]) for node in convolutions
    ]
    macs = sum(node.op.work(node).macs * node.output.size for node in convolutions)
    assert sum(layer.macs for layer in found) == macs
    assert 0.85 < sum(layer.weight_bytes for layer in found) / opened(name).precompiled.weight_bytes <= 1


def test_a_cascade_is_walked_stripe_by_stripe():
    result = opened("yolo_fastest_256_vela.tflite").by_layer
    walk = result.walk(0)
    shapes = {tensor.name: tensor.shape for tensor in walk.tensors}
    assert [part.type for part in walk.parts] == ["CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D"]
    assert any(
        tensor.role == "rolling" and tensor.rows_held < 16 < tensor.shape[1] for tensor in walk.tensors
    )
    for number, part in enumerate(walk.parts):
        own = [stripe for stripe in walk.stripes if stripe.part == number]
        assert sum(math.prod(map(len, stripe.writes)) for stripe in own) == math.prod(shapes[part.output])
        # The propagator comes from the first stripe's kernel, and each read from its own registers.
        source = shapes[part.inputs[0]]
        assert all(part.propagators[0].region(stripe.writes, source) == stripe.reads[0] for stripe in own)


def test_the_graph_of_layers_has_the_originals_branches():
    original = nv.load(shared_path("vendors/yolov8n_coco_192.tflite")).graph
    graph = opened("yolov8n_coco_192_vela.tflite").by_layer.model.graph
    assert all(graph.consumers(node.output) or node.output in graph.outputs for node in graph.nodes)

    def residual_shapes(each):
        adds = (node for node in each.nodes if node.type == "ADD" and len(node.runtime_inputs) == 2)
        return sorted(
            node.output.shape
            for node in adds
            if node.output.rank == 4 and node.output.shape[1] == node.output.shape[2] > 1
        )

    assert residual_shapes(graph) == residual_shapes(original) != []


def test_interleaved_writes_do_not_overwrite_each_other():
    memory = LastWriters()
    memory.write(0, 64, "old")
    memory.write(0, 62, "left", (Comb(4, 0, 2),))
    memory.write(2, 64, "right", (Comb(4, 2, 2),))
    assert set(memory.read(0, 64)) == {"left", "right"}
    assert set(memory.read(3, 64, (Comb(8, 3, 1),))) == {"right"}
    memory.write(0, 32, "new")
    assert (set(memory.read(0, 32)), set(memory.read(32, 64))) == ({"new"}, {"left", "right"})


def test_a_transposition_stays_one_range():
    memory = LastWriters()
    for column in range(500):
        memory.write(column, column + 999 * 1000 + 1, "turned", (Comb(1000, column, 1),))
    assert list(memory.read(0, 10**6)) == ["turned"]


def test_on_another_npu_it_does_not_run():
    for target in ("ethos-u85-256", "rk3588"):
        result = opened("person_int8_vela.tflite", target)
        assert (result.fits, result.npu_cycles, result.sram_bytes) == (False, None, 74_464)
        assert "compiled for ethos-u55-64" in result.operators[0].warnings[0]
        assert result.layers and result.layers[0].npu_cycles is None
        with pytest.raises(nv.NpuvizError, match="compiled for ethos-u55-64"):
            result.simulate()


def test_with_two_memories_the_arena_is_in_dram():
    for target in (None, "ethos-u85-256"):
        result = opened("kws_micronet_vela_u85.cpp", target)
        assert (result.sram_bytes, result.target.parameters["memory_mode"]) == (113_984, "Dedicated_Sram")
        assert [buffer.memory for buffer in result.buffers if buffer.kind == "input"] == ["dram"]


def test_a_source_model_needs_a_target():
    with pytest.raises(nv.NpuvizError, match="Give a target for 'resnet8'"):
        nv.compile("resnet8")
    with pytest.raises(nv.NpuvizError, match=r"not compiled for an Ethos-U.* Edge TPU"):
        nv.compile(shared_model("mobilenet_v1_edgetpu"))
    assert nv.compile("resnet8", "ethos-u55-128").compiled_for is None


def test_a_compiled_schedule_cannot_be_changed():
    result = opened("yolo_fastest_256_vela.tflite")
    assert (result.with_sram("256KiB").fits, result.with_sram("1MiB").fits) == (False, True)
    with pytest.raises(nv.NpuvizError, match="cannot be changed"):
        result.with_stripes(0, 4)


def test_a_compiled_file_is_saved_byte_for_byte(tmp_path):
    original = shared_path("vendors/rnnoise_vela.tflite")
    nv.load(original).save(tmp_path / "model.h")
    assert nv.load(tmp_path / "model.h").to_bytes() == original.read_bytes()
