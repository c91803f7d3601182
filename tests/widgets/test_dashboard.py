"""Every view, driven in Voila at 900 px."""

import json
import re
import urllib.request
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import npuviz as nv
from npuviz.text.units import MIB, format_bytes
from npuviz.views.explorer.vendor import with_vendor
from tests import browsing
from tests.explorer_models import (
    AWKWARD_NAMES,
    POOL,
    TARGET,
    awkward_model,
    save_dynamic_onnx,
    small_model,
    smallest_result,
)
from tests.shared import shared_model, shared_path
from tests.widgets import journeys

pytestmark = pytest.mark.xdist_group("browser")


def kernel_id(tab):
    return json.loads(tab.page.locator("#jupyter-config-data").text_content())["kernelId"]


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
    tab.control("Find an operator").fill("MaxPool")
    expect(tab.explorer.get_by_text("1 found")).to_be_visible()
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
    expect(panel).not_to_contain_text("cpu=")
    expect(panel.get_by_role("button", name="Unpin")).to_be_focused()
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
    tab.explorer.get_by_role("button", name="Apply", exact=True).first.dblclick()
    expect(tab.explorer.get_by_role("button", name="Applied")).to_be_focused()
    expect(tab.part("verdict")).to_contain_text("✔ npuviz's schedule")
    tab.set_budget("9K")
    expect(tab.explorer.get_by_role("button", name="Applied")).to_have_count(0)
    tab.click("Undo")
    expect(tab.control("SRAM size")).to_have_value("9 KiB")
    expect(tab.explorer.get_by_role("button", name="Undo")).to_be_disabled()
    expect(tab.part("verdict")).to_contain_text("✖ npuviz's schedule")


def test_the_report_is_downloaded(tab):
    downloads = []
    tab.page.on("download", lambda download: downloads.append(download.suggested_filename))
    tab.control("Export").press("ArrowDown")
    tab.page.keyboard.press("Escape")
    report = json.loads(tab.export("json").path().read_text())
    assert downloads == [f"small-{TARGET}.json"]
    assert report["sram_bytes"] == nv.compile(small_model(), TARGET, "1M").sram_bytes


def test_exports_show_what_the_screen_does(tab, browser, tmp_path):
    journeys.type_sizes_and_press_enter(tab)
    tab.open_view("Timeline")
    tab.click("Zoom in")
    tab.open_view("Memory")
    tab.explorer.locator("select[aria-label=Memory]").select_option("flash")
    expect(tab.part("peak")).to_contain_text("Constants of #1 Conv")
    assert "Flash use of small.tflite" in tab.export("svg").path().read_text()

    tab.export("html").save_as(tmp_path / "page.html")
    tab.explorer.locator("select[aria-label=Memory]").select_option("sram")
    page = browsing.Tab(browser, (tmp_path / "page.html").as_uri())
    expect(page.part("header")).to_contain_text(re.compile("memory mode Shared_Sram.*SRAM limit 9 KiB"))
    expect(page.part("verdict")).to_contain_text("Vela needs")
    expect(page.explorer.locator("select[aria-label=Memory]")).to_have_value("flash")
    expect(page.open_view("Timeline").locator(".nv-plot")).to_have_attribute("data-zoom", "1.50")
    page.open_view("Stripes")
    for key in ("End", "Home", "ArrowRight"):
        page.control("Schedule").press(key)
    expect(page.control("Stripe height")).to_have_value("6")
    page.page.close()
    assert page.problems == []


def test_the_page_asks_for_a_dynamic_shape_and_for_weights(tab, tmp_path):
    model, weights = save_dynamic_onnx(tmp_path)
    tab.upload(model)
    expect(tab.control("Input shape")).to_have_value("1, 3, height, width")
    tab.control("Input shape").fill("1, 3, 24, 32")
    tab.control("Input shape").press("Enter")
    expect(tab.explorer.get_by_role("dialog")).to_contain_text("data/w.bin")
    tab.upload(weights)
    expect(tab.part("inspector")).to_contain_text(re.compile("3.24.32 float32"))
    expect(tab.explorer.get_by_role("dialog")).to_be_hidden()
    tab.click("Estimate as int8")
    expect(tab.part("inspector")).to_contain_text(re.compile("3.24.32 int8"))


