"""`npuviz values`."""

import argparse
import json
import sys

import npuviz as nv
from npuviz.cli.arguments import MODEL_HELP, AddCommand
from npuviz.cli.output import FITS, show


def add_commands(add_command: AddCommand) -> None:
    add = add_command(_values, "find the operators where quantisation loses accuracy").add_argument
    add("model", metavar="MODEL", help=f"a quantised model: {MODEL_HELP}")
    add(
        "inputs",
        metavar="INPUT",
        nargs="*",
        help="images, .npy files or folders; for a model with several inputs, one each",
    )
    add("--reference", metavar="MODEL", help="the float model that was quantised, as .tflite or .onnx")
    add("--pixel-range", metavar="BLACK,WHITE", help="such as 0,1 or -1,1 or imagenet")
    add("--all", action="store_true", help="list every operator, not only the worst")
    add("--json", action="store_true", help="print JSON")


def _values(arguments: argparse.Namespace) -> int:
    from npuviz.analysis.quantisation.presentation import operator_grid

    errors = nv.quantisation_error(
        arguments.model,
        arguments.inputs or None,
        arguments.reference,
        pixel_range=arguments.pixel_range,
        progress=sys.stderr.isatty(),
    )
    if arguments.json:
        show(json.dumps(errors.to_dict(), indent=2))
    elif arguments.all:
        show(f"{operator_grid(errors, list(errors.operators)).text()}\n\n{errors}")
    else:
        show(str(errors))
    return FITS
