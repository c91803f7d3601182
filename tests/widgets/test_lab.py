"""The explorer in JupyterLab, beside the Python that drives it."""

import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from tests import browsing
from tests.explorer_models import POOL
from tests.shared import shared_model
from tests.widgets import journeys

pytestmark = pytest.mark.xdist_group("browser")

CELLS = (
    "import npuviz as nv\nexplorer = nv.explore({path!r}, sram='1M')\nexplorer",
    "print('seen', explorer.selected, explorer.result.target.name)\nexplorer.selected = 1",
    "nv.explore(explorer.result, view='memory')",
    "import ipywidgets\nipywidgets.HBox([nv.explore(), ipywidgets.Label('beside')])",
    "",
)


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    return tmp_path_factory.mktemp("lab") / "explorer.ipynb"


@pytest.fixture(scope="module")
def lab_tab(browser, notebook, small_file):
    with browsing.serving("lab", str(notebook.parent)) as address:
        cells = [cell.format(path=str(small_file)) for cell in CELLS]
        tab = browsing.open_notebook(browser, address, notebook, cells, height=1100)
        browsing.run_cell(tab, 0)
        yield tab
        tab.page.close()


def test_an_explorer_is_driven_by_mouse_and_by_python(lab_tab):
    tab = lab_tab
    journeys.click_a_node_and_see_the_views_follow(tab)
    journeys.move_the_slider_and_see_cascades_change(tab)
    journeys.step_the_stripes(tab)
    journeys.type_sizes_and_press_enter(tab)
    journeys.change_target_and_see_colours_change(tab)
    expect(browsing.run_cell(tab, 1)).to_contain_text("seen 3 ethos-u85-128")
    expect(tab.part("inspector")).to_contain_text("#1 CONV_2D")

    alone = browsing.run_cell(tab, 2).locator(".npuviz-explorer")
    alone.locator(".nv-peak .nv-link").first.click()
    expect(alone.locator(".nv-inspector")).to_be_visible()
    expect(alone.get_by_role("tab")).to_have_count(0)
    alone.get_by_label("Clear the selection").click()
    expect(tab.node(1)).to_have_attribute("aria-current", "true")
    assert tab.problems == []


def save_until_it_says(tab, notebook, words):
    for _ in range(60):
        tab.page.wait_for_timeout(1000)
        with tab.page.expect_response(
            lambda reply: reply.request.method == "PUT" and "contents" in reply.url
        ):
            tab.page.locator(".jp-NotebookPanel-toolbar [data-command='docmanager:save']").first.click()
        if words in str(nbformat.read(notebook, 4).cells[0].outputs):
            return
    pytest.fail(f"The saved notebook never said {words!r}.")


def test_the_figure_follows_the_explorer_and_shows_only_without_the_kernel(browser, lab_tab, notebook):
    expect(lab_tab.page.locator(".jp-CodeCell").first.locator(".jp-OutputArea-child")).to_have_count(2)
    expect(lab_tab.page.locator(".jp-RenderedImage").first).to_be_hidden()
    lab_tab.control("Target").select_option("ethos-n78")
    save_until_it_says(lab_tab, notebook, "small.tflite on ethos-n78")
    shutil.copy(notebook, notebook.with_name("reopened.ipynb"))
    page = browser.new_page()
    page.goto(lab_tab.address.replace(notebook.name, "reopened.ipynb"))
    expect(page.locator(".jp-RenderedImage img").first).to_be_visible()
    page.close()


def test_an_empty_explorer_in_a_box_takes_an_upload(lab_tab, small_file):
    empty = browsing.run_cell(lab_tab, 3).locator(".npuviz-explorer")
    expect(empty.get_by_role("button", name="mobilenet_v2")).to_be_visible()
    assert empty.bounding_box()["width"] > 700
    empty.locator("input[type=file]").set_input_files(small_file)
    expect(empty.locator("[data-placement=cpu]")).to_have_attribute("data-operator", str(POOL))
    assert lab_tab.problems == []


def test_movenet_says_why_an_operator_is_on_the_cpu(lab_tab):
    code = f"nv.check({str(shared_model('movenet_lightning'))!r}, 'ethos-u55-128')"
    lab_tab.page.locator(".jp-CodeCell").nth(4).locator(".cm-content").fill(code)
    explorer = browsing.run_cell(lab_tab, 4).locator(".npuviz-explorer")
    expect(explorer.locator("[data-placement=cpu]")).to_have_count(29)
    expect(explorer.get_by_role("tab")).to_have_text(["Graph", "Support", "Values"])
    explorer.locator('[data-operator="0"]').click()
    expect(explorer.locator(".nv-inspector .nv-reason")).to_contain_text("CAST")
    assert lab_tab.problems == []


def test_a_restarted_kernel_is_reported(lab_tab):
    lab_tab.page.locator(".jp-NotebookPanel-toolbar [data-command='notebook:restart-kernel']").first.click()
    lab_tab.page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(lab_tab.explorer.get_by_role("alert")).to_contain_text("Run this cell again")
    lab_tab.set_budget("77K")
    expect(lab_tab.control("SRAM size")).not_to_have_value("77 KiB")
    assert lab_tab.problems == []
