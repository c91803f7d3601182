"""Advice in the explorer holds only for the request that it was found for."""

import shlex
from dataclasses import replace

import pytest

import npuviz as nv
from npuviz.text.units import KIB
from npuviz.widgets import adviser
from tests.explorer_models import TARGET, small_model
from tests.widgets.asking import answer, ask


@pytest.fixture(scope="module")
def advice():
    model = nv.Model(replace(small_model().graph, name="small (1).tflite"))
    return nv.advise(nv.compile(model, TARGET, "8K"), vela=False)


@pytest.fixture
def explorer(advice, monkeypatch):
    monkeypatch.setattr(adviser, "advise", lambda result, progress: advice)
    return nv.explore(advice.baseline)


@pytest.fixture
def card(explorer, advice):
    """One that edits the model."""
    index = next(index for index, each in enumerate(advice) if "resize" in each.changes)
    return {"search": answer(explorer, "advise")["search"], "index": index}


@pytest.mark.parametrize(
    ("change", "arguments"), [("set_budget", {"sram": "9K"}), ("restripe", {"cascade": 0, "stripe_shape": 6})]
)
def test_advice_for_other_settings_cannot_be_applied(explorer, card, change, arguments):
    assert explorer._shown_session["search"] == card["search"]
    answer(explorer, change, **arguments)
    assert explorer._shown_session["search"] is explorer._shown_session["applied"] is None
    assert "other settings" in ask(explorer, "apply_advice", **card)["error"]


def test_applying_twice_takes_one_undo(explorer, advice, card):
    for _ in range(2):
        answer(explorer, "apply_advice", **card)
    assert explorer._shown_session["applied"] == card["index"]
    answer(explorer, "undo")
    assert explorer.result is advice.baseline
    assert not explorer._shown_session["can_undo"]


def test_undo_keeps_later_changes(explorer, advice, card):
    answer(explorer, "apply_advice", **card)
    answer(explorer, "set_target", name="ethos-u55-64")
    answer(explorer, "set_budget", sram="20K")
    answer(explorer, "undo")
    result = explorer.result
    assert (result.model, result.target.name, result.budget_bytes) == (
        advice.baseline.model,
        "ethos-u55-64",
        20 * KIB,
    )


def test_the_download_has_the_name_that_the_command_uses(explorer, advice, card):
    name = answer(explorer, "advised_file", **card, kind="model")["file_name"]
    assert name in shlex.split(advice[card["index"]].vela_command)
