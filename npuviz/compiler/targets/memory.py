"""A target's memories, and how tensors and weights lie in them."""

from typing import Literal

from npuviz.frozen import frozen

MemoryName = Literal["sram", "dram", "flash"]


@frozen
class Memory:
    name: MemoryName
    read_bytes_per_cycle: float
    write_bytes_per_cycle: float
    latency_cycles: int = 0
    burst_bytes: int = 1


@frozen
class WeightFormat:
    """Weights are encoded in groups of output channels, so that a depth stripe reads only its own."""

    channel_group: int = 16
    bytes_per_channel: int = 4
    """Bias and scale."""
    compressed: bool = False


@frozen
class MemorySystem:
    sram: Memory
    arena: Memory
    """Holds whole tensors. When it is not `sram`, tensors spill and the SRAM holds what the planner picks."""
    constants: Memory
    default_budget: int | None = None
    capacity: int | None = None
    """The SRAM's size where the chip fixes it."""
    brick: tuple[int, int, int] = (1, 1, 1)
    """Tensors that only the NPU touches are padded to these multiples of height, width and channels."""
    flattens_below: int = 0
    """Elementwise work takes a tensor with fewer channels as one flat run, so it cannot be in bricks."""
    alignment: int = 16
    staged: bool = False
    """The engines reach only SRAM: DMA brings in every other operand, weights too, and takes results out."""
    weights: WeightFormat = WeightFormat()

    @property
    def spills(self) -> bool:
        return self.arena.name != "sram"
