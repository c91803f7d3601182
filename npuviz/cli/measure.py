"""`npuviz measure`."""

import argparse
import json
import os
import re
import sys

from npuviz.cli.arguments import MODEL_HELP, AddCommand, add_request_arguments, compile_as_asked
from npuviz.cli.output import FITS, show
from npuviz.errors import NpuvizError

_UNIT = re.compile(r"[muµμ]?s|fps|hz|[kmg]|[kmg]?cycles?", re.IGNORECASE)


def add_commands(add_command: AddCommand) -> None:
    parser = add_command(_measure, "set a board's times beside the estimates, and fit the board to them")
    purpose = f"{MODEL_HELP}; then 12.3ms, 413814cycles, a log's path, or - for a log on standard input"
    parser.add_argument("pairs", metavar="MODEL MEASUREMENT", nargs="+", help=purpose)
    add_request_arguments(parser)
    parser.add_argument("--ticks-per-second", metavar="N", help="of TFLite Micro's profiler")
    parser.add_argument("--fit", action="store_true", help="fit the target's constants to the measurements")
    parser.add_argument("--save", metavar="BOARD.ini", help="fit, and write the result as a board file")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _measure(arguments: argparse.Namespace) -> int:
    from npuviz.analysis.measurements import measure

    words = _with_units_joined(arguments.pairs)
    if len(words) % 2:
        raise NpuvizError("Give a measurement after each model, such as: npuviz measure model.tflite 12.3ms")
    if arguments.save:
        _refuse_overwriting(arguments.save, [*words, arguments.target or "", *(arguments.config or ())])
    measurements = [
        measure(
            compile_as_asked(arguments, model),
            sys.stdin.buffer.read().decode("utf-8-sig", "replace") if typed == "-" else typed,
            ticks_per_second=arguments.ticks_per_second,
        )
        for model, typed in zip(words[::2], words[1::2], strict=True)
    ]
    fit = measurements[0].fit(*measurements[1:]) if arguments.fit or arguments.save else None
    if fit and arguments.save:
        fit.save(arguments.save)
    if arguments.json:
        report = {"measurements": [each.to_dict() for each in measurements], "fit": fit and fit.to_dict()}
        show(json.dumps({"version": 1, **report}, indent=2))
    else:
        saved = arguments.save and f"Saved {arguments.save}. Give it as --target."
        show("\n\n".join(map(str, filter(None, (*measurements, fit, saved)))))
    return FITS


def _with_units_joined(words: list[str]) -> list[str]:
    """So that `12.3 ms` needs no quotes."""
    joined: list[str] = []
    for word in words:
        if joined and len(joined) % 2 == 0 and joined[-1][:1].isdigit() and _UNIT.fullmatch(word):
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _refuse_overwriting(output: str, inputs: list[str]) -> None:
    for path in inputs:
        if os.path.exists(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise NpuvizError(f"--save would overwrite the input {path}. Give another name.")
