"""The widget from Python, and its replies to a front end."""

import base64
import gc
import weakref

import ipywidgets
import pytest

import npuviz as nv
from npuviz.text.units import KIB
from npuviz.widgets import session
from npuviz.widgets.changes import CHANGES
from npuviz.widgets.downloads import EXPORTS
from tests.explorer_models import POOL, TARGET, awkward_model, small_model, smallest_result


@pytest.fixture
def explorer():
    return nv.explore(nv.compile(small_model(), TARGET))


def ask(explorer, request, buffers=(), **arguments):
    replies = []
    explorer.send = lambda content, attached=None: replies.append(content | {"buffers": attached})
    explorer._reply({"id": 1, "name": request, "args": arguments}, buffers)
    [reply] = replies
    return reply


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
    for budget in explorer._shown_schedule["budget_stops"]:
        assert "error" not in ask(explorer, "set_budget", sram=budget)
        seen.append(weakref.ref(explorer.result))
    gc.collect()
    assert [result() for result in seen if result()] == [explorer.result]
    assert len(ipywidgets.widgets.widget._instances) == widgets


def test_every_choice_of_an_option_can_be_set(explorer):
    [option, *_] = explorer._shown_support["target"]["options"]
    ask(explorer, "set_option", name=option["name"], choice=option["choices"].index("Sram_Only"))
    assert explorer.result.target.parameters["memory_mode"] == "Sram_Only"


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


@pytest.mark.parametrize(
    ("size", "offset", "complaint"), [(0, 0, "empty"), (100, 50, "interrupted"), (3 << 30, 0, "limit")]
)
def test_a_bad_upload_keeps_the_model(explorer, size, offset, complaint):
    before = explorer.result
    assert complaint in ask(explorer, "upload", [b""], name="m.tflite", size=size, offset=offset)["error"]
    assert explorer.result is before


def test_a_fault_is_answered_too(explorer, monkeypatch):
    monkeypatch.setitem(CHANGES, "adopt", lambda result, point: 1 / point)
    assert "ZeroDivisionError" in ask(explorer, "adopt", point=0)["error"]


def test_velas_figures_for_an_earlier_budget_are_dropped(explorer, monkeypatch):
    def slow_vela(result):
        explorer.result = result.with_sram("32K")
        return nv.with_vela(result)

    monkeypatch.setenv("NPUVIZ_VELA", "no-such-program")
    monkeypatch.setattr(session, "with_vela", slow_vela)
    ask(explorer, "vela")
    assert (explorer.result.budget_bytes, explorer.result.vela) == (32 * KIB, None)
    assert explorer._shown_vela["verdict"]["text"] == "Vela is not installed"


def test_every_export_is_a_file_of_its_kind():
    explorer = nv.explore(nv.compile(awkward_model(), TARGET))
    starts = {
        "html": b"<!doctype",
        "csv": b"\xef\xbb\xbf",
        "png": b"\x89PNG",
        "svg": b"<?xml",
        "pdf": b"%PDF",
    }
    for kind in EXPORTS:
        reply = ask(explorer, "export", kind=kind, view="memory")
        assert reply["buffers"][0].startswith(starts.get(kind, b"{"))
        assert not set(reply["answer"]["file_name"]) & set('/<>"')
