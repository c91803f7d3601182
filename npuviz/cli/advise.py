"""`npuviz advise`."""

import argparse
import json
import sys

import npuviz as nv
from npuviz.cli.arguments import AddCommand, add_compile_arguments, compile_as_asked
from npuviz.cli.output import DOES_NOT_FIT, FITS, show


def add_commands(add_command: AddCommand) -> None:
    advise = add_command(_advise, "changes that make a model fit, or run faster")
    add_compile_arguments(advise)
    advise.add_argument("--no-vela", action="store_true", help="do not confirm the advice with Vela")


def _advise(arguments: argparse.Namespace) -> int:
    from npuviz.formats import format_of

    vela, timeout = not arguments.no_vela, arguments.vela_timeout
    result = compile_as_asked(arguments)
    if arguments.input_shape and format_of(result.model.graph).is_tflite and not result.precompiled:
        from npuviz.analysis.edits.rewiring import edited_model

        # The file has other shapes, so the printed commands must name a saved copy.
        result = result.recompiled(model=edited_model(result.model.graph, ()))
    advice = nv.advise(result, vela=vela, timeout=timeout, progress=sys.stderr.isatty())
    show(json.dumps(advice.to_dict(), indent=2) if arguments.json else str(advice))
    return FITS if advice.fits else DOES_NOT_FIT
