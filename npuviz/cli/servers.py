"""`npuviz dashboard` and `npuviz lab`."""

import argparse
import os
from typing import TYPE_CHECKING, Any

from npuviz.cli.arguments import (
    MODEL_HELP,
    AddCommand,
    add_request_arguments,
    compile_as_asked,
    request_as_asked,
)
from npuviz.cli.output import FITS

if TYPE_CHECKING:
    from npuviz.results import Result
    from npuviz.results.request import Request
    from npuviz.widgets import Explorer

_OF_THE_SERVER = ("run", "port", "no_browser", "token")


def add_commands(add_command: AddCommand) -> None:
    dashboard = add_command(_dashboard, "serve the explorer on this machine")
    dashboard.add_argument("model", metavar="MODEL", nargs="?", help=MODEL_HELP)
    add_request_arguments(dashboard)
    token_help = "serve only those who give this token; with no value, a random one"
    dashboard.add_argument("--token", nargs="?", const=os.urandom(24).hex(), default="", help=token_help)
    lab = add_command(_lab, "copy the tutorials to a folder, and open JupyterLab there")
    lab.add_argument("folder", metavar="FOLDER", nargs="?", help="nothing in it is overwritten")
    for server in (dashboard, lab):
        server.add_argument("--port", type=int, metavar="N")
        server.add_argument("--no-browser", action="store_true", help="only print the address")


def dashboard_explorer(folder: str, flags: dict[str, Any]) -> "Explorer":
    """What each tab's kernel runs. The user's paths are relative to `folder`."""
    from npuviz.widgets import Explorer

    os.chdir(folder)
    result, request = _as_asked(flags)
    return Explorer(result)._fill_the_window(request)


def _as_asked(flags: dict[str, Any]) -> tuple["Result | None", "Request"]:
    from npuviz.results import as_model
    from npuviz.widgets.explorer import DEFAULT_TARGET

    arguments = argparse.Namespace(**flags)
    model = arguments.model and as_model(arguments.model, dict(arguments.input_shape) or None)
    if arguments.target is None and not (model and model.compiled_for):
        arguments.target = DEFAULT_TARGET
    if not model:
        return None, request_as_asked(arguments)
    result = compile_as_asked(arguments)
    return result, result.request


def _dashboard(arguments: argparse.Namespace) -> int:
    from npuviz.widgets import launch

    flags = {name: value for name, value in vars(arguments).items() if name not in _OF_THE_SERVER}
    # Bad input is refused here in one line, and not later in the browser.
    _as_asked(flags)
    code = f"from {__name__} import dashboard_explorer\ndashboard_explorer({os.getcwd()!a}, {flags!a})"
    launch.dashboard(code, arguments.port, not arguments.no_browser, arguments.token)
    return FITS


def _lab(arguments: argparse.Namespace) -> int:
    from npuviz.widgets import launch

    launch.lab(arguments.folder, arguments.port, not arguments.no_browser)
    return FITS
