"""The explorer's data says what the result does, and JSON can carry it."""

import json

import numpy as np
import pytest

import npuviz as nv
from npuviz.views.explorer.drawing import folded
from npuviz.views.explorer.schedule import schedule_data
from npuviz.views.explorer.state import state_data
from npuviz.views.explorer.stripes import stripes_data
from npuviz.views.explorer.timeline import timeline_data
from npuviz.widgets.page import page_data
from tests.explorer_models import TARGET, small_model, smallest_result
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
    page = json.loads(json.dumps(page_data(result), allow_nan=False))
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
    stops = schedule_data(result)["budget_stops"]
    assert not result.with_sram(stops[0]).fits
    assert stops[-1] is None
    assert len({result.with_sram(stop).point for stop in stops}) == len(result.frontier)


def test_a_new_budget_sends_only_the_schedule():
    result = smallest_result()
    assert state_data(result.with_sram("1M"), result).keys() == {"schedule", "vela"}


def test_a_fit_says_whose_it_is():
    [fit, *_] = schedule_data(smallest_result().with_sram("1K"))["verdict"]
    assert (fit["tone"], fit["text"].split(" needs")[0]) == ("bad", "npuviz's schedule")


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
    walk = stripes_data(smallest_result().with_stripes(0, (1, 4, 24, 4), buffering), 0)
    last = len(walk["parts"]) - 1
    reads = [read for part, _, read in walk["stripes"] if part == last]
    writes = [write for part, write, _ in walk["stripes"] if part == last - 1]
    assert [read[4] for read in reads] == [0, 1, 1, 1, 1, 1]
    assert {write[4] for write in writes[1:]} == {recomputed_rows}
