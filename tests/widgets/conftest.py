"""One browser and one server of each kind, for all the tests in the group "browser"."""

import pytest

from tests import browsing
from tests.explorer_models import small_model


@pytest.fixture(scope="session")
def browser():
    if browsing.CHROMIUM is None:
        pytest.skip("there is no chromium on the PATH")
    with browsing.chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def small_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("it's a $folder") / "small.tflite"
    small_model().save(path)
    return path


@pytest.fixture(scope="session")
def dashboard(browser, small_file):
    with browsing.serving("dashboard", str(small_file), "--sram", "1M") as address:
        yield address


@pytest.fixture(scope="session")
def dashboard_tab(browser, dashboard):
    return browsing.Tab(browser, dashboard, width=900, height=700)


@pytest.fixture
def tab(dashboard_tab, small_file):
    """The dashboard with the small model, newly opened. A kernel for each test would take too long."""
    tab = dashboard_tab
    tab.page.emulate_media(color_scheme="light")
    tab.page.set_viewport_size({"width": 900, "height": 700})
    tab.open_view("Graph")
    tab.control("Target").select_option("ethos-u55-128")
    tab.upload(small_file)
    tab.set_budget("1M")
    tab.page.keyboard.press("Escape")
    yield tab
    problems, tab.problems = tab.problems, []
    assert problems == []
