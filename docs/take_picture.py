"""Retakes explorer.png and explorer-views.png. Run as `python -m docs.take_picture`; it needs Chromium."""

import io
from pathlib import Path

from PIL import Image

from tests import browsing

_DOCS = Path(__file__).parent
_GAP = 12


def main() -> None:
    with (
        browsing.chromium() as browser,
        browsing.serving("dashboard", "detector", "--target", "grove-vision-ai-v2") as address,
    ):
        tab = browsing.Tab(browser, address, width=1400, height=800, device_scale_factor=1.5)
        tab.click("Next CPU operator")
        _save(_picture(tab, tab.explorer), "explorer.png")

        tab.control("Example").select_option("mobilenet_v2")
        tab.part("name").get_by_text("mobilenet_v2").wait_for()
        tab.control("Target").select_option("ethos-u55-128")
        tab.set_budget("300K")
        pictures = [_picture(tab, tab.open_view(view)) for view in ("Timeline", "Stripes", "Trade-off")]
        panel = tab.open_view("Memory")
        tab.click("Vela")
        pictures.insert(0, _picture(tab, panel))
        _save(_two_by_two(pictures), "explorer-views.png")


def _picture(tab, part):
    tab.part("verdict").get_by_text("Vela needs").wait_for()
    tab.page.mouse.move(0, 0)
    tab.settle()
    return Image.open(io.BytesIO(part.screenshot())).convert("RGB")


def _two_by_two(pictures):
    width, height = (side + _GAP for side in pictures[0].size)
    sheet = Image.new("RGB", (2 * width - _GAP, 2 * height - _GAP), "#d0d4d9")
    for position, picture in enumerate(pictures):
        sheet.paste(picture, (position % 2 * width, position // 2 * height))
    return sheet


def _save(picture, name):
    picture.save(_DOCS / name, optimize=True)


if __name__ == "__main__":
    main()
