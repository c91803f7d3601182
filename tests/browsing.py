"""Servers and a browser, for the explorer's tests, its benchmark and its picture."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE_MS = 120_000
_STOPPING_SECONDS = 10
_TOKEN = "npuviz-tests"
_LAB_SETTINGS = {
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
    "extensionmanager-extension/plugin": '{"enabled": false}',
    "notebook-extension/tracker": '{"windowingMode": "none"}',
}

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@contextmanager
def serving(command, *arguments):
    """Runs `npuviz COMMAND` with none of the user's Jupyter settings, and yields its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w+") as log:
        for name, text in _LAB_SETTINGS.items():
            path = Path(home, f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        environment = os.environ | {
            "JUPYTER_CONFIG_DIR": f"{home}/config",
            "JUPYTER_DATA_DIR": f"{home}/data",
            "IPYTHONDIR": f"{home}/ipython",
            "JUPYTER_TOKEN": _TOKEN if command == "lab" else "",
        }
        words = [sys.executable, "-m", "npuviz", command, *arguments, "--port", str(port), "--no-browser"]
        server = subprocess.Popen(words, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            _wait_for(port, server, Path(log.name))
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()
            try:
                server.wait(_STOPPING_SECONDS)
            except subprocess.TimeoutExpired:
                # It may be waiting for a kernel that is still starting. Kernels follow their server.
                server.kill()
                server.wait()


def _wait_for(port, server, log):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise RuntimeError(f"The server did not start:\n{log.read_text()}")


class Tab:
    """A page that can reach no other host. `problems` are npuviz's errors and its attempts to."""

    def __init__(self, browser, address, width=1400, height=900, **options):
        self.address = address
        self.problems = []
        self.page = browser.new_page(viewport={"width": width, "height": height}, **options)
        self.page.set_default_timeout(PATIENCE_MS)
        self._is_file = address.startswith("file:")
        self.page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), self._block)
        self.page.on("pageerror", lambda error: self._note(f"{error.message} {error.stack}"))
        self.page.on("console", self._hear)
        self.page.goto(address)
        self.explorer = self.page.locator(".npuviz-explorer").first

    def open_view(self, title):
        self.explorer.get_by_role("tab", name=title, exact=True).click()
        self.settle()
        return self.explorer.get_by_role("tabpanel")

    def settle(self):
        """Wait until Python has answered, and the answer is drawn."""
        for _ in range(2):
            self.explorer.locator(".nv-progress[hidden]").wait_for(state="attached")
            self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def upload(self, *paths, within=None):
        chooser = (
            (self.part(within) if within else self.explorer)
            .locator("input[type=file]")
            .first.element_handle()
        )
        chooser.set_input_files(paths)
        # The explorer empties the chooser when it has finished with the file.
        self.page.wait_for_function("(input) => !input.value", arg=chooser)
        self.settle()

    def set_budget(self, size):
        self.control("SRAM size").fill(size)
        self.control("SRAM size").press("Enter")
        self.settle()

    def export(self, kind):
        with self.page.expect_download() as download:
            self.control("Export").select_option(kind)
        self.settle()
        return download.value

    def control(self, label):
        return self.explorer.get_by_label(label, exact=True).first

    def click(self, label):
        self.explorer.get_by_role("button", name=label, exact=True).first.click()
        self.settle()

    def node(self, operator):
        return self.explorer.locator(f'[data-operator="{operator}"]').first

    def part(self, name):
        return self.explorer.locator(f".nv-{name}").first

    def _block(self, route):
        if self._is_file:
            self.problems.append(f"asked for {urlsplit(route.request.url).netloc}")
        route.abort()

    def _hear(self, message):
        if message.type == "error":
            self._note(f"{message.text} {message.location.get('url')}")

    def _note(self, text):
        # A widget's module is loaded from a blob. Other errors are Jupyter's own.
        if self._is_file or re.search("blob:|anywidget", text):
            self.problems.append(text)


def open_notebook(browser, address, path, cells, **options):
    """Writes a notebook into the folder that JupyterLab serves, and opens it with its kernel ready."""
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    notebook.metadata.kernelspec = kernel
    nbformat.write(notebook, path)
    tab = Tab(browser, f"{address}doc/tree/{path.name}?reset&token={_TOKEN}", **options)
    tab.page.get_by_text("| Idle").wait_for()
    return tab


def run_cell(tab, number):
    cell = tab.page.locator(".jp-CodeCell").nth(number)
    cell.locator(".cm-content").click()
    tab.page.keyboard.press("Control+Enter")
    return cell
