"""How long one Ethos-U operation takes, for each stripe height and block.

The MAC array, the output unit and each memory overlap, so the slowest sets the pace. The first block must
be fetched before any of them starts, and the last one written after they end:

    input    [1][2][3]
    MACs        [ 1 ][ 2 ][ 3 ]
    output           [1]  [2]  [3]
             |--|--------------|-|
             fill     pace     drain

A block dependency above 0 lets the fill overlap the operation before.
"""

from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator
from npuviz.compiler.targets.ethos_u.blocks import STREAMING, Blocks
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.operation import BINARY, ELEMENTWISE, OperationKind as Kind
from npuviz.compiler.targets.ethos_u.traffic import Flow
from npuviz.compiler.targets.ethos_u.workload import Workload
from npuviz.text.units import round_up

# Cycles that one lane of a U55's or U65's output unit takes for an element.
_LANE_CYCLES = {Kind.MAX_POOL: 1, Kind.MUL: 3, Kind.ADD: 6, Kind.SUB: 6}
_SCALE_CYCLES, _WIDE_SCALE_CYCLES = 2, 3
_WORD_BYTES = 8
"""What a core's output unit reads or writes in a cycle."""
_U85_DIVIDE_CYCLES = 33


class Issue(NamedTuple):
    """How an operation comes out of the command stream."""

    memory: str
    fetch_cycles: float
    exposed: Array | float
    """The share of its filling and draining that the operations around it do not hide."""


class OperationCycles(NamedTuple):
    """Arrays with a row for each stripe height. Those that depend on the block have a column for each."""

    cycles: Array
    mac: Array
    post: Array
    ports: dict[str, Array]
    waiting: dict[str, Array]
    """The time that a memory's latency alone would take."""


def time_operation(
    accelerator: Accelerator,
    constants: EthosUConstants,
    workload: Workload,
    blocks: Blocks,
    flows: list[Flow],
    rows: Array,
    issue: Issue,
) -> OperationCycles:
    """`rows` is a column of stripe heights."""
    bands = np.ceil(rows / blocks.height)
    covered = np.ceil(rows / blocks.micro_height) * blocks.micro_height
    mac = np.maximum(covered * blocks.row_cycles, bands * blocks.decode_cycles)
    mac *= (0.5 if workload.sparse else 1) / constants.compute_speed
    post = rows * (_row_output_cycles(accelerator, workload) / constants.compute_speed)

    ports: dict[str, Array] = {}
    channels: dict[tuple[str, bool, bool], Array] = {}
    fill_and_drain = np.minimum(mac, post) / blocks.per_band
    read_wait = write_wait = 0
    slowest = None
    for flow in flows:
        port = flow.port
        busy = flow.lines(rows, bands) * flow.line_cycles
        ports[port.bus] = ports[port.bus] + busy if port.bus in ports else busy
        if flow.rate < port.bytes_per_cycle:
            # The inputs share one reader, and the weights have another. Neither can keep the port full.
            channel = port.bus, flow.is_write, flow.job_share is None
            channels[channel] = channels.get(channel, 0) + busy * (port.bytes_per_cycle / flow.rate)
        if flow.is_write:
            write_wait = port.write_latency_cycles
        else:
            read_wait = max(read_wait, port.latency_cycles)
        if port.bus != "sram" and (slowest is None or port.latency_cycles > slowest.latency_cycles):
            slowest = port
        if flow.job_share is not None:
            fill_and_drain = fill_and_drain + busy * flow.job_share

    waits = bands * (blocks.per_band * ((read_wait + write_wait) / 2 / constants.blocks_in_flight))
    exposed = issue.exposed
    if workload.computation.arithmetic.kind in STREAMING:
        exposed = exposed * constants.elementwise_wait
    cycles = np.maximum(np.maximum(mac, post), waits) + fill_and_drain * (exposed / bands)
    latency = (read_wait + write_wait) * exposed
    cycles += latency + constants.command_cycles
    waiting: dict[str, Array] = {slowest.bus: np.maximum(waits, latency)} if slowest else {}

    # The stream is fetched ahead, so it counts only where its memory has nothing to spare.
    if issue.memory not in ports:
        cycles = np.maximum(cycles, issue.fetch_cycles)
    for name, busy in ports.items():
        cycles = np.maximum(
            cycles, busy + (read_wait * exposed + issue.fetch_cycles * (name == issue.memory))
        )
    for (name, *_), busy in channels.items():
        cycles = np.maximum(cycles, busy + read_wait * exposed)
        waiting[name] = np.maximum(waiting[name], busy) if name in waiting else busy
    return OperationCycles(cycles, mac, post, ports, waiting)


def _row_output_cycles(accelerator: Accelerator, workload: Workload) -> float:
    _, columns, channels = workload.computation.output
    if workload.output.bricked and workload.computation.arithmetic.kind in ELEMENTWISE:
        channels = round_up(channels, BRICK_DEPTH)
    element_cycles = _u85_element_cycles if accelerator.family == "u85" else _element_cycles
    return workload.output_passes * columns * channels * element_cycles(accelerator, workload)


def _element_cycles(accelerator: Accelerator, workload: Workload) -> float:
    arithmetic, size = workload.computation.arithmetic, workload.computation.input_bytes
    kind, lanes, cores = arithmetic.kind, accelerator.output_lanes, accelerator.cores
    if kind in ELEMENTWISE and size == 4:
        operands = 2 if kind in BINARY else 1
        cycles = max(operands * size / _WORD_BYTES / cores + 1 / lanes, (1 + operands) / lanes)
    else:
        scaling = _WIDE_SCALE_CYCLES if size == 2 and kind not in ELEMENTWISE else _SCALE_CYCLES
        cycles = _LANE_CYCLES.get(kind, scaling) / lanes
        cycles = max(cycles, workload.output.element_bytes / _WORD_BYTES / cores)
    looks_up = arithmetic.table is not None or arithmetic.function is not None
    return max(cycles, 1 / cores) if looks_up else cycles


def _u85_element_cycles(accelerator: Accelerator, workload: Workload) -> float:
    kind, lanes = workload.computation.arithmetic.kind, accelerator.output_lanes
    if kind is Kind.DIV:
        return _U85_DIVIDE_CYCLES
    passes = 2 if kind in BINARY and workload.computation.input_bytes == 4 else 1
    return max(passes / lanes, workload.output.element_bytes / max(accelerator.port_bytes, lanes))
