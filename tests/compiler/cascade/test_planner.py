"""What the planner finds, on networks where one idea is known to win."""

from dataclasses import replace

import numpy as np
import pytest

import npuviz as nv
from benchmarks import sram
from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Quantisation, Tensor
from tests.shared import shared_model

U55 = "ethos-u55-128"


def smallest(model, target=U55, **options):
    return nv.compile(model, target, optimise="size", **options)


def cascade_types(result):
    return [{result.operators[index].type for index in cascade.operators} for cascade in result.cascades]


def wide(b, x):
    return b.conv2d(x, 64, 3)


BRANCHES = {
    "ADD": lambda b, x: b.add(y := wide(b, x), wide(b, y)),
    "CONCATENATION": lambda b, x: b.concatenate([wide(b, x), wide(b, x)]),
    "SPLIT": lambda b, x: b.mul(*b.split(wide(b, x), 2)),
    "PAD": lambda b, x: b.max_pool(b.pad(wide(b, x), 2), 3, stride=1),
    "RESIZE_NEAREST_NEIGHBOR": lambda b, x: b.upsample(wide(b, x)),
}


@pytest.mark.parametrize("through", BRANCHES)
def test_cascades_pass_through_more_than_chains(through):
    b = nv.GraphBuilder()
    result = smallest(b.build(b.conv2d(BRANCHES[through](b, b.input((1, 48, 48, 2))), 1)))
    assert any({through, "CONV_2D"} <= types for types in cascade_types(result))
    assert result.sram_bytes < 48 * 48 * 64 / 2 < result.unstriped.sram_bytes


def test_a_flat_image_is_cut_in_width():
    b = nv.GraphBuilder()
    x = b.depthwise_conv2d(b.conv2d(b.input((1, 3, 512, 2)), 64))
    (cascade,) = smallest(b.build(b.conv2d(x, 1))).cascades
    assert cascade.stripe_shape[2] < 512


def test_a_deep_tensor_before_a_global_pool_is_cut_in_depth():
    b = nv.GraphBuilder()
    result = smallest(b.build(b.average_pool(b.conv2d(b.input((1, 7, 7, 16)), 512), 7)))
    assert result.cascades[0].stripe_shape[3] < 512
    assert result.sram_bytes < 7 * 7 * 512 / 4


def test_branches_run_one_after_the_other_whatever_their_order_in_the_file():
    b = nv.GraphBuilder()
    x = b.input((1, 64))
    widened = [b.dense(x, 4096) for _ in range(4)]
    result = smallest(b.build(*(b.dense(y, 4) for y in widened)))
    assert result.sram_bytes < 2 * 4096


def test_a_tensor_that_waits_out_a_cpu_operator_counts():
    b = nv.GraphBuilder()
    waiting = b.conv2d(b.input((1, 32, 32, 1)), 32)
    scale = b.softmax(b.mean(waiting, keep_dims=True))
    result = smallest(b.build(b.mul(waiting, scale)), cpu="SOFTMAX")
    (on_cpu,) = (step for step in result.steps if step.device == "cpu")
    assert on_cpu.live_bytes > 32 * 32 * 32


def test_more_sram_buys_buffered_weights():
    result = nv.compile("mobilenet_v1", U55)
    modes = {
        plan.weights for schedule in result.execution.compiled.frontier.schedules for plan in schedule.plans
    }
    assert modes == {"streamed", "single", "double"}


def test_sparse_weights_take_less_flash():
    def flash_bytes(density):
        random = np.random.default_rng(0)
        weights = random.normal(size=(64, 3, 3, 64)) * (random.random((64, 3, 3, 64)) < density)
        b = nv.GraphBuilder()
        return smallest(b.build(b.conv2d(b.input((1, 8, 8, 64)), 64, 3, weights=weights))).flash_bytes

    assert flash_bytes(0.1) < flash_bytes(1) / 3 < 64 * 3 * 3 * 64 / 2


@pytest.mark.parametrize("target", ["ethos-u65-256", "ethos-n78", "rk3566"])
def test_what_does_not_fit_on_chip_spills_to_dram(target):
    result = nv.compile(nv.example("unet", size=256), target)
    assert result.fits and result.sram_bytes <= result.budget_bytes < result.dram_bytes


@pytest.mark.parametrize(
    "name",
    ["mcunet_vww", "mlperf_kws", "mlperf_vww", "mobilenet_v2_224_int8", "movenet_lightning", "okay_nabu"],
)
def test_sram_is_within_two_per_cent_of_vela_or_below(name):
    ours, vela = (
        smallest(shared_model(name)).execution.schedule.planned_bytes("sram"),
        sram.vela_sizes()[name],
    )
    assert ours <= (vela * 1.02 if vela > sram.LARGE else vela + 2048)


def test_operators_whose_output_nothing_reads_are_planned_too():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 16, 16, 8)), 16)
    kept = b.conv2d(x, 1)
    graph = b.build(kept, b.add(b.add(x, 1), 2)).graph
    result = nv.compile(nv.Model(replace(graph, outputs=graph.outputs[:1])), U55)
    runs = [result.at_point(point).simulate(check=True) for point in range(len(result.frontier))]
    assert all(np.array_equal(run.outputs[0], runs[0].outputs[0]) for run in runs)


def test_what_is_transposed_is_not_padded_to_bricks():
    b = nv.GraphBuilder()
    result = smallest(b.build(b.transpose(b.conv2d(b.input((1, 64, 64, 24)), 24), (0, 3, 1, 2))))
    assert result.sram_bytes == 2 * 64 * 64 * 24


@pytest.mark.parametrize("target", [U55, "rk3588"])
@pytest.mark.parametrize("shape", [(1, 10**9, 1, 1), (1, 1, 1, 10**9)])
def test_the_search_does_not_grow_with_a_huge_axis(shape, target):
    x, y = (Tensor(name, shape, "int8", Quantisation.per_tensor(1 / 256, -128)) for name in "xy")
    graph = Graph("huge", (Node(ops.Logistic(), (x,), (y,)),), (x,), (y,)).renumbered()
    result = smallest(nv.Model(graph), target)
    assert result.sram_bytes + result.dram_bytes >= 10**9 and len(result.commands) < 2000


def test_a_softmax_with_large_temporaries_is_one_cascade_even_with_no_budget():
    b = nv.GraphBuilder()
    result = nv.compile(b.build(b.softmax(b.input((1, 64, 16, 16)))), "ethos-u55-128")
    (cascade,) = result.cascades
    assert cascade.stripes > 1 and result.sram_bytes < result.unstriped.sram_bytes
    assert result.npu_cycles < result.unstriped.npu_cycles * 1.05
