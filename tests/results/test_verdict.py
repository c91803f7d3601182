"""What earns a tick, and what does not."""

from dataclasses import replace

import pytest

import npuviz as nv
from npuviz.results.records import VelaFigures
from npuviz.text.units import KIB, MIB
from npuviz.views.verdicts import chips, headline
from tests.awkward import awkward_result, synthetic_result
from tests.shared import shared_model, shared_path

U55, U85 = "ethos-u55-128", "ethos-u85-256"


@pytest.fixture(scope="module")
def small():
    return nv.compile("ds_cnn", U55)


@pytest.fixture(scope="module")
def plan():
    return nv.compile("ds_cnn", U85, "64KiB")


def limited(result, **limits):
    return replace(result, request=replace(result.request, **limits))


def test_the_schedule_leaves_room_for_the_runtime(small):
    least = small.frontier[0].sram_bytes + small.needs.runtime_bytes
    for point in (point for point in small.frontier if point.sram_bytes > least):
        result = small.with_sram(point.sram_bytes + 16)
        check = result.verdict.check("sram")
        assert result.sram_bytes < point.sram_bytes
        assert check.figure == result.sram_bytes + result.needs.runtime_bytes
        assert check.margin == check.limit - check.figure


def test_a_budget_that_holds_only_the_tensors_gets_no_tick(small):
    least, runtime = small.frontier[0].sram_bytes, small.needs.runtime_bytes
    assert (small.with_sram(least).fits, small.with_sram(least).verdict.tick) == (True, None)
    assert [small.with_sram(least + runtime + more).verdict.tick for more in (-1, 0)] == [None, True]
    assert small.with_sram(least - 1).verdict.tick is False


@pytest.mark.parametrize(
    ("name", "limit", "figure"),
    [("flash", "flash", "flash_bytes"), ("latency", "max_latency", "latency_seconds")],
)
def test_a_limit_is_met_up_to_its_figure(small, name, limit, figure):
    value = len(small.build(verify=False).to_bytes()) if name == "flash" else getattr(small, figure)
    assert limited(small, **{limit: value}).verdict.check(name).margin == 0
    missed = limited(small, **{limit: value * 0.99})
    assert (missed.verdict.check(name).met, missed.verdict.passed, missed.fits) == (False, False, True)


def test_cpu_operators_are_named(small):
    check = small.recompiled(cpu=[0, 2], max_cpu_operators="1").verdict.check("cpu_operators")
    assert (check.met, check.margin, check.operators) == (False, -1, (0, 2))


def test_a_latency_that_leaves_something_out_can_miss_a_limit_but_not_meet_one():
    statuses = [limited(awkward_result(), max_latency=time).verdict.status for time in (1e-9, 10)]
    assert statuses == ["missed", "unknown"]


def test_a_plan_gets_no_tick(plan):
    for result in (plan, synthetic_result().with_sram("8M")):
        assert (result.fits, result.verdict.delivered_by, result.verdict.status) == (True, None, "unknown")
        assert "plan" in headline(result) and "Fits" not in repr(result)
        assert not any(chip.tick for chip in chips(result))


def test_a_plan_with_no_limit_to_miss_passes_without_a_tick():
    verdict = nv.compile("ds_cnn", "ethos-n78").verdict
    assert (verdict.passed, verdict.tick) == (True, None)


@pytest.mark.parametrize(("needed", "tick"), [(32 * KIB, True), (64 * KIB, False)])
def test_where_only_vela_builds_its_figure_decides(plan, needed, tick):
    result = replace(plan, vela=VelaFigures("5.2.0", (), needed, 1000, True))
    assert (result.verdict.delivered_by, result.verdict.tick) == ("vela", tick)
    assert [chip.tick for chip in chips(result)] == [tick, None]


def test_weights_in_sram_count_against_the_budget(small):
    result = small.recompiled(target=nv.target(U55, memory_mode="Sram_Only"))
    total = result.sram_bytes + result.flash_bytes + result.needs.runtime_bytes
    assert result.with_sram(2 * result.sram_bytes).fits is False
    assert result.with_sram(total).point == result.point
    tighter = result.with_sram(total - 1)
    assert tighter.verdict.tick and tighter.point < result.point
    elsewhere = nv.target(U55, memory_mode="Sram_Only", weights="flash")
    assert small.recompiled(target=elsewhere, sram=2 * result.sram_bytes).verdict.tick


def test_a_file_needs_flash_even_if_it_runs_from_dram(small):
    result = small.recompiled(target="ethos-u65-256", flash="8KiB")
    assert (result.flash_bytes, result.verdict.check("flash").met) == (0, False)


def test_a_board_is_judged_on_its_flash_too(small):
    board = small.recompiled(target="grove-vision-ai-v2")
    assert (board.verdict.tick, board.verdict.check("flash").limit) == (True, 10 * MIB)
    assert limited(board, flash=KIB).fits is False


@pytest.mark.parametrize("name", ["faults/cpu_uint8_conv.tflite", "models/mlperf_kws_hybrid.tflite"])
def test_a_model_that_the_runtime_refuses_does_not_fit(name):
    result = nv.compile(shared_path(name), U55, "1M")
    assert (result.fits, result.verdict.tick, result.verdict.check("loads").operators[0]) == (False, False, 0)
    assert "AddConv2D()" not in result.support.resolver_entries
    assert "Will not load" in repr(result.support) and "Fits" not in repr(result)


@pytest.mark.parametrize("target", [U85, "rk3588"])
def test_a_compiled_file_runs_only_on_its_own_npu(target):
    result = nv.compile(shared_model("person_detect_vela"), target)
    assert (result.fits, result.verdict.tick) == (False, False)
    assert result.compiled_for in headline(result)


def test_the_peak_is_explained_in_operators_and_sizes():
    result = nv.compile(shared_model("mlperf_vww"), U55)
    assert "for the output of #" in result.explanation[0] and "model/" not in result.explanation[0]


def test_a_table_gives_whole_reasons(small):
    operators = small.recompiled(cpu=0).operators
    assert operators[0].reasons[0].message in repr(operators)


def test_a_notebook_shows_an_error_as_its_one_sentence():
    with pytest.raises(nv.NpuvizError) as raised:
        nv.load("mistyped.tflite")
    assert raised.value._render_traceback_() == [f"NpuvizError: {raised.value}"]


@pytest.mark.parametrize("name", ["value_error", "stop_iteration", "asks_10_gib"])
def test_a_damaged_operator_gets_no_tick(name):
    result = nv.compile(shared_path(f"faults/damaged_{name}.tflite"), "ethos-u55-128", "64K")
    verdict = result.verdict
    assert (verdict.tick, verdict.passed, verdict.check("loads").status) == (None, False, "unknown")
    assert chips(result)[0][:2] == ("May not load", None)


def test_fast_scratch_that_the_runtime_reserves_again_is_named():
    verdict = nv.compile(shared_path("vendors/kws_micronet_vela_u85.cpp"), "alif-e8-u85").verdict
    assert "fast scratch" in verdict.notes[0] and "110.9 KiB" in verdict.notes[0]


def test_a_custom_kernels_scratch_is_named_and_withholds_the_tick():
    result = nv.compile(shared_model("traffic_ssd"), U55, "761KiB")
    assert result.point > 0 and result.sram_bytes <= 761 * KIB
    assert result.verdict.tick is None and "21.66 MiB" in result.verdict.notes[0]
    assert result.recompiled(target="alif-e7-hp", sram=None).verdict.misses("sram")
