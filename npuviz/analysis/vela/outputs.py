"""What one run of Vela left behind: its summary, its output model, its debug database and what it printed."""

import csv
from pathlib import Path
from typing import NamedTuple

from npuviz.analysis.subprocesses import ToolError
from npuviz.analysis.vela.allocation import Moment, read_moments
from npuviz.compiler.ir import Graph, Node
from npuviz.errors import NpuvizError
from npuviz.formats import read_model
from npuviz.text.units import KIB


class Outputs(NamedTuple):
    sram_bytes: int
    dram_bytes: int
    npu_cycles: int
    """Zero where Vela compiled nothing."""
    cpu_operators: tuple[int, ...] | None
    moments: tuple[Moment, ...]
    compiled: bytes
    """The .tflite that it wrote; empty if it wrote none."""
    debug_database: bytes
    """XML that ties each command to an operator of the source; empty if it wrote none."""


def read_outputs(folder: Path, printed: str, graph: Graph) -> Outputs:
    try:
        with next(folder.glob("*_summary_*.csv")).open(encoding="utf-8", newline="") as file:
            summary = next(csv.DictReader(file))
        sram_bytes = round(float(summary["sram_memory_used"]) * KIB)
        dram_bytes = round(float(summary.get("dram_memory_used", 0)) * KIB)
        npu_cycles = round(float(summary["cycles_total"]))
    except (StopIteration, KeyError, TypeError, ValueError):
        raise ToolError("Vela finished, but left no summary that npuviz can read.") from None
    compiled, database = (_contents(folder, pattern) for pattern in ("*_vela.tflite", "*_debug.xml"))
    cpu_operators, moments = _cpu_operators(compiled, graph), read_moments(printed, graph)
    return Outputs(sram_bytes, dram_bytes, npu_cycles, cpu_operators, moments, compiled, database)


def _contents(folder: Path, pattern: str) -> bytes:
    return next((path.read_bytes() for path in folder.glob(pattern)), b"")


def _cpu_operators(data: bytes, graph: Graph) -> tuple[int, ...] | None:
    """The operators that are still themselves in Vela's output model."""
    try:
        compiled = read_model(data)
    except NpuvizError:
        return None
    on_npu = compiled.precompiled.operators if compiled.precompiled else ()
    kept = {_identity(node) for node in compiled.nodes if node.sources[0] not in on_npu}
    return tuple(node.sources[0] for node in graph.nodes if _identity(node) in kept)


def _identity(node: Node) -> tuple[str, str | None]:
    return node.type, node.output.name if node.outputs else None
