"""Built files, taken apart by LiteRT's schema and compared with LiteRT's kernels and Vela's streams."""

from collections import defaultdict

import numpy as np
import pytest

import npuviz as nv
from benchmarks.common import read_csv
from npuviz.compiler.targets.ethos_u.operation import Operation
from tests.backends.ethos_u.vela_files import partitions
from tests.litert import random_inputs, reference_tensors
from tests.random_graphs import random_graph
from tests.shared import shared_model, shared_path

U55 = "ethos-u55-128"
TARGETS = [
    nv.target("ethos-u55-32"),
    nv.target(U55, memory_mode="Sram_Only"),
    nv.target("ethos-u55-256"),
    nv.target("ethos-u65-256", memory_mode="Shared_Sram"),
    nv.target("ethos-u65-512"),
]


def assert_equals_litert(model, built):
    inputs = random_inputs(model.graph)
    values = reference_tensors(model.to_bytes(), inputs)
    values |= {tensor.name: array for tensor, array in zip(model.inputs, inputs, strict=True)}
    found = partitions(built.to_bytes())
    assert found
    for partition in found:
        for name, array in partition.run(values).items():
            np.testing.assert_array_equal(array, values[name], err_msg=name)


@pytest.mark.parametrize("seed", range(30))
def test_every_kind_of_schedule_gives_literts_values(seed):
    model = nv.Model(random_graph(seed, dtype=("int8", "int8", "uint8")[seed % 3]))
    result = nv.compile(model, TARGETS[seed % len(TARGETS)])
    for point in {0, len(result.frontier) // 2, len(result.frontier) - 1}:
        assert_equals_litert(model, result.at_point(point).build(verify=False))


@pytest.mark.parametrize("goal", ["size", "performance"])
@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("mlperf_kws", TARGETS[0]),
        ("mlperf_vww", TARGETS[1]),
        ("okay_nabu", TARGETS[2]),
        ("mnist_lstm", TARGETS[3]),
        ("mobilenet_v1_025_128_uint8", TARGETS[4]),
        ("audio_preprocessor", TARGETS[0]),
        ("seanet_conv_int16", TARGETS[4]),
        ("mcunet_detection", TARGETS[4]),
    ],
)
def test_real_models_verify_within_the_planned_sram_and_leave_the_cpu_what_vela_does(name, target, goal):
    result = nv.compile(shared_model(name), target, optimise=goal)
    built = nv.compile(result.build(), target)
    row = next(
        row
        for row in read_csv("reference/vela-networks.csv")
        if (row["model"], row["accelerator"]) == (name, U55)
    )
    assert built.compiled_for == target.npu
    assert built.sram_bytes <= max(result.sram_bytes, 16)
    assert sum(each.placement == "cpu" for each in built.operators) <= int(row["cpu_operator_count"])


@pytest.mark.parametrize("goal", ["size", "performance"])
@pytest.mark.parametrize("npu", ["ethos-u55-32", U55])
@pytest.mark.parametrize(
    "name", ["micro_speech", "mlperf_resnet8", "person_detect", "mobilenet_v1_025_128_uint8", "okay_nabu"]
)
def test_flash_bytes_is_within_seven_per_cent_of_the_file(name, npu, goal):
    assert_flash_is_near(nv.compile(shared_model(name), npu, optimise=goal))


def assert_flash_is_near(result):
    assert result.flash_bytes == pytest.approx(len(result.build(verify=False).to_bytes()), rel=0.07)


def test_flash_bytes_counts_the_ones_of_a_mean():
    b = nv.GraphBuilder()
    assert_flash_is_near(nv.compile(b.build(b.mean(b.input((1, 64, 64, 128)), (1, 2))), U55))


def test_pruned_weights_are_sized_well_and_still_run():
    rng, b = np.random.default_rng(0), nv.GraphBuilder()
    weights = rng.normal(size=(256, 1, 1, 512)) * (rng.random((256, 1, 1, 512)) < 0.2)
    model = b.build(b.conv2d(b.input((1, 2, 2, 512)), 256, weights=weights))
    result = nv.compile(model, U55)
    assert_flash_is_near(result)
    run = result.simulate(check=True)
    assert np.array_equal(
        run.outputs[0], reference_tensors(model.to_bytes(), run.inputs)[model.outputs[0].name]
    )


def test_a_vendors_yolo_takes_under_half_of_the_arena_of_their_own_file():
    theirs = nv.compile(shared_path("vendors/yolov8n_coco_192_vela.tflite"))
    built = nv.compile(shared_path("vendors/yolov8n_coco_192.tflite"), theirs.target, optimise="size").build()
    assert built.precompiled.arena_bytes < theirs.sram_bytes / 2


def test_each_weight_stream_has_one_block_depth_in_the_plan_and_in_the_file():
    result = nv.compile("resnet8", U55, optimise="size")
    planned, written = defaultdict(set), defaultdict(set)
    for command in result.commands:
        if command.engine == "compute" and command.action.weights:
            planned[command.action, command.reads[-1].region].add(command.block[2])
    for each in partitions(result.build(verify=False).to_bytes())[0].instructions:
        if isinstance(each, Operation) and each.weights and each.weights[0].region == 0:
            written[each.weights].add(each.block[2])
    assert {len(depths) for depths in (*planned.values(), *written.values())} == {1}


def test_weights_larger_than_their_planned_buffers_neither_overflow_nor_take_more_sram(monkeypatch):
    monkeypatch.setattr(type(nv.target(U55).memory.weights.codec), "buffer_margin", -0.3)
    model = nv.example("ds_cnn")
    result = nv.compile(model, U55)
    assert any(buffer.kind == "weights" for buffer in result.peak.buffers)
    built = result.build()
    assert built.precompiled.arena_bytes <= result.sram_bytes
    assert_equals_litert(model, built)
