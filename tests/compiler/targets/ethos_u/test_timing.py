"""One model prices the planner's stripes and the operations of a command stream."""

import csv
import math
import re

import pytest
from hypothesis import given, settings, strategies as st

import npuviz as nv
from npuviz.compiler.targets.ethos_u.operation import (
    AddressRange,
    Arithmetic,
    Dma,
    FeatureMap,
    Operation,
    OperationKind as Kind,
    Wait,
    Window,
)
from npuviz.compiler.targets.ethos_u.shram import ShramRule
from tests.shared import shared_path

U55 = nv.target("ethos-u55-128")
NPUS = [nv.target(name) for name in nv.target_names() if name.startswith(("ethos-u55", "ethos-u65"))]


def memories(target):
    return {0: target.memory.constants, 1: target.memory.arena}


def operation(kind=Kind.CONVOLUTION, shape=(8, 8, 32), depth=16, window=(3, 3), dtype="int8", **changes):
    arithmetic = Arithmetic(kind, Window(window), **changes)
    source = (*arithmetic.window.input_size(*shape[:2]), depth if kind is Kind.CONVOLUTION else shape[2])
    ifm, ofm = (FeatureMap.dense(1, 0, dtype, each, bricks=True) for each in (source, shape))
    weights = (AddressRange(0, 0, 1024),) if kind in (Kind.CONVOLUTION, Kind.DEPTHWISE) else ()
    return Operation(arithmetic, ifm, ofm, ifm if kind is Kind.ADD else None, weights)


def cost(instruction, target=U55):
    return target.cost.instructions([instruction], memories(target))[0]


@settings(max_examples=150)
@given(
    st.sampled_from(NPUS),
    st.sampled_from([Kind.CONVOLUTION, Kind.DEPTHWISE, Kind.MAX_POOL, Kind.ADD]),
    st.tuples(st.integers(1, 70), st.integers(1, 70), st.integers(1, 300)),
    st.integers(1, 70),
    st.tuples(st.integers(1, 12), st.integers(1, 12)),
    st.sampled_from(["int8", "int16"]),
    st.sampled_from([None, 0]),
)
def test_every_block_is_legal_and_a_depth_can_be_fixed(target, kind, shape, depth, window, dtype, table):
    plain = operation(kind, shape, depth, (1, 1) if kind is Kind.ADD else window, dtype, table=table)
    best = target.cost.configured(plain, memories(target))
    assert best.shram is not None and ShramRule.of(target.cost.accelerator, best).allows(*best.block)
    one_row = operation(kind, (1, *shape[1:]), depth, plain.arithmetic.window.size, dtype, table=table)
    fixed = target.cost.configured(one_row, memories(target), depth=best.block[2])
    assert (fixed.block[2], fixed.part_kernel) == (best.block[2], best.part_kernel) and fixed.shram


def test_a_block_dependency_hides_only_as_much_as_the_operation_before_works():
    alone = U55.cost.configured(operation(Kind.MAX_POOL), memories(U55))
    tiny = U55.cost.configured(operation(Kind.MAX_POOL, (1, 1, 8), window=(1, 1)), memories(U55))
    after_long, after_short = (
        U55.cost.instructions([before, alone._replace(block_dependency=3)], memories(U55))[1].cycles
        for before in (alone, tiny)
    )
    assert cost(alone).mac < after_long < after_short == cost(alone).cycles - cost(tiny).mac


def in_dram(npu):
    return nv.target(npu, system_config="Ethos_U85_SYS_DRAM_Mid", memory_mode="Dedicated_Sram_384KB")


@pytest.mark.parametrize("npu", ["ethos-u85-256", "ethos-u85-512", "ethos-u85-2048"])
def test_a_u85_reads_weights_from_dram_as_fast_as_vela_says_and_is_bound_by_it(npu):
    b = nv.GraphBuilder()
    result = nv.with_vela(nv.compile(b.build(b.dense(b.input((1, 1024)), 512)), in_dram(npu)))
    assert result.npu_cycles == pytest.approx(result.vela.npu_cycles, rel=0.15)
    assert result.operators[0].bound == "dram"


def test_a_small_layer_that_waits_for_dram_is_bound_by_it():
    b, target = nv.GraphBuilder(), nv.target("ethos-u65-256")
    result = nv.compile(b.build(b.max_pool(b.input((1, 2, 2, 16)), 2)), target)
    built = nv.compile(result.build(verify=False), target)
    assert result.operators[0].bound == built.layers[0].bound == "dram"


def test_a_transposed_output_is_written_in_its_stored_layout():
    target = in_dram("ethos-u85-256")
    ifm = FeatureMap.dense(1, 0, "int8", (3, 32, 32), bricks=True)
    ofm = FeatureMap.dense(1, 0, "int8", (32, 32, 3), bricks=True)
    copy = Operation(Arithmetic(Kind.AVERAGE_POOL, transpose=(1, 2, 0)), ifm, ofm)._replace(block=(4, 16, 16))
    assert cost(copy, target).written_bytes == {"dram": 32 * 32 * 16}


