"""The explorer's data says what the result does, and JSON can carry it."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import npuviz as nv
from npuviz.results.records import VelaFigures
from npuviz.text.units import format_bytes
from npuviz.views import wording
from npuviz.views.explorer.drawing import folded
from npuviz.views.explorer.result import result_data
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.state import Shown, state_data
from npuviz.views.explorer.stripes import stripes_data
from npuviz.views.explorer.timeline import timeline_data
from npuviz.views.stripe_steps import stripe_steps
from npuviz.widgets.changes import CHANGES
from npuviz.widgets.page import page_data
from npuviz.widgets.screen import Screen
from tests.explorer_models import TARGET, in_place_result, small_model, smallest_result
from tests.shared import shared_model

AWKWARD_FILES = (
    "okay_nabu",
    "audio_preprocessor",
    "mnist_lstm",
    "mlperf_kws_hybrid",
    "mobilenet_v1_edgetpu",
    "split_concat",
    "ultraface_rfb_320.onnx",
)


def assert_is_whole(result):
    page = json.loads(json.dumps(page_data(Screen(Shown(result))), allow_nan=False))
    drawn = {index for box in page["state"]["model"]["drawing"]["boxes"] for index in box["operators"]}
    grouped = [index for group in page["state"]["support"]["groups"] for index in group["operators"]]
    assert sorted(drawn) == sorted(grouped) == list(range(len(result.operators)))


@pytest.mark.parametrize("name", AWKWARD_FILES)
def test_every_operator_of_a_real_model_is_drawn_and_listed(name):
    assert_is_whole(nv.compile(shared_model(name), TARGET))


@pytest.mark.parametrize("target", ["ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk1808", "rk3588", "cl"])
def test_every_family_of_targets_can_be_shown(target):
    assert_is_whole(nv.compile(small_model(), target))


def test_the_slider_reaches_every_schedule_and_a_budget_that_does_not_fit():
    result = nv.compile(small_model(), TARGET)
    stops = result_data(result)["budget_stops"]
    assert not result.with_sram(stops[0]).fits
    assert stops[-1] is None
    picked = [CHANGES["set_budget"](result, stop) for stop in stops]
    assert len({each.point for each in picked if each.verdict.tick}) == len(result.frontier)


def test_a_new_budget_sends_only_the_schedule():
    result = smallest_result()
    assert state_data(Shown(result.with_sram("1M")), Shown(result)).keys() == {"result", "schedule", "vendor"}


@pytest.mark.parametrize(
    ("target", "sram", "tone", "words"),
    [
        (TARGET, "1K", "bad", "npuviz's schedule needs .* too much"),
        ("grove-vision-ai-v2", None, "good", "npuviz's schedule needs .* to spare"),
        ("ethos-u85-128", "1M", "plain", r"npuviz's plan needs [\d.]+ KiB$"),
    ],
)
def test_only_a_file_gets_a_tick_and_it_comes_with_its_margin(target, sram, tone, words):
    [fit, *_] = result_data(nv.compile(small_model(), target, sram))["verdict"]
    assert fit["tone"] == tone
    assert re.match(words, fit["text"])


@pytest.mark.parametrize(
    ("target", "quantise", "dtype"), [(TARGET, "int8", "int8"), ("rk3588", None, "float16")]
)
def test_tensors_have_the_type_in_which_they_were_judged(target, quantise, dtype):
    model = state_data(Shown(nv.check(shared_model("mlperf_resnet8_float"), target, quantise=quantise)))[
        "model"
    ]
    assert model["tensors"][model["operators"][1]["outputs"][0]]["dtype"] == dtype


def test_each_buffer_of_velas_peak_is_set_beside_ours():
    result = nv.with_vela(nv.compile(small_model(), TARGET)).at_point(0)
    [sram, *_] = state_data(Shown(result, wants_vendors=True))["schedule"]["memories"]
    remarks = {row["label"]: row["compared"] for row in sram["largest"]["rows"] if row["kind"] == "tensor"}
    rolling = {f"#{each.operators[0]} Conv": each.size for each in result.buffers if each.kind == "rolling"}
    assert (
        remarks == {label: f"A rolling buffer of {format_bytes(rolling[label])}" for label in remarks} != {}
    )


def test_folding_everything_but_one_partition():
    def kinds(**fold):
        return [box["kind"] for box in folded(smallest_result(), "partition", **fold)["boxes"][1:-1]]

    assert (
        kinds(everything=True, toggled=[])
        == kinds(everything=False, toggled=[2])
        == ["group", "node", "node"]
    )
    assert kinds(everything=True, toggled=[2]) == ["node"] * 6


def test_the_timelines_buffers_hold_its_bars():
    timeline, data = smallest_result().timeline, timeline_data(smallest_result())
    for (name, dtype), buffer in zip(data["columns"], data["buffers"], strict=True):
        assert np.array_equal(np.frombuffer(buffer, dtype), getattr(timeline, name))


@pytest.mark.parametrize(("buffering", "recomputed_rows"), [("rolling", 0), ("recompute", 1)])
def test_halos_and_recomputed_rows_are_marked(buffering, recomputed_rows):
    # The last part has a window of 3 at stride 2, so its stripes share one row.
    walk = smallest_result().with_stripes(0, (1, 4, 24, 4), buffering).walk(0)
    steps, last = list(stripe_steps(walk)), len(walk.parts) - 1
    assert [step.reads[0].rows_again for step in steps if step.part == last] == [0, 1, 1, 1, 1, 1]
    assert [step.stripe for step in steps if step.part == last] == [1, 2, 3, 4, 5, 6]
    assert {step.write.rows_again for step in steps if step.part == last - 1 and step.stripe > 1} == {
        recomputed_rows
    }


def test_a_rolling_buffer_holds_every_row_that_is_read():
    walk, held = smallest_result().walk(0), {}
    for step in stripe_steps(walk):
        for read in (read for read in step.reads if read.tensor in held):
            assert set(read.rows) <= held[read.tensor]
        areas = [
            area for area in step.stored if area.kind == "held" and area.left == step.write.columns.start
        ]
        held[step.write.tensor] = {row for area in areas for row in range(area.top, area.bottom)}
        assert len(held[step.write.tensor]) <= walk.tensors[step.write.tensor].rows_held


def test_stripes_says_when_the_output_overwrites_the_input():
    data = stripes_data(in_place_result(), 0)
    assert data["cascade"]["overwrites_input"]
    assert "the output overwrites" in data["remark"]
    assert data["tensors"][-1]["kept"] == "over the input"


def test_a_shared_buffer_names_each_tensor_with_its_own_operator():
    result = in_place_result()
    [sram, flash] = schedule_data(result)["memories"]
    [shared] = [buffer["contents"] for buffer in sram["buffers"] if len(buffer["contents"]) > 1]
    assert [(each["operator"], each["name"]) for each in shared] == [
        (None, "image"),
        (1, result.operators[1].output),
    ]
    assert sum(row["size"] for row in flash["largest"]["rows"]) == sum(
        each["size"] for each in flash["buffers"]
    )


def test_vela_gets_no_tick_if_its_file_misses_another_limit():
    result = nv.compile(small_model(), TARGET, "1M", flash="64K")
    large = VelaFigures("5.2.0", (), 1000, 1000, True, flash_bytes=100_000)
    own, velas, flash = result_data(replace(result, vela=large))["verdict"][:3]
    assert (own["tone"], velas["tone"], flash["tone"]) == ("good", "bad", "good")
    assert flash["text"].endswith(f"{format_bytes(result.verdict.check('flash').margin)} to spare")


def test_a_figure_does_not_hide_a_limit_that_is_missed():
    result = nv.compile(small_model(), TARGET, "1M", flash="1K")
    assert result.verdict.check("flash").message in wording.memories(result)
