"""What a user does alike in Voila, in JupyterLab and in a saved page. Each starts from the small model."""

import re

from playwright.sync_api import expect

from tests.explorer_models import POOL, smallest_result

VIEWS = ("Graph", "Support", "Memory", "Timeline", "Stripes", "Trade-off", "Passes")

_CUT_OFF = """(root) => {
  const edge = root.getBoundingClientRect().right + 1;
  const parts = root.querySelectorAll(":is(.nv-header, .nv-verdict, .nv-tabs, .nv-toolbar, .nv-footer) *");
  const wide = [...root.querySelectorAll(".nv-toolbar, .nv-footer, .nv-scroll")];
  return [
    ...[...parts].filter((part) => part.checkVisibility() && part.getBoundingClientRect().right > edge),
    ...wide.filter((part) => part.scrollWidth > part.clientWidth + 1),
  ].map((part) => part.className);
}"""


_SPILLING = """(panel) => [panel, ...panel.querySelectorAll(".nv-stage")]
  .filter((part) => part.scrollHeight > part.clientHeight + 1)
  .map((part) => part.className)"""


def cut_off_parts(tab):
    return tab.explorer.evaluate(_CUT_OFF)


def spilling_parts(panel):
    """Those that are too short for what they hold, which then covers the next part."""
    return panel.evaluate(_SPILLING)


def click_a_node_and_see_the_views_follow(tab):
    tab.open_view("Graph")
    expect(tab.node(POOL)).to_have_attribute("data-placement", "cpu")
    assert tab.node(POOL).get_attribute("fill") != tab.node(0).get_attribute("fill")
    tab.node(POOL).click()
    expect(tab.part("inspector")).to_contain_text(f"#{POOL} MAX_POOL_2D")
    expect(tab.part("inspector").locator(".nv-reason").first).to_contain_text(re.compile("stride", re.I))
    selected_row = tab.open_view("Support").locator("[aria-selected=true]")
    expect(selected_row).to_have_attribute("data-row", str(POOL))
    expect(tab.open_view("Timeline").locator(".nv-caption")).to_contain_text(f"#{POOL} MAX_POOL_2D: 1 bar")
    tab.part("inspector").get_by_role("button", name="#3 CONV_2D").click()
    expect(tab.part("caption")).to_contain_text("#3 CONV_2D")


def move_the_slider_and_see_cascades_change(tab):
    slider = tab.part("budget").locator("input[type=range]")
    slider.press("End")
    panel = tab.open_view("Stripes")
    expect(panel).to_contain_text("Nothing runs in stripes")
    slider.press("Home")
    expect(panel.get_by_label("Cascade", exact=True)).to_contain_text("Cascade 0: #0-3")
    tab.settle()


def step_the_stripes(tab):
    panel = tab.open_view("Stripes")
    panel.get_by_label("Stripe", exact=True).first.press("Home")
    expect(tab.part("position")).to_contain_text(re.compile("^Step 1 of .*stripe 1 of"))
    expect(tab.part("step")).to_contain_text(re.compile("#0 Conv.*Writes rows? 0"))
    for kind in ("held", "written"):
        drawn = panel.locator(f".nv-area.nv-{kind}").first.evaluate(
            "(i) => getComputedStyle(i).backgroundColor"
        )
        expect(panel.locator(f".nv-swatch.nv-{kind}")).to_have_css("background-color", drawn)
    before = tab.part("shelf").inner_html()
    tab.click("Next stripe")
    expect(tab.part("position")).to_contain_text(re.compile("^Step 2 of"))
    assert tab.part("shelf").inner_html() != before
    tab.click("Play")
    expect(tab.part("position")).not_to_contain_text(re.compile("^Step 2 of"))
    tab.click("Pause")


def type_sizes_and_press_enter(tab):
    """A bare number is in the unit that the box showed."""
    tab.set_budget("8K")
    tab.set_budget("9")
    expect(tab.control("SRAM size")).to_have_value("9 KiB")
    expect(tab.part("verdict").locator(".nv-bad").first).to_be_visible()
    tab.open_view("Stripes")
    tab.control("Stripe height").fill("6")
    tab.control("Stripe height").press("Enter")
    rolling = smallest_result().with_stripes(0, 6).cascades[0]
    expect(tab.part("cost")).to_contain_text(f"{rolling.stripes} stripes")
    expect(tab.control("Stripe height")).to_be_focused()


def change_target_and_see_colours_change(tab):
    tab.open_view("Graph")
    warm = tab.node(POOL).get_attribute("fill")
    tab.control("Target").select_option("ethos-u85-128")
    expect(tab.node(POOL)).to_have_attribute("data-placement", "npu")
    assert tab.node(POOL).get_attribute("fill") == tab.node(0).get_attribute("fill") != warm


def zoom_the_timeline(tab):
    plot = tab.open_view("Timeline").locator(".nv-plot")
    slowest = max(smallest_result().operators, key=lambda operator: operator.seconds).index
    tab.click(f"Go to #{slowest}")
    expect(tab.part("caption")).to_contain_text(f"#{slowest} ")
    expect(plot).not_to_have_attribute("data-zoom", "1.00")
    plot.press("0")
    tab.control("One lane per").select_option("Operator")
    tab.click("Zoom in")
    expect(plot).to_have_attribute("data-zoom", "1.50")
    plot.press("0")
    expect(plot).to_have_attribute("data-zoom", "1.00")