def test_a_plan_loads_the_table_of_an_lstm_as_often_as_its_file_does():
    for npu in "ethos-u55-64", "ethos-u55-128":
        result = nv.compile(shared_path("models/mnist_lstm.tflite"), npu)
        built = nv.compile(result.build(verify=False), npu)
        assert result.npu_cycles == pytest.approx(built.npu_cycles, rel=0.1)


def test_a_short_operation_waits_for_its_stream_bytes():
    slow_flash = nv.target("grove-vision-ai-v2")
    tiny = operation(Kind.MAX_POOL, (1, 1, 8), window=(1, 1))._replace(block=(1, 1, 8), offset=96)
    assert cost(tiny, slow_flash).cycles == 100 * 8
    assert cost(tiny, slow_flash).read_bytes == {"flash": 100, "sram": 16}


def test_weights_are_read_again_for_each_block():
    whole, quarters = (cost(operation()._replace(block=block)) for block in ((8, 8, 16), (4, 4, 32)))
    assert (whole.read_bytes["flash"], quarters.read_bytes["flash"]) == (1024 + 4, 4 * 1024 + 4)
    assert whole.written_bytes == quarters.written_bytes == {"sram": 8 * 8 * 32}


def test_a_dma_runs_at_its_slower_end_and_a_wait_is_free():
    dma = Dma(AddressRange(0, 0, 10_000), AddressRange(1, 0, 10_000))
    moved, waited = U55.cost.instructions([dma, Wait("dma")], memories(U55))
    assert moved.cycles == pytest.approx(10_000, rel=0.02) and waited is None


def test_a_built_file_takes_what_its_plan_said():
    result = nv.compile("resnet8", U55)
    for point in result, result.at_point(len(result.frontier) // 2):
        assert nv.compile(point.build(verify=False)).npu_cycles == pytest.approx(point.npu_cycles, rel=0.1)


def test_a_pool_over_a_whole_image_reads_it_once():
    b = nv.GraphBuilder()
    model = b.build(b.average_pool(b.conv2d(b.input((1, 128, 128, 8)), 16), 128))
    result = nv.with_vela(nv.compile(model, "ethos-u65-256"))
    assert result.npu_cycles == pytest.approx(result.vela.npu_cycles, rel=0.3)


def test_cycles_and_beats_are_near_the_counters_of_a_simulated_npu():
    with shared_path("reference/silicon.csv").open(newline="") as file:
        row = next(row for row in csv.DictReader(file) if "person_int8" in row["file"])
    target = nv.target(row["board"], npu=row["npu"])
    result = nv.compile(shared_path("vendors/person_int8_vela.tflite"), target)
    moved = [
        sum(getattr(layer, way).get(memory, 0) for layer in result.layers) / 8
        for way, memory in (("read_bytes", "sram"), ("written_bytes", "sram"), ("read_bytes", "flash"))
    ]
    counted = [int(count) for count in re.findall(r"(?:read|write) (\d+)", row["covers"])]
    assert [result.npu_cycles, *moved] == pytest.approx([int(row["npu_cycles"]), *counted], rel=0.07)


def test_weights_in_sram_share_its_port_with_the_tensors():
    together, apart = (
        cost(operation(window=(1, 1))._replace(block=(2, 2, 8)), nv.target("psoc-edge-e84", weights=place))
        for place in ("sram", "flash")
    )
    assert together.read_bytes == apart.read_bytes and set(together.ports) == {"sram"}
    assert together.ports["sram"] == pytest.approx(apart.ports["sram"] + apart.ports["flash"], abs=1)
    assert together.cycles > apart.cycles


def test_a_shallow_tensor_is_regrouped_beside_a_single_value_as_its_built_file_does():
    b = nv.GraphBuilder()
    result = nv.compile(b.build(b.add(b.input((1, 128, 128, 1)), b.input((1, 1, 1, 1)))), "psoc-edge-e84")
    built = nv.compile(result.build(verify=False), result.target)
    assert result.npu_cycles == pytest.approx(built.npu_cycles, rel=0.05)


def test_a_u85_is_planned_with_blocks_as_large_as_velas():
    b = nv.GraphBuilder()
    result = nv.compile(b.build(b.max_pool(b.input((1, 4, 16, 16)), 2, stride=2)), "ethos-u85-256")
    assert math.prod(result.operators[0].block) > 2 * 8 * 16 / 2


def test_an_attention_block_pays_for_each_row_of_its_products():
    b = nv.GraphBuilder()
    x = b.input((1, 16, 32))
    query, key, value = (b.dense(x, 32) for _ in range(3))
    scores = b.softmax(b.apply("BATCH_MATMUL", query, b.transpose(key, (0, 2, 1))))
    result = nv.with_vela(nv.compile(b.build(b.apply("BATCH_MATMUL", scores, value)), U55))
    assert 1 / 1.5 < result.npu_cycles / result.vela.npu_cycles < 1.5
