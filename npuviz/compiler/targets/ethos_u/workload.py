"""All that decides how long one Ethos-U operation takes, whether it was planned or read from a file."""

from collections.abc import Mapping
from typing import NamedTuple

from npuviz.compiler.targets.ethos_u.accelerators import Box
from npuviz.compiler.targets.ethos_u.operation import IN_ORDER, Arithmetic, FeatureMap, Operation, Window
from npuviz.compiler.targets.memory import Memory


class Computation(NamedTuple):
    """What decides the blocks that an operation may use, and how long the MAC array takes over each."""

    arithmetic: Arithmetic
    """Only its kind, its window without padding, and whether it has a scalar and a table."""
    output: Box
    input: Box
    input_bytes: int
    """Of one element."""
    part_kernel: bool
    upscale: tuple[int, int]


class BusOperand(NamedTuple):
    """A feature map as the bus sees it."""

    memory: Memory | None
    """None if it never leaves the NPU."""
    shape: Box
    element_bytes: int
    bricked: bool
    pixel_bytes: int
    """From one pixel to the next, in NHWC."""


class Workload(NamedTuple):
    computation: Computation
    inputs: tuple[BusOperand, ...]
    output: BusOperand
    weights: Memory | None
    weight_bytes: int
    """With the scale records."""
    sparse: bool = False
    output_passes: int = 1
    """More than one for a planned chain on the U85."""
    transpose: tuple[int, int, int] = IN_ORDER
    """The order in which a U85 stores the axes of the output."""


def outline(arithmetic: Arithmetic) -> Arithmetic:
    """Without the values that cannot change the time, so that similar operations share their blocks."""
    size, stride, dilation, _, upscale = arithmetic.window
    return Arithmetic(
        arithmetic.kind,
        Window(size, stride, dilation, upscale=upscale),
        scalar=None if arithmetic.scalar is None else 0,
        table=None if arithmetic.table is None else 0,
        function=arithmetic.function,
    )


def decoded_workload(operation: Operation, memories: Mapping[int, Memory]) -> Workload:
    """`memories` gives each region's memory."""

    def operand(map_: FeatureMap, shape: Box) -> BusOperand:
        memory = None if map_.chained else memories[map_.region]
        return BusOperand(memory, shape, map_.element_bytes, map_.bricks, map_.strides[1])

    arithmetic, ifm, shape = operation.arithmetic, operation.ifm, operation.output_shape
    upscale = (2, 2) if arithmetic.window.upscale else (1, 1)
    output = operand(operation.ofm, shape)
    streams = (*operation.weights, *operation.scales)
    return Workload(
        Computation(outline(arithmetic), shape, ifm.shape, ifm.element_bytes, operation.part_kernel, upscale),
        tuple([operand(each, each.shape) for each in operation.inputs]),
        output._replace(memory=None) if arithmetic.keeps_sums else output,
        memories[streams[0].region] if streams else None,
        sum([stream.length for stream in streams]),
        operation.sparse_weights,
        transpose=arithmetic.transpose,
    )


def workload_key(operation: Operation) -> tuple:
    """Equal for operations of one stream that have the same workload, and much quicker to make."""
    arithmetic = operation.arithmetic
    return (
        *(arithmetic.kind, arithmetic.window, arithmetic.scalar is None, arithmetic.table is None),
        *(arithmetic.function, arithmetic.keeps_sums, arithmetic.transpose),
        *(operation.part_kernel, operation.sparse_weights),
        *[
            (each.region, each.chained, each.dtype, each.shape, each.strides[1], each.bricks)
            for each in (*operation.inputs, operation.ofm)
        ],
        *[(stream.region, stream.length) for stream in operation.weights + operation.scales],
    )
