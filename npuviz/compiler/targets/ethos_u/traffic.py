"""What an Ethos-U operation moves over its buses, for every block that it could use."""

from typing import Any, NamedTuple, cast

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, RECORD_BYTES, Accelerator
from npuviz.compiler.targets.ethos_u.blocks import STREAMING, Blocks, kernel_pieces, reach
from npuviz.compiler.targets.ethos_u.operation import ACROSS_DEPTH, IN_ORDER, OperationKind as Kind
from npuviz.compiler.targets.ethos_u.system import AxiPort
from npuviz.compiler.targets.ethos_u.workload import BusOperand, Workload
from npuviz.text.units import round_up


class Lines(NamedTuple):
    """A stripe moves `rows * step + bands * halo` lines of data, and no more than `most` for each band."""

    step: float
    halo: float
    most: float = 1


_EACH_ROW, _EACH_BAND = Lines(1, 0), Lines(0, 1)


class Flow(NamedTuple):
    """One feature map or weight stream on its way over a bus. Arrays have an entry for each block."""

    port: AxiPort
    is_write: bool
    rate: float
    """The most bytes in a cycle that its reader or writer can take from that port."""
    rule: Lines
    line_bytes: Array | float
    line_cycles: Array | float
    job_share: Array | None
    """How much of a band's data must arrive before the first job starts, or leave after the last ends."""

    def lines(self, rows: Array, bands: Array) -> Array:
        step, halo, most = self.rule
        if not step:
            return bands * halo
        return np.minimum(rows * step + bands * halo, bands * most) if halo else rows * step

    def of_blocks(self, chosen: Array) -> "Flow":
        parts: list[Any] = [part[chosen] if isinstance(part, np.ndarray) else part for part in self]
        return Flow(*parts)


def operation_flows(accelerator: Accelerator, workload: Workload, blocks: Blocks, waste: float) -> list[Flow]:
    """`waste` is the constant `burst_waste`."""
    computation, output = workload.computation, workload.output
    kind, (rows, columns, channels) = computation.arithmetic.kind, computation.output
    one_block = 1 / blocks.per_band
    # In the internal RAM, a pixel takes a multiple of so many channels.
    is_u85 = accelerator.family == "u85"
    slot = BRICK_DEPTH if is_u85 else BRICK_DEPTH // 2
    flows = []

    def add(
        port: AxiPort,
        rate: float,
        rule: Lines,
        nbytes: Array | float,
        run: Array | None = None,
        share: Array | None = None,
        is_write: bool = False,
    ) -> None:
        """`run` is how many bytes lie together."""
        cycles = nbytes / port.bytes_per_cycle
        if run is not None:
            cycles = cycles * (np.maximum(port.burst_bytes * waste / run, waste) + (1 - waste))
        flows.append(Flow(port, is_write, rate, rule, nbytes, cycles, share))

    for position, source in enumerate(workload.inputs):
        if source.memory is None:
            continue
        port = cast(AxiPort, source.memory)
        height, width, depth = source.shape
        pixel_bytes = _stored_bytes(source)
        if kind in STREAMING:
            # An input that is broadcast along an axis is read again by every block on that axis.
            pixels = blocks.across if width == 1 else width
            pixels = pixels * (blocks.per_band / blocks.across) if depth == 1 < channels else pixels
            rule = _EACH_BAND if height == 1 < rows else Lines(height / rows, 0)
            run = _run_bytes(slot, source, blocks.shapes[:, 1], blocks.depth)
            add(port, port.read_rates.streams, rule, pixels * pixel_bytes, run, one_block)
        elif kind is Kind.MATMUL and position == 1:
            nbytes: float = computation.input[2] * channels * source.element_bytes
            add(port, port.read_rates.streams, _EACH_BAND, blocks.across * nbytes)
        else:
            share = one_block / kernel_pieces(computation)
            if kind in ACROSS_DEPTH:
                share *= np.minimum(blocks.input_depth / depth, 1)
            run = _run_bytes(slot, source, blocks.input_width, blocks.input_depth)
            rule = _EACH_BAND if is_u85 else Lines(*reach(computation, 0), height)
            add(port, port.read_rates.windows, rule, blocks.input_pixels * pixel_bytes, run, share)
    if workload.weights is not None:
        port = cast(AxiPort, workload.weights)
        add(port, _weight_rate(port, workload), _EACH_BAND, blocks.across * workload.weight_bytes)
    if output.memory is not None:
        # Each core finishes a brick's depth across the block before it starts on the next.
        port, cores = cast(AxiPort, output.memory), 1 if is_u85 else accelerator.cores
        wide, deep, pixels_per_row = blocks.shapes[:, 1], blocks.depth, float(columns)
        if (order := workload.transpose) != IN_ORDER:
            height, width, depth = (output.shape[axis] for axis in order)
            output, pixels_per_row = output._replace(shape=(height, width, depth)), height * width / rows
            wide, deep = blocks.shapes[:, order[1]], blocks.shapes[:, order[2]]
        run = _run_bytes(slot, output, wide, np.minimum(deep, BRICK_DEPTH * cores))
        nbytes = pixels_per_row * _stored_bytes(output)
        add(port, port.write_bytes_per_cycle, _EACH_ROW, nbytes, run, one_block, is_write=True)
    return flows


def _weight_rate(port: AxiPort, workload: Workload) -> float:
    """The weights and the scale records have a reader each, and the one that ends later sets the rate."""
    rates, nbytes = port.read_rates, workload.weight_bytes
    if rates.scales == port.bytes_per_cycle or not nbytes:
        return rates.weights
    scales = min(RECORD_BYTES * workload.computation.output[2], nbytes)
    return nbytes / max((nbytes - scales) / rates.weights, scales / rates.scales)


def _stored_bytes(operand: BusOperand) -> int:
    """Of one pixel."""
    depth = operand.shape[2]
    return (round_up(depth, BRICK_DEPTH) if operand.bricked else depth) * operand.element_bytes


def _run_bytes(slot: int, operand: BusOperand, width: Array, depth: Array) -> Array:
    """How many bytes of a block lie together.

    In NHWC, a run goes on to the next pixel only if the block holds all channels and they fill their slots.
    So an RGB image moves a pixel at a time, which is slow in DRAM.
    """
    channels, size = operand.shape[2], operand.element_bytes
    if operand.bricked:
        return width * (BRICK_DEPTH * size)
    if channels % slot or operand.pixel_bytes != channels * size:
        return np.maximum(np.minimum(depth, round_up(channels, slot)), slot) * size
    return np.where(depth >= channels, width * channels, depth) * size
