"""A cost model for an NPU of which only the headline figures are known."""

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.compiler.targets.cost import StripeCost, StripeQuery, reads_all_channels
from npuviz.compiler.targets.memory import Memory
from npuviz.frozen import frozen
from npuviz.text.units import round_up


def transfer_cycles(nbytes: Array, source: Memory, destination: Memory) -> Array:
    """A DMA waits for its first word, then runs at the pace of the slower end."""
    rate = min(source.read_bytes_per_cycle, destination.write_bytes_per_cycle)
    return nbytes / rate + max(source.latency_cycles, destination.latency_cycles)


@frozen
class Roofline:
    """A stripe takes as long as its slowest resource: the MACs, the output stage or a memory."""

    macs_per_cycle: int
    elements_per_cycle: float
    """Of the output stage, which also does pooling and elementwise work."""
    lanes: tuple[int, int] = (1, 1)
    """The input and output channels that the MAC array takes at once. Fewer leave it partly idle."""
    command_cycles: float = 0

    def stripe(self, query: StripeQuery) -> StripeCost:
        rows = query.rows.astype(np.float64)
        mac, post = rows * self._mac_cycles_per_row(query), rows * self._post_cycles_per_row(query)
        ports = _port_cycles(query, rows)
        cycles = np.maximum.reduce([mac, post, *ports.values()]) + self.command_cycles
        block = np.column_stack(np.broadcast_arrays(query.rows, query.columns, query.channels))
        return StripeCost(cycles, mac, post, ports, block)

    def transfer(self, nbytes: Array, source: Memory, destination: Memory, bricked: bool) -> Array:
        return transfer_cycles(nbytes, source, destination)

    def _mac_cycles_per_row(self, query: StripeQuery) -> float:
        work, (input_lanes, output_lanes) = query.work, self.lanes
        # A depthwise convolution has a depth of 1, so it leaves all input lanes but one idle.
        macs = work.macs / max(work.depth, 1) * round_up(work.depth, input_lanes)
        widest = max((tensor.itemsize for tensor, _ in query.operands()), default=1)
        return macs * widest * query.columns * round_up(query.channels, output_lanes) / self.macs_per_cycle

    def _post_cycles_per_row(self, query: StripeQuery) -> float:
        work = query.work
        visits = 1 if work.macs else work.window[0] * work.window[1] * work.depth
        return visits * query.columns * query.channels / self.elements_per_cycle


def _port_cycles(query: StripeQuery, rows: Array) -> dict[str, Array]:
    """Each operand moves once, in proportion to the stripe's share of the output."""
    result, output = query.result(), query.output.memory
    pixels = rows * query.columns
    ports: dict[str, Array] = {
        output.name: pixels * (query.channels * result.itemsize / output.write_bytes_per_cycle)
    }
    channels = (result.shape or (1,))[-1] if reads_all_channels(query.work) else query.channels
    share = pixels * (channels / max(result.size, 1))
    reads = [(access.memory, share * tensor.nbytes) for tensor, access in query.operands()]
    if query.weights:
        reads.append((query.weights, np.full_like(rows, query.weight_bytes)))
    for memory, nbytes in reads:
        ports[memory.name] = ports.get(memory.name, 0) + nbytes / memory.read_bytes_per_cycle
    return ports
