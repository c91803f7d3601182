"""The widget from Python, and its replies to a front end."""

import base64
import gc
import weakref
from dataclasses import replace

import ipywidgets
import pytest

import npuviz as nv
from npuviz.results.records import RknnFigures, RknnOperator, VelaFigures
from npuviz.text.units import KIB
from npuviz.widgets import session
from npuviz.widgets.changes import CHANGES
from npuviz.widgets.downloads import EXPORTS
from tests.explorer_models import POOL, TARGET, awkward_model, save_dynamic_onnx, small_model, smallest_result
from tests.widgets.asking import answer, ask, choose_option, upload


@pytest.fixture
def explorer():
    return nv.explore(nv.compile(small_model(), TARGET))


def test_it_takes_a_model_a_check_a_result_or_a_run():
    result = smallest_result()
    assert nv.explore(small_model(), sram="64K").result.budget_bytes == 64 * KIB
    assert nv.explore(result.support).result is result.support
    assert nv.explore(result.support, view=" Trade-off").result.frontier == result.frontier
    assert nv.explore(result.simulate()).result is result
    assert nv.explore(result, "rk3588").result.target.name == "rk3588"


@pytest.mark.parametrize(
    "arguments", [{"view": "memry"}, {"target": "ethos"}, {"sram": "lots"}, {"model": 3}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(nv.NpuvizError):
        nv.explore(**arguments)


@pytest.mark.parametrize("trait", [{"selected": 6}, {"selected": "conv"}, {"result": "x"}, {"view": "x"}])
def test_bad_settings_are_refused(explorer, trait):
    with pytest.raises(nv.NpuvizError):
        explorer.set_trait(*trait.popitem())


def test_the_selection_outlasts_a_new_schedule_but_not_a_new_model(explorer):
    other = nv.explore(explorer.result, view="timeline")
    ipywidgets.link((explorer, "selected"), (other, "selected"))
    explorer.selected = -1
    explorer.result = smallest_result()
    assert explorer.selected == other.selected == 5
    explorer.result = nv.compile(awkward_model(), TARGET)
    assert explorer.selected is None


@pytest.mark.parametrize("subject", [smallest_result, lambda: smallest_result().support])
def test_a_result_shows_as_a_widget_a_figure_and_stable_text(subject):
    data, _ = subject()._repr_mimebundle_()
    assert data["text/plain"] == repr(subject())
    assert base64.b64decode(data["image/png"]).startswith(b"\x89PNG")
    assert "application/vnd.jupyter.widget-view+json" in data


def test_moving_the_slider_keeps_no_widgets_and_no_results(explorer):
    widgets, seen = len(ipywidgets.widgets.widget._instances), []
    for budget in explorer._shown_result["budget_stops"]:
        assert "error" not in ask(explorer, "set_budget", sram=budget)
        seen.append(weakref.ref(explorer.result))
    gc.collect()
    assert [result() for result in seen if result()] == [explorer.result]
    assert len(ipywidgets.widgets.widget._instances) == widgets


def test_the_budget_and_the_options_follow_from_target_to_target(explorer):
    answer(explorer, "set_budget", sram="384K")
    choose_option(explorer, "memory_mode", "Sram_Only")
    choose_option(explorer, "host", "cortex-m85")
    for name in ("rk3588", "ethos-u65-256", "ethos-n78", "ethos-u55-256"):
        answer(explorer, "set_target", name=name)
    parameters = explorer.result.target.parameters
    assert (parameters["memory_mode"], parameters["host"]) == ("Sram_Only", "cortex-m85")
    assert explorer.result.budget_bytes == 384 * KIB


def test_an_option_that_cannot_follow_is_named():
    target = nv.target(TARGET, system_config="Ethos_U55_Deep_Embedded", memory_mode="Sram_Only")
    explorer = nv.explore(small_model(), target)
    assert (
        "in place of Ethos_U55_Deep_Embedded"
        in answer(explorer, "set_target", name="ethos-u85-128")["notice"]
    )
    assert explorer.result.target.parameters["memory_mode"] == "Sram_Only"


def test_a_board_is_on_the_menu_and_stays_as_it_was_built(explorer):
    choose_option(explorer, "memory_mode", "Sram_Only")
    assert "grove-vision-ai-v2" in explorer._setup["targets"][1]["choices"]
    answer(explorer, "set_target", name="grove-vision-ai-v2")
    assert explorer.result.target.parameters == nv.target("grove-vision-ai-v2").parameters


def test_a_budget_beyond_the_chips_sram_says_so():
    explorer = nv.explore(small_model(), "rk3588", "512K")
    [sram, *_] = explorer._shown_schedule["memories"]
    assert (sram["budget_label"], sram["budget"]) == ("The chip's SRAM", 384 * KIB)
    assert explorer._shown_result["budget_cap"] == "The chip has 384 KiB"


def test_a_pin_by_type_is_lifted_for_one_operator():
    explorer = nv.explore(nv.check(small_model(), TARGET, cpu="CONV_2D"))
    ask(explorer, "pin", operator=1, pinned=False)
    assert [row.index for row in explorer.result.operators if row.placement == "npu"] == [1]


def test_a_new_model_keeps_the_hardware_and_drops_the_pins():
    explorer = nv.explore(nv.compile(small_model(), "ethos-u55-64", "64K", cpu=[0, POOL]))
    ask(explorer, "open_example", name="ds_cnn")
    result = explorer.result
    assert (result.model.name, result.target.name, result.budget_bytes) == (
        "ds_cnn",
        "ethos-u55-64",
        64 * KIB,
    )
    assert result.operators[0].placement == "npu"


@pytest.mark.parametrize(("size", "offset", "complaint"), [(100, 50, "interrupted"), (3 << 30, 0, "limit")])
def test_a_bad_upload_is_refused(explorer, size, offset, complaint):
    assert complaint in ask(explorer, "upload", [b""], name="m.tflite", size=size, offset=offset)["error"]


def test_an_empty_file_keeps_the_model(explorer):
    before = explorer.result
    answer(explorer, "upload", [b""], name="m.tflite", size=0, offset=0)
    assert "empty" in ask(explorer, "open_uploaded", names=["m.tflite"])["error"]
    assert explorer.result is before


def test_a_model_and_its_weights_are_dropped_together_and_a_wrong_shape_is_typed_again(explorer, tmp_path):
    assert upload(explorer, *reversed(save_dynamic_onnx(tmp_path)))["missing"]["input"] == "image"
    assert "whole numbers" in ask(explorer, "open_uploaded", shapes={"image": "1, 3, height, 8"})["error"]
    answer(explorer, "open_uploaded", shapes={"image": "1x3x8x8"})
    assert (explorer.result.model.paths, explorer.result.model.inputs[0].size) == (("dynamic.onnx",), 192)


def test_a_fault_is_answered_too(explorer, monkeypatch):
    monkeypatch.setitem(CHANGES, "adopt", lambda result, point: 1 / point)
    assert "ZeroDivisionError" in ask(explorer, "adopt", point=0)["error"]


@pytest.mark.parametrize(
    "change",
    [
        lambda result: result.with_sram("32K"),
        lambda result: result.recompiled(cpu=[1]),
        lambda result: result.recompiled(target="ethos-n78"),
    ],
)
def test_velas_figures_for_an_earlier_request_are_dropped(explorer, monkeypatch, change):
    def slow_vela(result):
        explorer.result = change(result)
        return replace(result, vela=VelaFigures("5.2.0", (), 1000, 1000, True))

    monkeypatch.setattr(session, "with_vendor", slow_vela)
    answer(explorer, "run_vendor")
    assert explorer.result.vela is None


def test_vela_is_not_asked_about_a_target_that_it_does_not_know(explorer):
    answer(explorer, "set_target", name="ethos-n78")
    answer(explorer, "run_vendor")
    assert explorer.result.vela is explorer._shown_vendor is None


def test_the_rockchip_toolkits_figures_stand_beside_ours(monkeypatch):
    explorer = nv.explore(small_model(), "rk3588")
    operators = [RknnOperator(index, "npu", ("Conv",), (), 100, None, None) for index in range(6)]
    operators[1] = RknnOperator(1, "cpu", ("Conv",), ("Conv",), None, None, None)
    figures = RknnFigures(None, "2.3.2", 4 * KIB, KIB, 500, None, (1,), True, tuple(operators))
    monkeypatch.setattr(session, "with_rknn", lambda result: replace(result, rknn=figures))
    answer(explorer, "run_rknn")
    vendor = explorer._shown_vendor
    assert vendor["verdict"]["text"] == "RKNN-Toolkit2: 1 operator off the NPU, 4 KiB of tensors, 500 cycles"
    assert (vendor["placements"][1]["placement"], vendor["operators"][1]) == (
        "cpu",
        "RKNN-Toolkit2: Conv on the CPU.",
    )


def test_a_built_file_is_offered_only_where_npuviz_can_build(explorer, tmp_path):
    assert "not yet on hardware" in explorer._shown_result["exports"][0]["label"]
    file = answer(explorer, "export", kind="h")
    (tmp_path / file["file_name"]).write_bytes(file["buffers"][0])
    assert nv.load(tmp_path / "small_npu.h").compiled_for == TARGET
    assert "not yet on hardware" in file["notice"]
    answer(explorer, "set_target", name="ethos-u85-128")
    assert explorer._shown_result["exports"] == list(EXPORTS.items())


def test_every_export_is_a_file_of_its_kind(monkeypatch):
    monkeypatch.setenv("NPUVIZ_VELA", "no-such-program")
    explorer = nv.explore(nv.compile(awkward_model(), TARGET), view="memory")
    starts = {
        "html": b"<!doctype",
        "csv": b"\xef\xbb\xbf",
        "png": b"\x89PNG",
        "svg": b"<?xml",
        "pdf": b"%PDF",
    }
    for kind in EXPORTS:
        reply = ask(explorer, "export", kind=kind)
        assert reply["buffers"][0].startswith(starts.get(kind, b"{"))
        assert not set(reply["answer"]["file_name"]) & set('/<>"')
