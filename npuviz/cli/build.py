"""`npuviz build`."""

import argparse
import json
from pathlib import PurePath

import npuviz as nv
from npuviz.cli.arguments import AddCommand, add_compile_arguments, compile_as_asked, input_paths
from npuviz.cli.output import DOES_NOT_FIT, FITS, complain, show
from npuviz.errors import NpuvizError


def add_commands(add_command: AddCommand) -> None:
    build = add_command(_build, "write the schedule as a file to flash, for an Ethos-U55 or U65")
    add_compile_arguments(build)
    add = build.add_argument
    add("--output", "-o", metavar="FILE", required=True, help="a .tflite, or a C array: .h, .c, .cc or .cpp")
    add("--no-verify", action="store_true", help="do not run the file on the emulator before writing it")
    add("--self-test", action="store_true", help="add an input and its expected output to the C array")


def _build(arguments: argparse.Namespace) -> int:
    from npuviz.formats import refuse_to_overwrite
    from npuviz.formats.saving import C_SUFFIXES
    from npuviz.results.building import DoesNotFit, why_not_buildable

    if arguments.self_test and PurePath(arguments.output).suffix.lower() not in C_SUFFIXES:
        raise NpuvizError(
            "--self-test goes into C source. Give an --output that ends in .h, .c, .cc or .cpp."
        )
    result = compile_as_asked(arguments)
    refuse_to_overwrite(arguments.output, input_paths(arguments, [result]))
    if reason := why_not_buildable(result.support):
        raise NpuvizError(reason + _other_way(result))
    try:
        _refuse_missed_limits(result)
        built = result.build(not arguments.no_verify, self_test=arguments.self_test)
    except DoesNotFit as error:
        complain(f"{error} Nothing was written.")
        return DOES_NOT_FIT
    built.save(arguments.output)
    show(_summary(arguments, result, built))
    return FITS if result.verdict.passed else DOES_NOT_FIT


def _other_way(result: "nv.Result") -> str:
    from npuviz.analysis.delivery import waits_for_vela

    if result.precompiled:
        return " Or flash this file as it is: `npuviz report` says whether it fits."
    if waits_for_vela(result):
        return " Vela makes this file: `npuviz report` with the same model and target prints the command."
    return ""


def _refuse_missed_limits(result: "nv.Result") -> None:
    """Memory is judged on the real file. One that lacks a CPU kernel is written, since users can add one."""
    from npuviz.results.building import DoesNotFit
    from npuviz.results.verdict import MEMORIES

    checks = (check for check in result.verdict.checks if check.name not in (*MEMORIES, "loads"))
    if missed := [check.message for check in checks if check.status == "missed"]:
        raise DoesNotFit(" ".join(missed))


def _summary(arguments: argparse.Namespace, result: "nv.Result", built: "nv.Model") -> str:
    from npuviz.text.tables import paragraph
    from npuviz.text.units import format_bytes, format_seconds

    compiled, firmware = built.precompiled, built._firmware
    assert firmware is not None
    open_checks = [check.message for check in result.verdict.checks if check.caveat or not check.met]
    facts = {
        "output": arguments.output,
        "compiled_for": built.compiled_for,
        "file_bytes": len(built.to_bytes()),
        "arena_bytes": firmware.arena_bytes,
        "fast_memory_bytes": compiled.fast_bytes if compiled else None,
        "latency_seconds": result.latency_seconds,
        "resolver_entries": list(firmware.resolver_entries),
        "notes": [*firmware.caveats, *open_checks],
    }
    if arguments.json:
        return json.dumps({"format_version": 1, **facts}, indent=2)
    at_least = "at least " if result.latency_is_partial else "about "
    lines = {
        "File": format_bytes(facts["file_bytes"]),
        "Arena": f"{firmware.arena_bytes:,} bytes",
        "Time": f"{at_least}{format_seconds(result.latency_seconds)}, estimated",
    }
    if result.support.runtime.links_kernels:
        lines["Resolver"] = " ".join(firmware.resolver_entries)
    return "\n".join(
        [
            paragraph(f"Wrote {arguments.output}"),
            *(paragraph(text, f"  {label:<10}") for label, text in lines.items()),
            *(paragraph(note, f"  {'Note':<10}") for note in firmware.caveats),
            *(paragraph(message, f"  {'Warning':<10}") for message in open_checks),
        ]
    )
