"""The flags that several commands share."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import npuviz as nv
from npuviz.errors import NpuvizError

if TYPE_CHECKING:
    from npuviz.results.request import Request

AddCommand = Callable[[Callable[[argparse.Namespace], int], str], argparse.ArgumentParser]
"""Takes the function that runs a command and names it, and its purpose."""

MODEL_HELP = "a .tflite, .onnx or .pte file, a C array, or the name of an example"
SIZE_HELP = "such as 393216, 0x60000, 384KiB or 1.5M"
_FLAGS_WITH_UNITS = ("--sram", "--arena-cache-size", "--flash", "--latency", "--max-latency", "--tolerance")
_UNIT = re.compile(r"[km](i?b)?|[muµμ]?s|fps|hz|%", re.IGNORECASE)
_NEGATIVE = re.compile(r"-[0-9.]")


def compile_as_asked(arguments: argparse.Namespace, source: str | None = None) -> "nv.Result":
    """`source` is one of several models; by default it is `arguments.model`."""
    from npuviz.results import as_model

    model = as_model(arguments.model if source is None else source, dict(arguments.input_shape) or None)
    if arguments.target is None and not model.precompiled:
        raise NpuvizError(
            f"Give --target for {model.name!r}: only a compiled file names its own. See `npuviz targets`."
        )
    return nv.compile(model, **_keywords(arguments, model.compiled_for))


def request_as_asked(arguments: argparse.Namespace) -> "Request":
    """`arguments.target` must be set."""
    from npuviz.compiler.passes import PassManager
    from npuviz.results.request import make_request

    keywords = _keywords(arguments)
    keywords["skip_passes"] = PassManager(arguments.skip_pass).skip
    return make_request(**keywords)


def _keywords(arguments: argparse.Namespace, compiled_for: str | None = None) -> dict[str, Any]:
    """For `compile`. A compiled file names its NPU, so the target's options apply to that."""
    options = target_options(arguments)
    name = arguments.target if arguments.target is not None else compiled_for if options else None
    plain = ("sram", "optimise", "cpu", "quantise", "flash", "max_latency", "max_cpu_operators")
    return {
        "target": None if name is None else nv.target(name, **options),
        "skip_passes": arguments.skip_pass,
        **{key: getattr(arguments, key) for key in plain},
    }


def input_paths(arguments: argparse.Namespace, results: Sequence["nv.Result"]) -> list[str]:
    """Every file that the command reads, so that none is overwritten."""
    stored = (getattr(arguments, name, None) for name in ("baseline", "rknn_log"))
    return [*(path for result in results for path in result.input_paths), *filter(None, stored)]


def target_options(arguments: argparse.Namespace) -> dict[str, Any]:
    vela_options = {name: getattr(arguments, name) for name in ("config", "system_config", "memory_mode")}
    return {name: value for name, value in vela_options.items() if value} | dict(arguments.option)


def add_compile_arguments(parser: argparse.ArgumentParser) -> None:
    """One model, the request, and `--json`."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_request_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_request_arguments(parser: argparse.ArgumentParser) -> None:
    """Every flag that says what to compile and what to judge it by."""
    add = parser.add_argument
    words: dict[str, Any] = {"type": word_list, "action": "extend", "default": []}
    add("--target", "--accelerator-config", help="an NPU or board of `npuviz targets`, or a board file")
    add("--sram", "--arena-cache-size", metavar="SIZE", help=f"the budget, {SIZE_HELP}")
    add("--flash", metavar="SIZE", help="the room for the model's file")
    add("--max-latency", metavar="TIME", help="the longest estimated time, such as 20ms or 30fps")
    add("--max-cpu-operators", metavar="N", help="the most operators that may be left on the CPU")
    _add_goal_arguments(parser, default=None)
    add("--input-shape", metavar="NAME=1,3,240,320", type=_input_shape, action="append", default=[])
    add("--cpu", metavar="OPERATORS", help="pin, by index or type", **words)
    add("--skip-pass", metavar="PASSES", help="switch passes off", **words)
    add_target_options(parser)


def add_target_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--config", metavar="FILE", action="append", help="Vela's .ini")
    add("--system-config", metavar="NAME", help="as in Vela")
    add("--memory-mode", metavar="NAME", help="as in Vela")
    add("--option", metavar="NAME=VALUE", type=_option, action="append", default=[], help="of the target")
    add("--vela-timeout", metavar="SECONDS", type=float, default=120, help="for each run of Vela")


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    """The goal, the quantisation and `--json`."""
    _add_goal_arguments(parser, default="performance")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _add_goal_arguments(parser: argparse.ArgumentParser, default: str | None) -> None:
    add = parser.add_argument
    add("--optimise", "--optimize", metavar="GOAL", default=default, help="performance (the default) or size")
    purpose = "cost a float model as int8, uint8 or float16"
    add("--quantise", "--quantize", metavar="TYPE", nargs="?", const="int8", help=purpose)


def with_values_joined(words: Sequence[str]) -> list[str]:
    """So that `--sram 512 KiB` needs no quotes, and the value in `--pixel-range -1,1` is not a flag."""
    joined: list[str] = []
    for word in words:
        if len(joined) > 1 and joined[-2] in _FLAGS_WITH_UNITS and _UNIT.fullmatch(word):
            joined[-1] += word
        elif joined[-1:] == ["--pixel-range"] and _NEGATIVE.match(word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def word_list(text: str) -> list[str]:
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
