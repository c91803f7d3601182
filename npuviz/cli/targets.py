"""`npuviz targets`."""

import argparse

from npuviz.cli.arguments import AddCommand
from npuviz.cli.output import FITS, show


def add_commands(add_command: AddCommand) -> None:
    add_command(_targets, "list the targets")


def _targets(arguments: argparse.Namespace) -> int:
    from npuviz.views import text

    show(text.targets())
    return FITS
