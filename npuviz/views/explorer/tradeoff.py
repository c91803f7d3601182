"""Frontiers, as points of SRAM against time."""

from collections.abc import Sequence

from npuviz.results import Result
from npuviz.results.records import FrontierPoint
from npuviz.views.explorer.common import Data


def frontier_data(result: Result) -> Data:
    return {
        "target": result.target.name,
        "points": [point_data(result, point) for point in result.frontier],
        "unstriped": point_data(result, result.unstriped) if result.unstriped else None,
    }


def frontiers(result: Result, targets: Sequence[str]) -> Data:
    """The same model on other targets."""
    return {"frontiers": [frontier_data(result.recompiled(target=name)) for name in targets]}


def point_data(result: Result, point: FrontierPoint | Result) -> Data:
    return {
        "sram_bytes": point.sram_bytes,
        "dram_bytes": point.dram_bytes,
        "npu_cycles": point.npu_cycles,
        "npu": (point.npu_cycles or 0) / result.target.clock_hz,
        "latency": point.latency_seconds,
    }
