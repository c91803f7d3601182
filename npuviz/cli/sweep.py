"""`npuviz sweep`."""

import argparse
import json
import sys

import npuviz as nv
from npuviz.cli.arguments import MODEL_HELP, AddCommand, add_common_arguments, word_list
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
        help="with commas between",
    )
    add("--sram", metavar="SIZES", type=word_list, action="extend", help="budgets, such as 256K,512K")
    add(
        "--size",
        metavar="SIZES",
        type=word_list,
        action="extend",
        help="input sizes, such as 96,120x160",
    )
    add("--latency", metavar="TIME", help="name the smallest NPU that meets it, such as 20ms")
    add("--vela", action="store_true", help="also run the real Vela for each Ethos-U row")
    add_common_arguments(parser)


def _sweep(arguments: argparse.Namespace) -> int:
    from npuviz.analysis.sweeps.deadline import parse_latency
    from npuviz.text.tables import paragraph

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
    show(json.dumps(sweep.to_dict() | answer, indent=2) if arguments.json else text)
    return DOES_NOT_FIT if limit and answer["smallest_npu"] is None else FITS
