"""A target's memories, and how tensors and weights lie in them."""

from collections.abc import Callable, Iterable

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Transpose
from npuviz.compiler.program.layout import MemoryName as MemoryName
from npuviz.compiler.program.weights import WeightFormat as WeightFormat
from npuviz.frozen import frozen


@frozen
class Memory:
    name: MemoryName
    read_bytes_per_cycle: float
    write_bytes_per_cycle: float
    latency_cycles: int = 0
    burst_bytes: int = 1


def transposed_tensors(node: Node) -> Iterable[Tensor]:
    """A transpose is a copy with permuted strides, which bricks do not have."""
    return (node.input(), node.output) if isinstance(node.op, Transpose) else ()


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
    unbricked: Callable[[Node], Iterable[Tensor]] = transposed_tensors
    """The operands of an operation that it cannot read or write in bricks."""
    alignment: int = 16
    staged: bool = False
    """The engines reach only SRAM: DMA brings in every other operand, weights too, and takes results out."""
    weights: WeightFormat = WeightFormat()
    keeps_tensors_in_sram: bool = True
    """Where tensors spill, small ones may stay in the SRAM between two operations."""
    vendor_arena: Callable[[Graph], int] | None = None
    """The DRAM that the vendor's compiler gives a graph's tensors, where that is more than a plan needs."""

    @property
    def spills(self) -> bool:
        return self.arena.name != "sram"
