"""`npuviz report`."""

import argparse

import npuviz as nv
from npuviz.cli.arguments import (
    AddCommand,
    add_compile_arguments,
    compile_as_asked,
)
from npuviz.cli.output import DOES_NOT_FIT, FITS, show


def add_commands(add_command: AddCommand) -> None:
    report = add_command(_report, "what runs on the NPU, whether it fits, and where the time goes")
    add_compile_arguments(report)
    report.add_argument("--vela", action="store_true", help="also run the real Vela, and show its figures")
    report.add_argument("--html", metavar="FILE", help="write the explorer as one offline page")
    report.add_argument("--trace", metavar="FILE", help="write the timeline for Perfetto")


def _report(arguments: argparse.Namespace) -> int:
    from npuviz.views import export, text

    result = compile_as_asked(arguments)
    if arguments.vela:
        result = nv.with_vela(result, timeout=arguments.vela_timeout)
    if arguments.html:
        result.save_html(arguments.html)
    if arguments.trace:
        result.save_trace(arguments.trace)
    show(export.json_text(result) if arguments.json else text.report(result))
    return FITS if result.verdict.passed and not (result.vela and not result.vela.fits) else DOES_NOT_FIT
