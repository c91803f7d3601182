"""Every view, driven in Voila at 900 px."""

import json
import re

import pytest
from playwright.sync_api import expect

import npuviz as nv
from npuviz.text.units import MIB, format_bytes
from tests import browsing
from tests.explorer_models import AWKWARD_NAMES, POOL, TARGET, awkward_model, small_model, smallest_result
from tests.shared import shared_model
from tests.widgets import journeys

pytestmark = pytest.mark.xdist_group("browser")


def test_the_views_are_linked(tab):
    journeys.click_a_node_and_see_the_views_follow(tab)
    journeys.zoom_the_timeline(tab)
    journeys.change_target_and_see_colours_change(tab)


def test_stripes_follow_the_slider_and_can_be_changed(tab):
    journeys.move_the_slider_and_see_cascades_change(tab)
    journeys.step_the_stripes(tab)
    tab.control("Stripe height").fill("6")
    tab.control("Stripe height").press("Enter")
    rolling = smallest_result().with_stripes(0, 6)
    expect(tab.part("cost")).to_contain_text(format_bytes(rolling.cascades[0].sram_bytes))
    tab.control("Buffering").select_option("recompute")
    recomputing = rolling.with_stripes(0, buffering="recompute")
    expect(tab.part("cost")).to_contain_text(format_bytes(recomputing.cascades[0].sram_bytes))


def test_the_graph_is_searched_folded_and_recoloured(tab):
    tab.control("Find an operator").fill("pool")
    expect(tab.node(0)).to_have_class(re.compile("nv-faded"))
    tab.control("Find an operator").fill("")
    tab.click("Next CPU operator")
    expect(tab.node(POOL)).to_have_attribute("aria-current", "true")
    tab.control("Colour by").select_option("Cycles")
    assert tab.node(0).get_attribute("fill") != tab.node(5).get_attribute("fill")
    tab.control("Colour by").select_option("Partition")
    tab.control("Fold").select_option("partition")
    expect(tab.node(0)).to_contain_text("4 operators")
    tab.node(0).dblclick()
    expect(tab.node(1)).to_be_visible()
    tab.control("Fold").select_option("")


def test_support_compares_targets_and_pins(tab):
    panel = tab.open_view("Support")
    expect(panel.locator("[data-row]").first).to_have_attribute("data-row", str(POOL))
    tab.control("Compare with").select_option("ethos-u85-128")
    expect(panel.locator(f'[data-row="{POOL}"] .nv-badge')).to_have_text(["CPU", "NPU"])
    tab.click("Remove ethos-u85-128")
    tab.click("Pin to CPU")
    expect(tab.part("verdict")).to_contain_text("4 of 6 operators")
    tab.control("Filter operators").fill("pool")
    expect(panel.locator("[data-row]")).to_have_count(1)
    tab.control("Filter operators").fill("")


def test_a_point_is_adopted_and_memory_shows_its_peak(tab):
    panel = tab.open_view("Trade-off")
    expect(panel.locator('[aria-label^="Vela, this budget"]')).to_be_visible()
    expect(tab.part("verdict")).to_contain_text("Vela needs")
    tab.control("Overlay").select_option("ethos-u55-32")
    expect(panel.locator('[aria-label^="Unstriped on ethos-u55-32"]')).to_be_visible()
    tab.click("Remove ethos-u55-32")
    panel.locator('[data-point="0"]').press("Enter")
    result = smallest_result()
    expect(tab.part("verdict")).to_contain_text(f"schedule needs {format_bytes(result.sram_bytes)}")
    expect(tab.open_view("Memory").locator(".nv-peak tbody tr")).to_have_count(len(result.peak.buffers))


def test_a_pass_is_switched_off(tab):
    panel = tab.open_view("Passes")
    panel.locator("[data-stage=in_place]").click()
    tab.control("Run In place").uncheck()
    expect(panel).to_contain_text("In place is switched off.")


def test_advice_is_applied_and_undone(tab):
    tab.set_budget("8K")
    tab.open_view("Advice")
    expect(tab.part("verdict")).to_contain_text("✖ npuviz's schedule")
    assert journeys.cut_off_parts(tab) == []
    tab.click("Apply")
    expect(tab.part("verdict")).to_contain_text("✔ npuviz's schedule")
    tab.click("Undo")
    expect(tab.part("verdict")).to_contain_text("✖ npuviz's schedule")


def test_the_report_is_downloaded(tab):
    with tab.page.expect_download() as download:
        tab.control("Export").select_option("json")
    assert download.value.suggested_filename == f"small-{TARGET}.json"
    report = json.loads(download.value.path().read_text())
    assert report["sram_bytes"] == nv.compile(small_model(), TARGET, "1M").sram_bytes


def test_bad_input_shows_its_error_and_keeps_the_model(tab, tmp_path):
    (tmp_path / "notes.tflite").write_text("not a model")
    tab.upload(tmp_path / "notes.tflite")
    expect(tab.explorer.get_by_role("alert")).to_contain_text("notes.tflite")
    tab.set_budget("plenty")
    expect(tab.explorer.get_by_role("alert")).to_contain_text("Cannot read 'plenty' as a size")
    expect(tab.control("SRAM size")).to_have_value("1024 KiB")
    expect(tab.part("name")).to_have_text("small.tflite")


def test_a_file_of_50_megabytes_is_uploaded(tab, small_file, tmp_path):
    (tmp_path / "large.tflite").write_bytes(small_file.read_bytes() + bytes(50 * MIB))
    tab.upload(tmp_path / "large.tflite")
    expect(tab.part("name")).to_have_text("large.tflite")


def test_awkward_names_stay_text_and_nothing_is_cut_off(tab, tmp_path):
    awkward_model().save(tmp_path / "<b>$x$.tflite")
    tab.upload(tmp_path / "<b>$x$.tflite")
    tab.set_budget("8K")
    for operator, name in enumerate(AWKWARD_NAMES[:4]):
        tab.node(operator).click()
        expect(tab.part("inspector")).to_contain_text(name)
    expect(tab.open_view("Advice")).to_contain_text("<b>$x$.tflite")
    for view in ("Advice", *journeys.VIEWS):
        tab.open_view(view)
        expect(tab.explorer.locator("img, b, script, mjx-container")).to_have_count(0)
        assert journeys.cut_off_parts(tab) == [], view
    assert tab.page.evaluate("window.hacked") is None


def test_movenet_says_why_an_operator_is_on_the_cpu(tab):
    tab.upload(shared_model("movenet_lightning"))
    expect(tab.explorer.locator("[data-placement=cpu]")).to_have_count(29)
    tab.node(0).click()
    expect(tab.part("inspector").locator(".nv-reason")).to_contain_text("CAST")


def test_a_compiled_file_says_why_it_has_no_schedule(tab):
    tab.open_view("Passes")
    tab.upload(shared_model("person_detect_vela"))
    for view in journeys.VIEWS[2:]:
        expect(tab.open_view(view)).to_contain_text("already compiled")


def test_two_tabs_are_independent(tab, browser, dashboard):
    other = browsing.Tab(browser, dashboard)
    other.control("Example").select_option("ds_cnn")
    expect(other.part("name")).to_have_text("ds_cnn")
    other.page.close(run_before_unload=True)
    tab.set_budget("2M")
    expect(tab.part("name")).to_have_text("small.tflite")
