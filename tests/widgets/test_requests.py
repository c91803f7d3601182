"""The dashboard shows what was asked for: on boards, on other targets and with the user's own input."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import npuviz as nv
from npuviz.text.units import format_bytes
from tests import browsing
from tests.explorer_models import TARGET, small_model

pytestmark = pytest.mark.xdist_group("browser")

TOOLKIT_LOG = """\
ID OpType DataType Target InputShape OutputShape Cycles(DDR/NPU/Total) RW(KB) FullName
1 ConvRelu INT8 NPU (1,3,48,48) (1,16,48,48) 90/288/288 2 Conv:conv_2d
2 ConvRelu INT8 CPU (1,16,48,48) (1,16,48,48) 0/0/0 2 Conv:conv_2d_1
Total Internal Memory Size: 72KB
"""


def choose(tab, control, choice):
    tab.control(control).select_option(label=choice)
    tab.settle()


def test_velas_answer_leaves_a_size_that_is_being_typed(tab):
    tab.control("SRAM size").fill("51")
    expect(tab.part("verdict")).to_contain_text("Vela needs")
    expect(tab.control("SRAM size")).to_have_value("51")
    tab.control("SRAM size").press("Enter")
    expect(tab.control("SRAM size")).to_have_value("51 KiB")


def test_the_budget_and_the_mode_outlast_a_visit_to_another_chip(tab):
    tab.set_budget("512K")
    choose(tab, "Memory mode", "Sram_Only")
    choose(tab, "Target", "rk3588")
    expect(tab.part("budget")).to_contain_text("The chip has 384 KiB")
    choose(tab, "Target", "ethos-u55-256")
    expect(tab.control("SRAM size")).to_have_value("512 KiB")
    expect(tab.control("Memory mode").locator(":checked")).to_have_text("Sram_Only")
    choose(tab, "Memory mode", "Shared_Sram")


def test_velas_chip_is_about_the_pins_and_the_target_on_show(tab):
    tab.open_view("Support")
    tab.click("Pin to CPU")
    tab.page.keyboard.press("Escape")
    expect(tab.part("waiting")).to_have_count(0)
    expect(tab.part("verdict")).not_to_contain_text("✔ Vela")
    tab.click("Unpin")
    choose(tab, "Target", "ethos-n78")
    expect(tab.part("verdict")).not_to_contain_text("Vela")


def test_a_board_shows_each_margin_and_hands_over_a_file_with_its_caveat(tab):
    choose(tab, "Target", "grove-vision-ai-v2")
    verdict = nv.compile(small_model(), "grove-vision-ai-v2", "1M").verdict
    for name in ("sram", "flash"):
        expect(tab.part("verdict")).to_contain_text(f"{format_bytes(verdict.check(name).margin)} to spare")
    assert nv.load(tab.export("tflite").path()).compiled_for == "ethos-u55-64"
    for part in ("notice", "inspector"):
        expect(tab.part(part)).to_contain_text("on an emulator, and not yet on hardware")


def test_a_toolkit_log_stands_beside_our_placement(tab, tmp_path):
    (tmp_path / "build.log").write_text(TOOLKIT_LOG)
    choose(tab, "Target", "rk3588")
    tab.upload(tmp_path / "build.log", within="verdict")
    expect(tab.part("verdict")).to_contain_text("RKNN-Toolkit2: 1 operator off the NPU, 72 KiB of tensors")
    expect(tab.open_view("Support").locator('[data-row="1"] .nv-badge')).to_have_text(["NPU", "CPU"])


def test_an_image_gives_values_which_an_export_holds_only_if_asked(tab, browser, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    worst = nv.quantisation_error(small_model(), tmp_path / "photo.png", progress=False).findings[0]
    panel = tab.open_view("Values")
    tab.upload(tmp_path / "photo.png", within="values")
    expect(panel.locator("ol li").first).to_contain_text(
        f"#{worst.index} {worst.type}, {worst.snr_db:.1f} dB"
    )
    expect(panel.locator(".nv-maps canvas").first).to_be_visible()
    assert "Quantisation error along the network" in tab.export("svg").path().read_text()

    for kind, count in (("html", 0), ("html_with_values", 1)):
        tab.export(kind).save_as(tmp_path / f"{kind}.html")
        page = browsing.Tab(browser, (tmp_path / f"{kind}.html").as_uri())
        expect(page.part("request")).to_contain_text(TARGET)
        expect(page.explorer.get_by_alt_text("photo.png")).to_have_count(count)
        page.page.close()

    tab.open_view("Graph")
    choose(tab, "Colour by", "Quantisation error, own")
    assert re.search(r"Under \d+ dB", tab.export("svg").path().read_text())
    # The colouring goes with the model that it was measured on.
    choose(tab, "Example", "ds_cnn")
    assert "a shade per partition" in tab.export("svg").path().read_text()
    choose(tab, "Colour by", "Partition")
