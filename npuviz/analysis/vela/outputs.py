"""What one run of Vela left behind: its summary, its output model and its printed allocation."""

import csv
from pathlib import Path
from typing import NamedTuple

from npuviz.analysis.vela.allocation import Moment, read_moments
from npuviz.analysis.vela.process import VelaError
from npuviz.compiler.ir import Graph, Node
from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.text.units import KIB


class Outputs(NamedTuple):
    sram_bytes: int
    npu_cycles: int
    """Zero where Vela compiled nothing."""
    cpu_operators: tuple[int, ...] | None
    moments: tuple[Moment, ...]


def read_outputs(folder: Path, printed: str, graph: Graph) -> Outputs:
    try:
        with next(folder.glob("*_summary_*.csv")).open(encoding="utf-8", newline="") as file:
            summary = next(csv.DictReader(file))
        sram_bytes = round(float(summary["sram_memory_used"]) * KIB)
        npu_cycles = round(float(summary["cycles_total"]))
    except (StopIteration, KeyError, TypeError, ValueError):
        raise VelaError("Vela finished, but left no summary that npuviz can read.") from None
    return Outputs(sram_bytes, npu_cycles, _cpu_operators(folder, graph), read_moments(printed, graph))


def _cpu_operators(folder: Path, graph: Graph) -> tuple[int, ...] | None:
    """The operators that are still themselves in Vela's output model."""
    try:
        compiled = read_model(next(folder.glob("*_vela.tflite")))
    except (StopIteration, NpuvizError):
        return None
    on_npu = compiled.precompiled.operators if compiled.precompiled else ()
    kept = {_identity(node) for node in compiled.nodes if node.sources[0] not in on_npu}
    return tuple(node.sources[0] for node in graph.nodes if _identity(node) in kept)


def _identity(node: Node) -> tuple[str, str | None]:
    return node.type, node.output.name if node.outputs else None
