"""The register modes in built files that Vela's streams lack, over operator cases and the shared models.

Without a board, the evidence that silicon accepts a mode is that Vela writes it too.
"""

import argparse
import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import npuviz as nv
from benchmarks.common import SHARED, quantised_models
from npuviz.backends.ethos_u.modes import register_modes
from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.ethos_u.lowering.operators import U55
from tests import single_operators
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions, some_cases
from tests.compiler.ops.cases import FORMS, drawn_case
from tests.single_operators import data

# Vela stops on some drawn PRELUs, and the shared cases and models have both.
_NOT_DRAWN = (ops.Lstm, ops.Prelu)
_SLOW_IN_VELA = ("deeplabv3_dm05", "traffic_ssd")


def accepted_cases(path: Path, target: str, every: int = 1) -> bytes | None:
    """The file without the cases that the rules leave to the CPU, on some of which Vela would stop."""
    names = [node.output.name for node in nv.check(path, target).graph.nodes if node.device == "npu"]
    return some_cases(path.read_bytes(), set(names[::every]).__contains__)


def drawn_cases(kind: type, target: str, seeds: int) -> bytes | None:
    """Random cases of one operator in one file, for types and options that the shared cases lack."""
    rules, nodes = nv.target(target).rules, []
    for dtype, seed in itertools.product(FORMS[kind], range(seeds)):
        node = drawn_case(kind, dtype, seed).node
        if rules.judge(node).supported:
            tensors = filter(None, (*node.inputs, *node.outputs))
            nodes.append(node.substituted({t: replace(t, name=f"{t.name}_{len(nodes)}") for t in tensors}))
    return single_operators.model(*nodes).to_bytes() if nodes else None


def changes_of_type() -> bytes:
    """Products of other types than their inputs, which lowerings take and no converter writes."""
    pairs = [("int8", "int16"), ("int16", "int8")]
    nodes = (Node(ops.Mul(), (data(dtype=a), data(dtype=a)), (data(dtype=b),)) for a, b in pairs)
    return single_operators.model(*nodes).to_bytes()


def modes_in(compiled: bytes) -> set[str]:
    return {mode for partition in partitions(compiled) for mode in register_modes(partition.instructions)}


def our_modes(contents: bytes, target: str) -> set[str]:
    """Of the fastest and the smallest schedule."""
    result = nv.compile(nv.load(contents), target)
    builds = (each.build(verify=False) for each in (result, result.with_optimise("size")))
    return set().union(*(modes_in(built.to_bytes()) for built in builds))


def vela_modes(contents: bytes, target: str, goals: Iterable[str] = ("Performance",)) -> set[str]:
    files = (compile_with_vela(contents, target, "--optimise", goal).contents for goal in goals)
    return set().union(*map(modes_in, files))


def _sources(target: str) -> Iterator[tuple[str, bytes]]:
    for path in sorted(SHARED.glob("operators/*.tflite")):
        if contents := accepted_cases(path, target):
            yield path.stem, contents
    yield "changes of type", changes_of_type()
    for kind in FORMS:
        if kind in U55 and kind not in _NOT_DRAWN and (contents := drawn_cases(kind, target, seeds=8)):
            yield f"drawn {kind.TYPE}", contents
    for path in quantised_models():
        if path.stem not in _SLOW_IN_VELA:
            yield path.stem, path.read_bytes()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="ethos-u55-128")
    target = parser.parse_args().target
    ours: dict[str, str] = {}
    velas: set[str] = set()
    for name, contents in _sources(target):
        ours = dict.fromkeys(our_modes(contents, target), name) | ours
        velas |= vela_modes(contents, target, ("Size",))
    for mode in (unseen := sorted(ours.keys() - velas)):
        print(f"{mode}, first in {ours[mode]}")
    print(f"{len(ours)} modes written, {len(velas)} by Vela, {len(unseen)} of ours not among them")
    return int(bool(unseen))


if __name__ == "__main__":
    sys.exit(main())
