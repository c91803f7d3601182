"""The command line: argument parsing and exit codes."""

import argparse
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import npuviz as nv
from npuviz.errors import NpuvizError

FITS, DOES_NOT_FIT, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141

_MODEL_HELP = "a .tflite or .onnx file, or the name of an example"
_SIZE_HELP = "such as 393216, 0x60000, 384KiB or 1.5M"
_FLAGS_WITH_UNITS = ("--sram", "--arena-cache-size", "--latency")
_UNIT = re.compile(r"[km](i?b)?|[mu]?s|fps", re.IGNORECASE)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = _parser().parse_args(_with_units_joined(sys.argv[1:] if argv is None else argv))
        code = arguments.run(arguments)
        sys.stdout.flush()
    except NpuvizError as error:
        print("npuviz:", *str(error).splitlines(), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return code


def _report(arguments: argparse.Namespace) -> int:
    from npuviz.views import export, text

    result = _compile(arguments)
    if arguments.vela:
        result = nv.with_vela(result, timeout=arguments.vela_timeout)
    if arguments.html:
        result.save_html(arguments.html)
    if arguments.trace:
        result.save_trace(arguments.trace)
    _show(export.json_text(result) if arguments.json else text.report(result))
    return FITS if result.fits and not (result.vela and result.vela.fits is False) else DOES_NOT_FIT


def _advise(arguments: argparse.Namespace) -> int:
    vela, timeout = not arguments.no_vela, arguments.vela_timeout
    advice = nv.advise(_compile(arguments), vela=vela, timeout=timeout, progress=sys.stderr.isatty())
    _show(json.dumps(advice.to_dict(), indent=2) if arguments.json else str(advice))
    return FITS if advice.fits else DOES_NOT_FIT


def _sweep(arguments: argparse.Namespace) -> int:
    from npuviz.analysis.pages import paragraph
    from npuviz.analysis.sweeps.deadline import parse_latency

    limit = None if arguments.latency is None else parse_latency(arguments.latency)
    sweep = nv.sweep(
        arguments.models,
        arguments.target,
        sram=arguments.sram,
        sizes=arguments.size,
        optimise=arguments.optimise,
        quantise=arguments.quantise,
        vela=arguments.vela,
        progress=sys.stderr.isatty(),
    )
    if all(row.cpu_operators is None for row in sweep.table):
        raise NpuvizError(sweep.table[0].error)
    answer = {"smallest_npu": sweep.smallest_npu(limit), "verdict": sweep.verdict(limit)} if limit else {}
    text = "\n\n".join([str(sweep), *map(paragraph, sweep._answers(limit) if limit else ())])
    _show(json.dumps(sweep.to_dict() | answer, indent=2) if arguments.json else text)
    return DOES_NOT_FIT if limit and answer["smallest_npu"] is None else FITS


def _targets(arguments: argparse.Namespace) -> int:
    from npuviz.views import text

    _show(text.targets())
    return FITS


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


def _compile(arguments: argparse.Namespace) -> "nv.Result":
    from npuviz.results import as_model

    vela_options = {name: getattr(arguments, name) for name in ("config", "system_config", "memory_mode")}
    options = {name: value for name, value in vela_options.items() if value} | dict(arguments.option)
    target = nv.target(arguments.target, **options)
    return nv.compile(
        as_model(arguments.model, dict(arguments.input_shape) or None),
        target,
        arguments.sram,
        arguments.optimise,
        cpu=arguments.cpu,
        quantise=arguments.quantise,
        skip_passes=arguments.skip_pass,
    )


def _show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(text.rstrip("\n").encode(encoding, "backslashreplace").decode(encoding))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise NpuvizError(f"{message}. See `{self.prog} --help`.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="npuviz", description="Explore how a neural network runs on an edge NPU.")
    parser.add_argument("--version", action="version", version=f"npuviz {nv.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, purpose: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(run.__name__.strip("_"), help=purpose, description=purpose)
        subparser.set_defaults(run=run)
        return subparser

    report = command(_report, "what runs on the NPU, whether it fits, and where the time goes")
    _add_compile_arguments(report)
    report.add_argument("--vela", action="store_true", help="also run the real Vela, and show its figures")
    report.add_argument("--html", metavar="FILE", help="write the explorer as one offline page")
    report.add_argument("--trace", metavar="FILE", help="write the timeline for Perfetto")

    advise = command(_advise, "changes that make a model fit, or run faster")
    _add_compile_arguments(advise)
    advise.add_argument("--no-vela", action="store_true", help="do not confirm the advice with Vela")

    _add_sweep_arguments(command(_sweep, "models x targets x budgets x input sizes"))
    command(_targets, "list the targets")

    dashboard = command(_dashboard, "serve the explorer on this machine")
    dashboard.add_argument("model", metavar="MODEL", nargs="?", help=_MODEL_HELP)
    dashboard.add_argument("--target", help="the target to start with")
    dashboard.add_argument("--sram", metavar="SIZE", help=f"the budget to start with, {_SIZE_HELP}")
    lab = command(_lab, "copy the tutorials to a folder, and open JupyterLab there")
    lab.add_argument("folder", metavar="FOLDER", nargs="?", help="nothing in it is overwritten")
    for server in (dashboard, lab):
        server.add_argument("--port", type=int, metavar="N")
        server.add_argument("--no-browser", action="store_true", help="only print the address")
    return parser


def _add_compile_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL_HELP)
    add("--target", "--accelerator-config", required=True, help="one of `npuviz targets`")
    add("--sram", "--arena-cache-size", metavar="SIZE", help=f"the budget, {_SIZE_HELP}")
    _add_common_arguments(parser)
    add("--input-shape", metavar="NAME=1,3,240,320", type=_input_shape, action="append", default=[])
    add("--cpu", metavar="OPERATORS", type=_words, action="extend", default=[], help="pin, by index or type")
    add("--skip-pass", metavar="PASSES", type=_words, action="extend", default=[], help="switch passes off")
    add("--config", metavar="FILE", action="append", help="Vela's .ini")
    add("--system-config", metavar="NAME", help="as in Vela")
    add("--memory-mode", metavar="NAME", help="as in Vela")
    add("--option", metavar="NAME=VALUE", type=_option, action="append", default=[], help="of the target")
    add("--vela-timeout", metavar="SECONDS", type=float, default=120, help="for each run of Vela")


def _add_sweep_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", help=_MODEL_HELP)
    add(
        "--target", metavar="TARGETS", type=_words, action="extend", required=True, help="with commas between"
    )
    add("--sram", metavar="SIZES", type=_words, action="extend", help="budgets, such as 256K,512K")
    add("--size", metavar="SIZES", type=_words, action="extend", help="input sizes, such as 96,120x160")
    add("--latency", metavar="TIME", help="name the smallest NPU that meets it, such as 20ms")
    add("--vela", action="store_true", help="also run the real Vela for each Ethos-U row")
    _add_common_arguments(parser)


def _add_common_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--optimise", "--optimize", metavar="GOAL", default="performance", help="performance or size")
    add(
        "--quantise",
        "--quantize",
        metavar="TYPE",
        nargs="?",
        const="int8",
        help="cost a float model as int8 or uint8",
    )
    add("--json", action="store_true", help="print JSON")


def _with_units_joined(words: Sequence[str]) -> list[str]:
    """So that `--sram 512 KiB` needs no quotes."""
    joined: list[str] = []
    for word in words:
        if len(joined) > 1 and joined[-2] in _FLAGS_WITH_UNITS and _UNIT.fullmatch(word):
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as tops=2, but got {text!r}")
    return name.strip().lower().replace("-", "_"), value.strip()


def _input_shape(text: str) -> tuple[str, str]:
    name, _, shape = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"expected NAME=SHAPE, such as input=1,3,240,320, but got {text!r}")
    return name.strip(), shape
