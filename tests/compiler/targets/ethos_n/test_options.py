from functools import cache

import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler.cascade.stripes import WHOLE
from npuviz.compiler.program.layout import WIDTH
from npuviz.text.units import KIB


@cache
def convolutions(height=64, width=64, kernel=3):
    b = nv.GraphBuilder()
    return b.build(b.conv2d(b.conv2d(b.input((1, height, width, 32)), 64, kernel), 64, kernel))


def compiled(model=None, **options):
    return nv.compile(model or convolutions(), nv.target("ethos-n78", **options))


def axes_split(plan):
    cut = plan.banding.cut
    rows = "" if plan.striping.stripe_heights[plan.height_index] == WHOLE else "H"
    return rows + ("" if cut is None else "W" if cut.axis == WIDTH else "C")


@pytest.mark.parametrize(
    ("tops", "ratio", "macs", "kib"),
    [(1, 2, 512, 448), (1, 4, 512, 448), (2, 4, 1024, 768), (4, 4, 2048, 1024), (8, 2, 4096, 2048)],
)
def test_variants_by_either_spelling(tops, ratio, macs, kib):
    by_name = nv.target(f"Ethos-N78_{tops}TOPS_{ratio}PLE_RATIO")
    assert by_name.parameters == nv.target("ethos-n78", tops=tops, ple_ratio=ratio).parameters
    assert (by_name.cost.macs_per_cycle, by_name.memory.capacity) == (macs, kib * KIB)
    assert bool(by_name.notes) == (tops == 2 or (tops, ratio) == (1, 2))


def test_larger_variants_are_faster():
    cycles = [compiled(tops=tops).npu_cycles for tops in (1, 2, 4, 8)]
    assert cycles == sorted(set(cycles), reverse=True)
    pointwise = convolutions(kernel=1)
    assert compiled(pointwise, ple_ratio=4).npu_cycles < compiled(pointwise, ple_ratio=2).npu_cycles


def test_the_sram_size_caps_the_frontier():
    small, usual = compiled(tops=1, sram_size="256K"), compiled(tops=1, sram_size=0)
    assert small.frontier[-1].sram_bytes <= 256 * KIB < usual.frontier[-1].sram_bytes


@pytest.mark.parametrize(("strategy", "axes"), [(0, "H"), (1, "C"), (3, ""), (4, "W"), (6, "HW"), (7, "HC")])
def test_a_strategy_alone_splits_only_its_own_axes(strategy, axes):
    model = convolutions(32, 32)
    result = compiled(model, strategies=[strategy])
    assert {
        axes_split(plan)
        for schedule in result.execution.compiled.frontier.schedules
        for plan in schedule.plans
    } == {axes}
    expected = nv.compile(model, "neon").simulate().outputs[0]
    np.testing.assert_array_equal(result.simulate(check=True).outputs[0], expected)


def test_without_splitting_a_large_layer_does_not_fit():
    model = convolutions(128, 128)
    assert [compiled(model, strategies=kept).fits for kept in ("3", "3, 0")] == [False, True]


@pytest.mark.parametrize("block", ["16x16", "32x8", "8x32", "8x8"])
def test_a_block_config_alone_is_used_and_is_slower_than_a_free_choice(block):
    width, height = map(int, block.split("x"))
    result = compiled(block_configs=block)
    assert result.operators[0].block[:2] == (height, width)
    assert result.npu_cycles > compiled().npu_cycles


def test_wide_blocks_suit_wide_tensors():
    wide = convolutions(8, 256, kernel=1)
    assert compiled(wide, block_configs="32x8").npu_cycles < compiled(wide, block_configs="8x32").npu_cycles


def test_winograd_speeds_up_3x3_but_not_1x1():
    for kernel, gains in (3, True), (1, False):
        on, off = (compiled(convolutions(kernel=kernel), winograd=w).npu_cycles for w in (True, "off"))
        assert on <= off and (on < off) == gains


def test_compression_cuts_the_traffic_of_spilled_tensors_from_4_tops():
    model = convolutions(160, 160, kernel=1)
    for tops, gains in (4, True), (2, False):
        on, off = (
            compiled(model, tops=tops, compiler_algorithm="NonCascadingOnly", intermediate_compression=switch)
            for switch in (True, False)
        )
        assert (on.npu_cycles < off.npu_cycles) == gains


def test_compiler_algorithms():
    model = convolutions(160, 160, kernel=1)
    auto, cascading, plain = (
        compiled(model, compiler_algorithm=name) for name in ("Auto", "cascadingonly", "NonCascadingOnly")
    )
    assert any(len(cascade.operators) == 2 for cascade in auto.cascades)
    assert all(len(cascade.operators) == 1 for cascade in plain.cascades)
    assert cascading.npu_cycles == auto.npu_cycles < plain.npu_cycles
    assert ["not compile" in " ".join(result.notes) for result in (auto, cascading)] == [False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tops": 3}, "one of 1, 2, 4, 8"),
        ({"tops": 8, "ple_ratio": 4}, "At 8 TOPS"),
        ({"sram_size": "1000K"}, "Choose from 512, "),
        ({"strategies": [2]}, "one of 0, 1, 3, 4, 6, 7"),
        ({"strategies": []}, "at least one"),
        ({"block_configs": "4x4"}, "block config"),
        ({"winograd": "perhaps"}, "winograd"),
        ({"compiler_algorithm": "Fast"}, "compiler_algorithm"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(nv.NpuvizError, match=message):
        nv.target("ethos-n78", **options)
