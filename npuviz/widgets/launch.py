"""Starts Voila or JupyterLab, on this machine only."""

import importlib.util
import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

from npuviz.errors import NpuvizError
from npuviz.widgets import bundle

_LOOPBACK = "127.0.0.1"
_DASHBOARD_PORT, _LAB_PORT = 8866, 8888
_PORTS_TRIED = 50
_KERNEL = "npuviz-dashboard"
_DEFAULT_FOLDER = "npuviz-tutorials"
# A tab that vanished without saying so leaves its kernel behind for this long.
_ORPHAN_SECONDS = 600


def dashboard(code: str, port: int | None = None, open_browser: bool = True, token: str = "") -> None:
    """Serve the explorer that `code` gives until interrupted. Each tab runs it in a kernel of its own."""
    _require("voila", "The dashboard needs Voila")
    port = _free_port(port, _DASHBOARD_PORT)

    from npuviz.widgets.server import DashboardServer

    with tempfile.TemporaryDirectory(prefix="npuviz-") as folder:
        _install_kernel(Path(folder))
        notebook = _write_notebook(Path(folder, "npuviz.ipynb"), code)
        settings = {
            "Voila.ip": _LOOPBACK,
            "Voila.port": port,
            "Voila.port_retries": 0,
            "Voila.open_browser": open_browser,
            "Voila.log_level": "WARN",
            "VoilaConfiguration.show_tracebacks": True,
            "MappingKernelManager.cull_idle_timeout": _ORPHAN_SECONDS,
        }
        server = DashboardServer.instance()
        server.initialize([str(notebook), *_flags(settings)])
        server.token = token
        server.address = f"http://{_LOOPBACK}:{port}/" + f"?{urlencode({'token': token})}" * bool(token)
        print(f"The dashboard is at {server.address} (Ctrl+C stops it)", flush=True)
        server.start()


def lab(folder: str | None = None, port: int | None = None, open_browser: bool = True) -> None:
    """Copy the tutorials to `folder`, and run JupyterLab there until interrupted."""
    _require("jupyterlab", "`npuviz lab` needs JupyterLab")
    port = _free_port(port, _LAB_PORT)
    destination = Path(os.path.expanduser(folder or _DEFAULT_FOLDER)).absolute()
    copied = copy_tutorials(destination)
    print(f"The tutorials are in {destination} ({len(copied)} copied, none overwritten).", flush=True)

    from jupyterlab.labapp import LabApp

    settings = {
        "ServerApp.ip": _LOOPBACK,
        "ServerApp.port": port,
        "ServerApp.port_retries": 0,
        "ServerApp.root_dir": destination,
        # In a container the only user is often root. The token is still asked for.
        "ServerApp.allow_root": True,
    }
    LabApp.launch_instance([*_flags(settings), *([] if open_browser else ["--no-browser"])])


def copy_tutorials(destination: Path) -> list[Path]:
    """The files that were copied: those that `destination` did not have."""
    package = Path(__file__).resolve().parents[1]
    source = package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    originals = [path for path in sorted(source.glob("[!._]*")) if path.is_file()]
    try:
        destination.mkdir(parents=True, exist_ok=True)
        missing = [path for path in originals if not os.path.lexists(destination / path.name)]
        return [shutil.copyfile(path, destination / path.name) for path in missing]
    except OSError as error:
        raise NpuvizError(f"Cannot copy the tutorials to {str(destination)!r}: {error.strerror}.") from None


def _require(module: str, need: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise NpuvizError(f"{need}. Install it with: pip install 'npuviz[notebook]'")


def _free_port(wanted: int | None, usual: int) -> int:
    """`wanted`, where 0 means any; without one, the first free port from `usual` on."""
    if wanted is not None and not 0 <= wanted <= 65535:
        raise NpuvizError(f"A port is a number up to 65535, not {wanted}.")
    for port in range(usual, usual + _PORTS_TRIED) if wanted is None else [wanted]:
        try:
            with socket.create_server((_LOOPBACK, port)) as probe:
                return probe.getsockname()[1]
        except OSError as error:
            reason = os.strerror(error.errno or 0).lower()
    raise NpuvizError(f"Cannot listen on port {port}: {reason}. Choose another with --port.")


def _flags(settings: dict[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in settings.items()]


def _install_kernel(folder: Path) -> None:
    """The kernel must be this Python, whatever "python3" means to the user's Jupyter."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    # It runs in the user's folder, whose files must not be taken for modules.
    command.append("--InteractiveShellApp.ignore_cwd=True")
    specification = folder / "kernels" / _KERNEL / "kernel.json"
    specification.parent.mkdir(parents=True)
    specification.write_text(json.dumps({"argv": command, "display_name": "npuviz", "language": "python"}))
    os.environ["JUPYTER_PATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("JUPYTER_PATH")]))


def _write_notebook(path: Path, code: str) -> Path:
    import nbformat

    kernel = {"name": _KERNEL, "display_name": "npuviz", "language": "python"}
    metadata = {"kernelspec": kernel, "title": "npuviz"}
    retry = f'<script type="module">{bundle.script("retry.js")}</script>'
    cells = map(nbformat.v4.new_code_cell, [f"%%html\n{retry}", code])
    nbformat.write(nbformat.v4.new_notebook(cells=list(cells), metadata=metadata), path)
    return path
