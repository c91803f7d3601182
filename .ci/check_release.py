"""Installs npuviz as users do, in fresh environments outside the checkout, and uses it there."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
START_SECONDS = 120
TOKEN = "release-check"

USE_WITHOUT_EXTRAS = """
from importlib.resources import files
import npuviz as nv

assert files("npuviz").joinpath("py.typed").is_file()
result = nv.compile("ds_cnn", "ethos-u55-128")
assert result.simulate(check=True).outputs[0].any()
assert nv.explore(result).result.sram_bytes == result.sram_bytes
result.save_html("explorer.html")
result.plot("memory").savefig("memory.png")
"""


class Environment:
    def __init__(self, folder: Path) -> None:
        venv.create(folder, with_pip=True)
        self.folder = folder

    def command(self, program: str, *arguments: str) -> list[str]:
        return [str(self.folder / "bin" / program), *arguments]

    def run(self, *command: str, exit_code: int = 0) -> str:
        finished = subprocess.run(self.command(*command), cwd=self.folder, capture_output=True, text=True)
        printed = finished.stdout + finished.stderr
        assert finished.returncode == exit_code, f"{command} exited with {finished.returncode}:\n{printed}"
        return printed

    def served(self, path: str, *arguments: str) -> str:
        """One page from a server that `npuviz` starts."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = self.command("npuviz", *arguments, "--no-browser", "--port", str(port))
        variables = os.environ | {"JUPYTER_TOKEN": TOKEN}
        with subprocess.Popen(command, cwd=self.folder, env=variables, stderr=subprocess.DEVNULL) as server:
            try:
                return _page(f"http://127.0.0.1:{port}{path}", server)
            finally:
                server.terminate()


def _page(address: str, server: subprocess.Popen) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            with direct.open(address, timeout=START_SECONDS) as response:
                return response.read().decode()
        except OSError:
            time.sleep(0.5)
    raise AssertionError(f"{server.args} never answered at {address}")


def check_without_extras(environment: Environment) -> None:
    environment.run("python", "-c", USE_WITHOUT_EXTRAS)
    assert "npuviz[notebook]" in environment.run("npuviz", "dashboard", exit_code=2)


def check_with_extras(environment: Environment) -> None:
    report = environment.run("npuviz", "report", "ds_cnn", "--target", "ethos-u55-128", "--vela", "--json")
    assert json.loads(report)["vela"]["sram_bytes"]
    page = environment.served("/", "dashboard", "ds_cnn")
    assert "application/vnd.jupyter.widget-view+json" in page and "Traceback" not in page
    listing = json.loads(environment.served(f"/api/contents?token={TOKEN}", "lab", "tutorials"))
    tutorials = {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    assert tutorials and tutorials <= {entry["name"] for entry in listing["content"]}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
        (wheel,) = folder.glob("*.whl")

        from_wheel = Environment(folder / "wheel")
        from_wheel.run("pip", "install", str(wheel))
        check_without_extras(from_wheel)
        from_wheel.run("pip", "install", f"{wheel}[all]")
        check_with_extras(from_wheel)

        from_git = Environment(folder / "git")
        # Older versions of pip refuse a URL that names no host.
        from_git.run("pip", "install", f"npuviz[all] @ git+file://localhost{ROOT}")
        check_with_extras(from_git)
    print("The wheel and the repository both install and work.")


if __name__ == "__main__":
    main()
