"""The flags that several commands share."""

import argparse
import re
from collections.abc import Callable, Sequence

import npuviz as nv

AddCommand = Callable[[Callable[[argparse.Namespace], int], str], argparse.ArgumentParser]
"""Takes the function that runs a command and names it, and its purpose."""

MODEL_HELP = "a .tflite or .onnx file, or the name of an example"
SIZE_HELP = "such as 393216, 0x60000, 384KiB or 1.5M"
_FLAGS_WITH_UNITS = ("--sram", "--arena-cache-size", "--latency")
_UNIT = re.compile(r"[km](i?b)?|[mu]?s|fps", re.IGNORECASE)


def compile_as_asked(arguments: argparse.Namespace) -> "nv.Result":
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


def add_compile_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("--target", "--accelerator-config", required=True, help="one of `npuviz targets`")
    add("--sram", "--arena-cache-size", metavar="SIZE", help=f"the budget, {SIZE_HELP}")
    add_common_arguments(parser)
    add("--input-shape", metavar="NAME=1,3,240,320", type=_input_shape, action="append", default=[])
    add(
        "--cpu",
        metavar="OPERATORS",
        type=word_list,
        action="extend",
        default=[],
        help="pin, by index or type",
    )
    add(
        "--skip-pass",
        metavar="PASSES",
        type=word_list,
        action="extend",
        default=[],
        help="switch passes off",
    )
    add("--config", metavar="FILE", action="append", help="Vela's .ini")
    add("--system-config", metavar="NAME", help="as in Vela")
    add("--memory-mode", metavar="NAME", help="as in Vela")
    add("--option", metavar="NAME=VALUE", type=_option, action="append", default=[], help="of the target")
    add("--vela-timeout", metavar="SECONDS", type=float, default=120, help="for each run of Vela")


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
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


def with_units_joined(words: Sequence[str]) -> list[str]:
    """So that `--sram 512 KiB` needs no quotes."""
    joined: list[str] = []
    for word in words:
        if len(joined) > 1 and joined[-2] in _FLAGS_WITH_UNITS and _UNIT.fullmatch(word):
            joined[-1] += word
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
