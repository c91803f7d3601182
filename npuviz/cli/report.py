"""`npuviz report`."""

import argparse
import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import npuviz as nv
from npuviz.cli.arguments import (
    MODEL_HELP,
    AddCommand,
    add_request_arguments,
    compile_as_asked,
    input_paths,
)
from npuviz.cli.output import DOES_NOT_FIT, FITS, show
from npuviz.errors import NpuvizError

if TYPE_CHECKING:
    from npuviz.analysis.together import Together
    from npuviz.results.verdict import Check


def add_commands(add_command: AddCommand) -> None:
    report = add_command(_report, "what runs on the NPU, whether it fits, and where the time goes")
    add = report.add_argument
    add("models", metavar="MODEL", nargs="+", help=f"{MODEL_HELP}; several are judged together")
    add_request_arguments(report)
    add("--baseline", metavar="REPORT", help="fail if a figure has grown since this JSON report")
    add("--tolerance", metavar="PERCENT", help="the growth that --baseline allows; 1%% by default")
    add("--vela", action="store_true", help="also run the real Vela, whose file must fit too")
    add("--rknn", action="store_true", help="also run RKNN-Toolkit2, in the Python of NPUVIZ_RKNN_PYTHON")
    add("--rknn-log", metavar="FILE", help="read a saved build log or eval_perf table of RKNN-Toolkit2")
    add("--json", action="store_true", help="print JSON")
    add("--html", metavar="FILE", help="write the explorer as one offline page")
    add("--trace", metavar="FILE", help="write the timeline for Perfetto")


def _report(arguments: argparse.Namespace) -> int:
    _check_flags(arguments)
    results = [compile_as_asked(arguments, source) for source in arguments.models]
    _check_outputs(arguments, results)
    subject: nv.Result | Together
    if len(results) == 1:
        subject = results[0] = _with_vendors(results[0], arguments)
    else:
        subject = _together(results, arguments)
        results = list(subject.results)
    verdict = subject.verdict
    if arguments.baseline:
        tolerance = [] if arguments.tolerance is None else [arguments.tolerance]
        verdict = nv.against_baseline(subject, arguments.baseline, *tolerance)
    verdict = verdict.with_checks(*_vela_checks(results, arguments.vela))
    if arguments.html:
        results[0].save_html(arguments.html)
    if arguments.trace:
        results[0].save_trace(arguments.trace)
    if arguments.json:
        show(json.dumps(subject.to_dict() | {"verdict": verdict.to_dict()}, indent=2, allow_nan=False))
    else:
        show(_text(subject, verdict, arguments))
    return FITS if verdict.passed else DOES_NOT_FIT


def _check_flags(arguments: argparse.Namespace) -> None:
    if len(arguments.models) > 1:
        for flag in ("html", "trace", "input_shape", "rknn", "rknn_log"):
            if getattr(arguments, flag):
                raise NpuvizError(f"--{flag.replace('_', '-')} is for one model, and several were given.")
    if arguments.tolerance is not None and not arguments.baseline:
        raise NpuvizError("--tolerance applies to --baseline, which was not given.")
    if arguments.baseline == "":
        raise NpuvizError("--baseline is empty. Give the path of a JSON report.")


def _check_outputs(arguments: argparse.Namespace, results: Sequence["nv.Result"]) -> None:
    """Before anything is written."""
    from npuviz.formats import refuse_to_overwrite

    taken = input_paths(arguments, results)
    for path in filter(None, (arguments.html, arguments.trace)):
        refuse_to_overwrite(path, taken)
        taken.append(path)


def _with_vendors(result: "nv.Result", arguments: argparse.Namespace) -> "nv.Result":
    """Vela runs if it was asked for, or if only it can make the file."""
    from npuviz.analysis.delivery import waits_for_vela, with_fitting_vela

    if arguments.rknn or arguments.rknn_log is not None:
        result = nv.with_rknn(result, arguments.rknn_log)
    if arguments.vela or waits_for_vela(result):
        return with_fitting_vela(result, arguments.vela_timeout)
    return result


def _together(results: Sequence["nv.Result"], arguments: argparse.Namespace) -> "Together":
    """Vela is given what the other models leave, as npuviz's planner is."""
    joint = nv.together(results)
    figures = (_with_vendors(alone, arguments).vela for alone in joint.alone())
    judged = (replace(result, vela=vela) for result, vela in zip(joint.results, figures, strict=True))
    return replace(joint, results=tuple(judged))


def _vela_checks(results: Sequence["nv.Result"], was_asked: bool) -> list["Check"]:
    from npuviz.analysis.delivery import vela_checks

    return [
        replace(check, message=f"{result.model.name}: " * (len(results) > 1) + check.message)
        for result in results
        for check in vela_checks(result, was_asked)
    ]


def _text(subject: "nv.Result | Together", verdict: "nv.Verdict", arguments: argparse.Namespace) -> str:
    from npuviz.analysis.commands import built_names
    from npuviz.views import text

    results = [subject] if isinstance(subject, nv.Result) else subject.alone()
    files = zip(results, arguments.models, built_names(arguments.models), strict=True)
    commands = [_command(result, source, output, arguments) for result, source, output in files]
    if isinstance(subject, nv.Result):
        return text.report(subject, verdict, commands[0])
    return text.joint_report(subject, verdict, commands)


def _command(result: "nv.Result", source: str, output: str, arguments: argparse.Namespace) -> str | None:
    """The one that makes the file which was judged."""
    from npuviz.analysis.commands import build_command

    if command := build_command(result, source, output):
        shapes = (shlex.quote(f"--input-shape={name}={shape}") for name, shape in arguments.input_shape)
        return " ".join([command, *shapes])
    # Vela needs a .tflite file with the shapes that were judged, which an example or a C array is not.
    is_on_disk = source.lower().endswith(".tflite") and not arguments.input_shape
    if result.verdict.delivered_by != "vela" or not is_on_disk:
        return None
    from npuviz.analysis.vela import vela_command

    return vela_command(result, source)
