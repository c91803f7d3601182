"""The command line. Each command has a module, which adds its flags and runs it."""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

import npuviz as nv
from npuviz.cli.arguments import with_values_joined
from npuviz.cli.output import BAD_INPUT, INTERRUPTED, PIPE_CLOSED, complain
from npuviz.errors import NpuvizError

_COMMANDS = ("report", "build", "advise", "sweep", "values", "measure", "targets")


def main(argv: Sequence[str] | None = None) -> int:
    try:
        words = with_values_joined(sys.argv[1:] if argv is None else argv)
        arguments = _parser(*words[:1]).parse_args(words)
        code = arguments.run(arguments)
    except NpuvizError as error:
        complain(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    return code


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise NpuvizError(f"{message}. See `{self.prog} --help`.")


def _parser(command: str | None = None) -> argparse.ArgumentParser:
    """To start quickly, it knows only `command` if that has a module of its own."""
    parser = _Parser(prog="npuviz", description="Explore how a neural network runs on an edge NPU.")
    parser.add_argument("--version", action="version", version=f"npuviz {nv.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(run: Callable[[argparse.Namespace], int], purpose: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(run.__name__.strip("_"), help=purpose, description=purpose)
        subparser.set_defaults(run=run)
        return subparser

    for module in [command] if command in _COMMANDS else [*_COMMANDS, "servers"]:
        importlib.import_module(f"npuviz.cli.{module}").add_commands(add_command)
    return parser
