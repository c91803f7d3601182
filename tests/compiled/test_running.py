"""Compiled files compute what LiteRT does for their originals."""

import numpy as np
import pytest

import npuviz as nv
from tests import litert
from tests.backends.ethos_u.vela_files import compile_with_vela
from tests.shared import shared_model, shared_path


def assert_runs_as(compiled, original, runs=1):
    graph, simulator = nv.load(original).graph, nv.compile(compiled).simulator()
    inputs = [litert.random_inputs(graph, seed) for seed in range(runs)]
    for values, reference in zip(inputs, litert.reference_runs(original.read_bytes(), inputs), strict=True):
        run = simulator.run(values, keep=True, check=True, progress=False)
        for tensor, output in zip(graph.outputs, run.outputs, strict=True):
            assert litert.agrees(output, reference[tensor.name])
        assert all(
            litert.agrees(run.tensors[name], reference[name]) for name in run.tensors.keys() & reference
        )
    return simulator, run, reference


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("kws_micronet_vela.tflite", "kws_micronet"),
        ("kws_micronet_vela_u85.cpp", "kws_micronet"),
        ("rnnoise_vela.tflite", "rnnoise"),
        ("yolov8n_coco_192_vela.tflite", "yolov8n_coco_192"),
    ],
)
def test_vendors_files_give_their_originals_values(name, original):
    _, run, reference = assert_runs_as(
        shared_path(f"vendors/{name}"), shared_path(f"vendors/{original}.tflite")
    )
    # Layers have no names in the file, but most are some tensor of the original.
    known = {values.tobytes() for values in reference.values()}
    layers = [values for name, values in run.tensors.items() if name.startswith("layer_")]
    assert sum(values.tobytes() in known for values in layers) > len(layers) / 2


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-u85-256"])
def test_state_lasts_from_run_to_run(target):
    """For the U85 the variables are in the arena, and a stream in another subgraph sets them."""
    original = shared_model("okay_nabu")
    simulator, last, _ = assert_runs_as(
        compile_with_vela(original.read_bytes(), target).contents, original, 3
    )
    simulator.reset()
    fresh = simulator.run(last.inputs, keep=True, progress=False)
    assert any((fresh.tensors[name] != values).any() for name, values in last.tensors.items())


@pytest.mark.parametrize("name", ["vendors/rnnoise", "models/mcunet_vww"])
def test_inputs_and_outputs_in_regions_of_their_own(name):
    original, options = shared_path(f"{name}.tflite"), ("--cop-format", "COP2", "--separate-io-regions")
    assert_runs_as(compile_with_vela(original.read_bytes(), "ethos-u85-256", *options).contents, original, 2)


def test_a_delegate_adds():
    run = nv.compile(shared_path("vendors/add_u55.pte")).simulate(
        [np.arange(-2, 3, dtype=np.int32)], check=True
    )
    assert run.outputs[0].tolist() == [-4, -2, 0, 2, 4]


def test_kernels_run_around_a_delegate():
    result = nv.compile(shared_path("vendors/add_u85.pte"))
    first, second = (np.full((1, 1, 1, 1), value, np.float32) for value in (0.25, 0.5))
    assert result.simulate([first, second], check=True).outputs[0].item() == pytest.approx(0.75, abs=0.01)


def test_a_custom_operator_is_supplied_or_stopped_at(tmp_path):
    contents = shared_path("vendors/add_u85.pte").read_bytes()
    result = nv.compile(contents.replace(b"::dequantize_per", b"::unheard_of_per"))
    with pytest.raises(nv.NpuvizError, match="has no kernel"):
        result.simulate()
    stopped = result.simulate(stop_at_custom=True)
    assert (stopped.stopped_at, stopped.outputs) == ((3,), [None])
    seen = []
    custom = {result.operators[3].type: lambda values: values.astype(np.float32)}
    run = result.simulate(
        custom=custom, progress=lambda *counts: seen.append(counts), debug_dir=tmp_path, dump_memory=True
    )
    assert [run.outputs[0].item()] == [values.item() for values in stopped.tensors.values()]
    assert seen[-1][0] == seen[-1][1] and len(seen) > 4
    assert "COMPUTE ADD #2" in (tmp_path / "commands.txt").read_text()
    assert len(list(tmp_path.glob("sram_after_step_*"))) == len(result.steps)


def test_check_finds_a_missing_wait():
    contents = shared_path("vendors/kws_micronet_vela.tflite").read_bytes()
    payload = nv.load(contents).precompiled.code[0].payload
    words = np.frombuffer(payload, "<u4").copy()
    words[words == 0x11] = 0x11 | 3 << 16  # Each DMA wait now lets the DMA go on.
    result = nv.compile(contents.replace(payload, words.tobytes()))
    result.simulate()
    with pytest.raises(nv.NpuvizError, match=r"Operator #0 .* offset 0x.* wait"):
        result.simulate(check=True)
