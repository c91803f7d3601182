"""`npuviz dashboard` and `npuviz lab`."""

import argparse

from npuviz.cli.arguments import MODEL_HELP, SIZE_HELP, AddCommand
from npuviz.cli.output import FITS


def add_commands(add_command: AddCommand) -> None:
    dashboard = add_command(_dashboard, "serve the explorer on this machine")
    dashboard.add_argument("model", metavar="MODEL", nargs="?", help=MODEL_HELP)
    dashboard.add_argument("--target", help="the target to start with")
    dashboard.add_argument("--sram", metavar="SIZE", help=f"the budget to start with, {SIZE_HELP}")
    lab = add_command(_lab, "copy the tutorials to a folder, and open JupyterLab there")
    lab.add_argument("folder", metavar="FOLDER", nargs="?", help="nothing in it is overwritten")
    for server in (dashboard, lab):
        server.add_argument("--port", type=int, metavar="N")
        server.add_argument("--no-browser", action="store_true", help="only print the address")


def _dashboard(arguments: argparse.Namespace) -> int:
    from npuviz.widgets import launch

    launch.dashboard(
        arguments.model, arguments.port, not arguments.no_browser, arguments.target, arguments.sram
    )
    return FITS


def _lab(arguments: argparse.Namespace) -> int:
    from npuviz.widgets import launch

    launch.lab(arguments.folder, arguments.port, not arguments.no_browser)
    return FITS
