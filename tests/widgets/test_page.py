"""The explorer as one file, with no Python and no network."""

import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import npuviz as nv
from npuviz.text.units import format_bytes
from npuviz.views.explorer.state import Shown
from npuviz.widgets import bundle
from npuviz.widgets.page import page_data, standalone_html
from npuviz.widgets.screen import Screen
from tests import browsing, firefox
from tests.explorer_models import (
    AWKWARD_NAMES,
    MARKUP,
    TARGET,
    awkward_model,
    in_place_result,
    small_model,
    smallest_result,
)
from tests.widgets import journeys

in_browser = pytest.mark.xdist_group("browser")


@pytest.fixture
def open_page(browser, tmp_path):
    tabs = []

    def opened(result, **options):
        result.save_html(tmp_path / "page.html")
        tabs.append(browsing.Tab(browser, (tmp_path / "page.html").as_uri(), **options))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.close()
        assert tab.problems == []


@in_browser
def test_selection_zoom_and_schedules_work_offline(open_page):
    tab = open_page(nv.compile(small_model(), TARGET), offline=True)
    journeys.click_a_node_and_see_the_views_follow(tab)
    journeys.zoom_the_timeline(tab)
    journeys.move_the_slider_and_see_cascades_change(tab)
    journeys.step_the_stripes(tab)
    expect(tab.part("verdict")).to_contain_text(format_bytes(smallest_result().sram_bytes))
    points = tab.open_view("Trade-off").locator("[data-point]")
    assert 3 <= points.count() == int(tab.control("Schedule").get_attribute("max")) + 1
    points.nth(1).press("Enter")
    expect(points.nth(1)).to_have_attribute("aria-pressed", "true")
    tab.open_view("Graph")
    tab.control("Fold").select_option("partition")
    expect(tab.node(0)).to_contain_text("4 operators")


@in_browser
def test_a_shared_buffer_selects_the_operator_that_it_names(open_page):
    tab = open_page(in_place_result())
    expect(tab.open_view("Stripes")).to_contain_text("the output overwrites")
    plot = tab.open_view("Memory").locator(".nv-plot")
    box = plot.bounding_box()
    point = {"x": box["width"] * 0.8, "y": box["height"] / 2}
    plot.hover(position=point)
    expect(tab.part("tooltip")).to_contain_text(re.compile("^Output of #1 .*Shared with The model's input"))
    plot.click(position=point)
    expect(tab.part("inspector").locator("h3")).to_contain_text("#1 ")


@in_browser
def test_awkward_names_stay_text(open_page):
    tab = open_page(nv.compile(awkward_model(), TARGET, optimise="size"), width=900, color_scheme="dark")
    for operator, name in enumerate(AWKWARD_NAMES[:4]):
        tab.node(operator).click()
        expect(tab.part("inspector")).to_contain_text(name)
    for view in journeys.VIEWS:
        tab.open_view(view)
        expect(tab.page.locator("img, b")).to_have_count(0)
        expect(tab.explorer.get_by_role("alert")).to_have_count(0)
        assert journeys.cut_off_parts(tab) == [], view
    assert MARKUP in tab.page.title()


@in_browser
def test_a_large_graph_is_sketched_while_it_moves_and_can_be_clicked_afterwards(open_page):
    builder = nv.GraphBuilder("long")
    x = builder.input((1, 2, 2, 1))
    for _ in range(410):
        x = builder.max_pool(x, 1)
    tab = open_page(nv.compile(builder.build(x), "neon"))
    expect(tab.part("sketch")).to_be_hidden()
    assert tab.node(0).locator("text:visible").bounding_box()["height"] >= 10
    tab.page.clock.install()
    tab.page.clock.pause_at("2100-01-01")
    tab.control("Find an operator").fill("#300")
    tab.control("Find an operator").press("Enter")
    tab.page.clock.run_for(50)
    expect(tab.part("sketch")).to_be_visible()
    tab.page.clock.resume()
    expect(tab.part("sketch")).to_be_hidden()
    tab.node(301).click()
    expect(tab.part("inspector").locator("h3")).to_have_text("#301 MAX_POOL_2D")


_EVERY_VIEW = """(async () => {
  const pause = () => new Promise((done) => setTimeout(done, 150));
  while (!document.querySelector("[data-operator]")) await pause();
  document.querySelector('[data-operator="4"]').dispatchEvent(new MouseEvent("click", { bubbles: true }));
  const seen = { inspector: document.querySelector(".nv-inspector h3").textContent };
  for (const tab of document.querySelectorAll("[role=tab]:not([hidden])")) {
    tab.click();
    await pause();
    const panel = document.querySelector("[role=tabpanel]");
    const canvas = panel.querySelector(".nv-plot canvas");
    const pixels = () => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    while (canvas && !pixels().some(Boolean)) await pause();
    seen[tab.textContent] = panel.clientHeight > 200 && panel.querySelectorAll("*").length > 20;
  }
  return seen;
})()"""


@in_browser
def test_every_view_is_drawn_in_firefox(tmp_path):
    if firefox.FIREFOX is None:
        pytest.skip("there is no firefox on the PATH")
    smallest_result().save_html(tmp_path / "page.html")
    seen, errors = firefox.evaluate_in_firefox((tmp_path / "page.html").as_uri(), _EVERY_VIEW)
    assert seen == {"inspector": "#4 MAX_POOL_2D"} | dict.fromkeys(journeys.VIEWS, True)
    assert errors == []


@in_browser
def test_a_dashboard_whose_widget_is_not_found_loads_again_twice(browser, tmp_path):
    count = "<script>document.title = sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1</script>"
    retry = f'<script type="module">{bundle.script("retry.js")}</script>'
    (tmp_path / "page.html").write_text(f"{count}{retry}Error displaying widget: model not found")
    page = browsing.Tab(browser, (tmp_path / "page.html").as_uri()).page
    expect(page).to_have_title("3")
    page.wait_for_function("sessionStorage.getItem('npuviz-retries') === '3'")
    assert page.title() == "3"
    page.close()


def test_no_name_reaches_the_file_as_markup():
    text = standalone_html(nv.compile(awkward_model(), TARGET))
    assert "<img" not in text
    assert text.count("</script>") == 2


def test_the_page_holds_no_weights():
    graph = small_model().graph
    weights = [tensor for tensor in graph.tensors.values() if tensor.is_constant]
    other = nv.Model(graph.substituted({old: replace(old, data=old.data[::-1].copy()) for old in weights}))
    pages = [page_data(Screen(Shown(nv.compile(model, "neon")))) for model in (small_model(), other)]
    assert other.to_bytes() != small_model().to_bytes()
    assert json.dumps(pages[0]) == json.dumps(pages[1])


def test_a_schedule_that_the_user_fixed_is_the_one_that_opens():
    fixed = smallest_result().with_stripes(0, 5)
    first, *others = (saved["result"] for saved in page_data(Screen(Shown(fixed)))["schedules"])
    assert (first["point"], first["current"]["sram_bytes"]) == (None, fixed.sram_bytes)
    assert {0, len(fixed.frontier) - 1} <= {schedule["point"] for schedule in others}


def test_a_saved_page_holds_values_only_when_asked(tmp_path):
    result = nv.compile("ds_cnn", TARGET)
    result.save_html(tmp_path / "plain.html")
    result.save_html(tmp_path / "values.html", values=nv.quantisation_error(result.model, progress=False))
    plain, with_values = ((tmp_path / name).stat().st_size for name in ("plain.html", "values.html"))
    assert with_values > plain + 10_000
