"""`npuviz sweep`."""

import argparse
import json
import sys

import npuviz as nv
from npuviz.cli.arguments import (
    MODEL_HELP,
    AddCommand,
    add_common_arguments,
    add_target_options,
    target_options,
    word_list,
)
from npuviz.cli.output import DOES_NOT_FIT, FITS, show
from npuviz.errors import NpuvizError


def add_commands(add_command: AddCommand) -> None:
    parser = add_command(_sweep, "models x targets x budgets x input sizes")
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", help=MODEL_HELP)
    add(
        "--target",
        metavar="TARGETS",
        type=word_list,
        action="extend",
        required=True,
        help="with commas between; boards stands for every board",
    )
    add("--sram", metavar="SIZES", type=word_list, action="extend", help="budgets, such as 256K,512K")
    add(
        "--size",
        metavar="SIZES",
        type=word_list,
        action="extend",
        help="input sizes, such as 96,120x160",
    )
    add(
        "--latency",
        "--max-latency",
        metavar="TIME",
        help="name the smallest NPU that meets it, such as 20ms or 15fps",
    )
    add("--flash", metavar="SIZE", help="the room for the model's file")
    add("--max-cpu-operators", metavar="N", help="the most operators that may be left on the CPU")
    add("--vela", action="store_true", help="also run the real Vela for each Ethos-U row")
    add_target_options(parser)
    add_common_arguments(parser)


def _sweep(arguments: argparse.Namespace) -> int:
    from npuviz.text.tables import paragraph
    from npuviz.text.units import parse_latency

    limit = None if arguments.latency is None else parse_latency(arguments.latency)
    sweep = nv.sweep(
        arguments.models,
        _targets(arguments),
        sram=arguments.sram,
        sizes=arguments.size,
        optimise=arguments.optimise,
        quantise=arguments.quantise,
        flash=arguments.flash,
        max_cpu_operators=arguments.max_cpu_operators,
        vela=arguments.vela,
        timeout=arguments.vela_timeout,
        progress=sys.stderr.isatty(),
    )
    if all(row.cpu_operators is None for row in sweep.table):
        raise NpuvizError(sweep.table[0].error)
    answer: dict[str, object] = {}
    if limit:
        answer = {
            "smallest_npu": sweep.smallest_npu(limit),
            "meeting": sweep.meeting(limit),
            "verdict": sweep.verdict(limit),
        }
    text = "\n\n".join([str(sweep), *map(paragraph, sweep._answers(limit) if limit else ())])
    show(json.dumps(sweep.to_dict() | answer, indent=2) if arguments.json else text)
    lacks_vela = arguments.vela and any(row.error for row in sweep.table)
    return DOES_NOT_FIT if lacks_vela or (limit and not answer["meeting"]) else FITS


def _targets(arguments: argparse.Namespace) -> "dict[str, nv.Target]":
    """Vela's flags go to the Ethos-U targets and `--option` to all, so that families can share a sweep."""
    from npuviz.analysis.sweeps.running import with_every_board

    targets = [nv.target(name) for name in with_every_board(arguments.target)]
    if not targets:
        raise NpuvizError("A sweep needs at least one target.")
    is_mixed = any(target.vela_args for target in targets)
    remade = {}
    for target in targets:
        options = dict(arguments.option) if is_mixed and not target.vela_args else target_options(arguments)
        remade[target.file or target.name] = nv.target(target.file or target.name, **options)
    return remade
