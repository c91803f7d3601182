"""Order-of-magnitude times for operators on a CPU or GPU."""

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Opaque, Work
from npuviz.errors import choose
from npuviz.frozen import frozen

# A depthwise convolution reuses no input across channels, so it is bound by loads.
_DEPTHWISE_EFFICIENCY = 0.25
_COPIED_BYTES_PER_ELEMENT_TIME = 8


@frozen
class Processor:
    """Sustained rates, which are well below the datasheet's peaks."""

    name: str
    description: str
    clock_hz: float
    integer_macs_per_cycle: float
    float_macs_per_cycle: float
    elements_per_cycle: float
    dispatch_cycles: int
    """Starting one operator."""
    is_microcontroller: bool = False
    speed: float = 1
    """A factor on all of these rates, for a board whose kernels or memory are faster or slower."""

    def seconds(self, node: Node) -> float | None:
        cycles = self.cycles(node)
        return None if cycles is None else cycles / (self.clock_hz * self.speed)

    def cycles(self, node: Node) -> float | None:
        if isinstance(node.op, Opaque):
            return None
        if not node.outputs or node.output.dtype == "resource":
            moved = max((tensor.nbytes for tensor in node.runtime_inputs), default=0)
            return self.dispatch_cycles + self._copy_cycles(moved)
        work = Work("copy") if node.op.only_reshapes else node.op.work(node)
        if work is None:
            return None
        return self.dispatch_cycles + sum(self._cycles(work, node, t.size) for t in node.outputs)

    def _cycles(self, work: Work, node: Node, elements: int) -> float:
        if work.kind == "copy":
            return self._copy_cycles(elements * node.output.itemsize)
        if not work.macs:
            return elements * work.window[0] * work.window[1] * work.depth / self.elements_per_cycle
        rate = self.float_macs_per_cycle if node.output.is_float else self.integer_macs_per_cycle
        if work.kind == "depthwise":
            rate *= _DEPTHWISE_EFFICIENCY
        return elements * (work.macs / rate + 1 / self.elements_per_cycle)

    def _copy_cycles(self, nbytes: int) -> float:
        return nbytes / (self.elements_per_cycle * _COPIED_BYTES_PER_ELEMENT_TIME)


PROCESSORS = {
    processor.name: processor
    for processor in (
        Processor(
            "cortex-m55", "Arm Cortex-M55 with Helium", 400e6, 2.5, 0.5, 0.25, 500, is_microcontroller=True
        ),
        Processor("neon", "One Arm Cortex-A core with Neon", 1.5e9, 3, 1.5, 1, 3_000),
        Processor("cl", "A small Arm Mali GPU through OpenCL", 800e6, 32, 16, 4, 40_000),
    )
}


HOSTS = PROCESSORS | {
    processor.name: processor
    for processor in (
        Processor("cortex-m85", "Arm Cortex-M85 with Helium", 1e9, 3, 0.6, 0.3, 500, is_microcontroller=True),
        Processor("cortex-a55", "One Arm Cortex-A55 core", 1.7e9, 3, 1.5, 1, 3_000),
    )
}
"""`PROCESSORS` are targets too. The others only drive an NPU."""


def host_named(name: object) -> Processor:
    return HOSTS[choose("host", name, HOSTS)]