def test_a_narrow_dark_window(tab):
    tab.set_budget("8K")
    tab.page.emulate_media(color_scheme="dark")
    tab.page.set_viewport_size({"width": 420, "height": 700})
    expect(tab.explorer).to_have_css("background-color", "rgb(20, 23, 27)")
    for name in ("Memory", "Timeline", "Stripes"):
        panel = tab.open_view(name)
        view, inspector = panel.bounding_box(), tab.part("inspector").bounding_box()
        assert view["width"] > 390
        assert inspector["y"] >= view["y"] + view["height"] - 1
        assert journeys.spilling_parts(panel) == [], name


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


def test_a_compiled_file_opens_on_its_own_npu_with_its_layers(tab):
    path = shared_path("vendors/yolo_fastest_256_vela.tflite")
    result = nv.compile(path)
    tab.open_view("Passes")
    tab.control("Target").select_option("ethos-u85-128")
    tab.upload(path)
    expect(tab.control("Target")).to_have_value(result.compiled_for)
    expect(tab.explorer.get_by_role("tabpanel")).to_contain_text("already compiled")
    expect(tab.open_view("Graph").locator("[data-placement=npu]")).to_have_count(len(result.layers))
    expect(tab.open_view("Memory").locator(".nv-peak tbody tr")).to_have_count(len(result.peak.buffers))
    slowest = max(result.layers, key=lambda layer: layer.npu_cycles)
    expect(tab.open_view("Timeline").locator(".nv-ranking")).to_contain_text(
        f"#{slowest.index} {slowest.type}"
    )
    expect(tab.open_view("Values")).to_contain_text("cannot be run in float")
    expect(tab.open_view("Stripes").locator(".nv-written").first).to_be_visible()
    expect(tab.control("Stripe height")).to_be_disabled()


def test_velas_schedule_is_drawn_in_place_of_ours(tab):
    tab.set_budget("40K")
    expect(tab.part("verdict")).to_contain_text("Vela needs")
    velas = with_vendor(nv.compile(small_model(), TARGET, "40K")).vela.result
    panel = tab.open_view("Memory")
    tab.click("Vela")
    expect(panel).to_contain_text(f"Vela's peak is {format_bytes(velas.peak.live_bytes)}")
    expect(panel.locator(".nv-peak")).to_contain_text("In npuviz's schedule")
    expect(tab.open_view("Timeline").locator(".nv-caption")).to_contain_text(
        f"{len(velas.timeline.lane)} bars"
    )
    tab.click("npuviz")
    expect(tab.open_view("Memory")).not_to_contain_text("Vela")


def test_tabs_are_independent_and_one_that_closes_stops_its_kernel(tab, browser, dashboard):
    other = browsing.Tab(browser, dashboard)
    kernel = f"{dashboard}api/kernels/{kernel_id(other)}"
    other.control("Example").select_option("ds_cnn")
    expect(other.part("name")).to_have_text("ds_cnn")
    other.page.unroute_all()  # Interception would drop the last request of a page that closes.
    other.page.goto("about:blank")
    tab.page.wait_for_function(
        "(url) => window.isGone || !fetch(url).then((reply) => (window.isGone = !reply.ok))",
        arg=kernel,
        polling=200,
    )
    other.page.close()
    tab.set_budget("2M")
    expect(tab.part("name")).to_have_text("small.tflite")


@pytest.mark.parametrize("path", ["", "api/kernels/{kernel}/channels"])
def test_only_requests_for_this_machine_are_served(tab, dashboard, path):
    address = dashboard + path.format(kernel=kernel_id(tab))
    assert tab.page.request.get(address, headers={"Host": "npuviz.example"}).status == 403


def test_a_token_is_asked_for_and_a_stopped_server_is_reported(browser, tmp_path):
    model, _ = save_dynamic_onnx(tmp_path)
    flags = [
        "--input-shape",
        "image=1,3,24,32",
        "--quantise",
        "--memory-mode",
        "Sram_Only",
        "--token",
        "let-me-in",
    ]
    with browsing.serving("dashboard", str(model), *flags) as address:
        with urllib.request.urlopen(address) as reply:
            assert urlsplit(reply.url).path == "/login"
        tab = browsing.Tab(browser, f"{address}?token=let-me-in")
        expect(tab.control("Memory mode").locator(":checked")).to_have_text("Sram_Only")
        expect(tab.part("inspector")).to_contain_text(re.compile("3.24.32 int8"))
    expect(tab.explorer.get_by_role("alert")).to_contain_text("run npuviz dashboard again")
    tab.set_budget("64K")
    expect(tab.control("SRAM size")).to_have_value("no limit")
    tab.page.close()
