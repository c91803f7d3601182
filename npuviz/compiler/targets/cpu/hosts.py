"""Times for operators on a CPU or GPU, from sustained rates for a few classes of kernel."""

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Opaque, Work
from npuviz.errors import choose
from npuviz.frozen import frozen

# CMSIS-NN and LiteRT have vector code for these. Most other operators have only a reference kernel,
# which works out the position of each element and calls a function on it.
_VECTORISED = frozenset(
    {"ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "MAX_POOL_2D", "AVERAGE_POOL_2D", "RELU", "RELU6"}
)
_VECTORISED_IN_LITERT = frozenset(
    {"QUANTIZE", "DEQUANTIZE", "CAST", "LOGISTIC", "TANH", "HARD_SWISH", "PAD", "PADV2", "MEAN"}
    | {"DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "SLICE", "STRIDED_SLICE", "TRANSPOSE"}
)
_BLOCK_COPIES = frozenset({"CONCATENATION", "SPLIT", "SPLIT_V", "PACK", "UNPACK", "GATHER", "GATHER_ND"})


@frozen(kw_only=True)
class Processor:
    """Sustained rates, which are well below the datasheet's peaks."""

    name: str
    description: str
    clock_hz: float
    integer_macs_per_cycle: float
    float_macs_per_cycle: float
    depthwise_share: float
    """Of those rates. A depthwise convolution reuses no input across channels, so it is bound by loads."""
    elements_per_cycle: float
    """In vector code, such as an addition or the scaling of a convolution's outputs."""
    reference_cycles: float
    """For each element, in a reference kernel."""
    copied_bytes_per_cycle: float = 2
    weight_bytes_per_cycle: float = 1.2
    dispatch_cycles: int
    """Starting one operator."""
    is_microcontroller: bool = False
    speed: float = 1
    """A factor on all of these rates, for a board whose kernels or memory are faster or slower."""

    def seconds(self, node: Node) -> float | None:
        if isinstance(node.op, Opaque):
            return None
        if not node.outputs or node.output.dtype == "resource":
            moved = max((tensor.nbytes for tensor in node.runtime_inputs), default=0)
            cycles = moved / self.copied_bytes_per_cycle
        elif node.op.only_reshapes or node.type in _BLOCK_COPIES:
            cycles = sum(tensor.nbytes for tensor in node.outputs) / self.copied_bytes_per_cycle
        elif work := node.op.work(node):
            cycles = sum(tensor.size for tensor in node.outputs) * self._element_cycles(work, node)
        else:
            return None
        return (self.dispatch_cycles + cycles) / (self.clock_hz * self.speed)

    def _element_cycles(self, work: Work, node: Node) -> float:
        if work.macs:
            rate = self.float_macs_per_cycle if node.output.is_float else self.integer_macs_per_cycle
            share = self.depthwise_share if work.kind == "depthwise" else 1
            # With few outputs for each weight, as in a dense layer, reading the weights takes longer.
            weight_bytes = sum(tensor.nbytes for tensor in node.inputs if tensor and tensor.is_constant)
            reading = weight_bytes / self.weight_bytes_per_cycle / max(node.output.size, 1)
            return max(work.macs / (rate * share), reading) + 1 / self.elements_per_cycle
        is_resize = node.type.startswith("RESIZE")
        visits = 1 if is_resize else work.window[0] * work.window[1] * work.depth
        if node.type in _VECTORISED or (node.type in _VECTORISED_IN_LITERT and not self.is_microcontroller):
            # A pool scales each output once, and only compares or adds for the rest of its window.
            return (1 + (visits - 1) / 8) / self.elements_per_cycle
        return visits * self.reference_cycles


def _cortex_m(name: str, description: str, clock_hz: float, macs_per_cycle: float) -> Processor:
    return Processor(
        name=name,
        description=description,
        clock_hz=clock_hz,
        integer_macs_per_cycle=macs_per_cycle,
        float_macs_per_cycle=0.1,
        depthwise_share=0.3,
        elements_per_cycle=0.25,
        reference_cycles=18,
        dispatch_cycles=500,
        is_microcontroller=True,
    )


def _cortex_a(name: str, description: str, clock_hz: float, macs_per_cycle: float) -> Processor:
    return Processor(
        name=name,
        description=description,
        clock_hz=clock_hz,
        integer_macs_per_cycle=macs_per_cycle,
        float_macs_per_cycle=macs_per_cycle / 4,
        depthwise_share=0.15,
        elements_per_cycle=0.25,
        reference_cycles=70,
        dispatch_cycles=3_000,
    )


PROCESSORS = {
    processor.name: processor
    for processor in (
        _cortex_m("cortex-m55", "Arm Cortex-M55 with Helium", 400e6, 2),
        _cortex_a("neon", "One Arm Cortex-A core with Neon", 1.5e9, 3),
        Processor(
            name="cl",
            description="A small Arm Mali GPU through OpenCL",
            clock_hz=800e6,
            integer_macs_per_cycle=32,
            float_macs_per_cycle=16,
            depthwise_share=0.25,
            elements_per_cycle=4,
            reference_cycles=0.25,
            copied_bytes_per_cycle=32,
            weight_bytes_per_cycle=8,
            dispatch_cycles=40_000,
        ),
    )
}
HOSTS = PROCESSORS | {
    processor.name: processor
    for processor in (
        _cortex_m("cortex-m85", "Arm Cortex-M85 with Helium", 1e9, 2.2),
        _cortex_a("cortex-a55", "One Arm Cortex-A55 core", 1.7e9, 5.5),
    )
}
"""`PROCESSORS` are targets too. The others only drive an NPU."""


def host_named(name: object) -> Processor:
    return HOSTS[choose("host", name, HOSTS)]
