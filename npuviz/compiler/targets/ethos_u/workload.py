"""All that decides how long one Ethos-U operation takes, whether it was planned or read from a file."""

from collections.abc import Mapping
from typing import NamedTuple

from npuviz.compiler.ir import Tensor
from npuviz.compiler.targets.cost import Access, StripeQuery, is_elementwise, plane
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, FLATTENS_BELOW, Accelerator, Box
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    ELEMENTWISE,
    RESIZES,
    Arithmetic,
    FeatureMap,
    Operation,
    OperationKind as Kind,
    Window,
)
from npuviz.compiler.targets.ethos_u.shram import prefers_part_kernel
from npuviz.compiler.targets.memory import Memory

_KINDS_OF_WORK = {"convolution": Kind.CONVOLUTION, "matrix": Kind.CONVOLUTION, "depthwise": Kind.DEPTHWISE}
_KINDS_OF_OPERATOR = {"ADD": Kind.ADD, "SUB": Kind.SUB, "MUL": Kind.MUL, "DIV": Kind.DIV}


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


class Footprint(NamedTuple):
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
    inputs: tuple[Footprint, ...]
    output: Footprint
    weights: Memory | None
    weight_bytes: int
    """With the scale records."""
    sparse: bool = False


def _outline(arithmetic: Arithmetic, output: Box) -> Arithmetic:
    """Without the values that cannot change the time, so that similar operations share one entry."""
    size, stride, dilation, _, upscale = arithmetic.window
    stride = (stride[0] if output[0] > 1 else 1, stride[1] if output[1] > 1 else 1)
    return Arithmetic(
        arithmetic.kind,
        Window(size, stride, dilation, upscale=upscale)
        if max(stride) > 3
        else arithmetic.window._replace(padding=_NO_PADDING),
        scalar=None if arithmetic.scalar is None else 0,
        table=None if arithmetic.table is None else 0,
        function=arithmetic.function,
    )


_NO_PADDING = Window().padding


def decoded_workload(operation: Operation, memories: Mapping[int, Memory]) -> Workload:
    """`memories` gives each region's memory."""

    def footprint(map_: FeatureMap, shape: Box) -> Footprint:
        memory = None if map_.chained else memories[map_.region]
        return Footprint(memory, shape, map_.element_bytes, map_.bricks, map_.strides[1])

    arithmetic, ifm, shape = operation.arithmetic, operation.ifm, operation.output_shape
    upscale = (2, 2) if arithmetic.window.upscale else (1, 1)
    output = footprint(operation.ofm, shape)
    streams = (*operation.weights, *operation.scales)
    return Workload(
        Computation(
            _outline(arithmetic, shape), shape, ifm.shape, ifm.element_bytes, operation.part_kernel, upscale
        ),
        tuple([footprint(each, each.shape) for each in operation.inputs]),
        output._replace(memory=None) if arithmetic.keeps_sums else output,
        memories[streams[0].region] if streams else None,
        sum([stream.length for stream in streams]),
        operation.sparse_weights,
    )


def planned_workloads(accelerator: Accelerator, query: StripeQuery) -> list[Workload]:
    """The operations that compute one stripe. Their height is that of the whole output."""
    result, work = query.result(), query.work
    operands = [
        (tensor, at) for tensor, at in query.operands() if not (tensor.is_constant and tensor.size == 1)
    ]
    height, _, full_depth = plane(result.shape)
    shape = (max(height, 1), max(query.columns, 1), max(query.channels, 1))
    arithmetic = getattr(query.node.op, "arithmetic", None) or _stand_in(accelerator, query, operands)
    if arithmetic.kind is Kind.DEPTH_SUM:
        # With the channels summed away, what is left of the last axis is pixels too.
        shape, full_depth = (shape[0], shape[1] * shape[2], 1), 1
    output = Footprint(
        query.output.memory, shape, result.itemsize, query.output.bricked, full_depth * result.itemsize
    )
    inputs = [_planned_input(tensor, access, arithmetic, query, output) for tensor, access in operands]
    if work.kind == "copy" and len(inputs) > 1:
        return _concatenation(arithmetic, inputs, output, query)
    is_shallow = is_elementwise(work) and full_depth < FLATTENS_BELOW
    if is_shallow and all(each.shape == shape and not each.bricked for each in (output, *inputs)):
        output, *inputs = map(_flattened, (output, *inputs))
    return [_workload(arithmetic, inputs, output, query)]


def _workload(
    arithmetic: Arithmetic, inputs: list[Footprint], output: Footprint, query: StripeQuery
) -> Workload:
    first = inputs[0] if inputs else output
    part_kernel = prefers_part_kernel(arithmetic, first.shape[2], 8 * first.element_bytes)
    computation = Computation(
        _outline(arithmetic, output.shape),
        output.shape,
        first.shape,
        first.element_bytes,
        part_kernel,
        query.work.upscale,
    )
    return Workload(computation, tuple(inputs), output, query.weights, query.weight_bytes)


def _stand_in(
    accelerator: Accelerator, query: StripeQuery, operands: list[tuple[Tensor, Access]]
) -> Arithmetic:
    """The nearest hardware operation to a node that says only how much work it is."""
    work, operator = query.work, query.node.type
    window = Window(
        work.window, work.stride, work.dilation, upscale="nearest" if max(work.upscale) > 1 else None
    )
    if work.macs:
        is_one_channel = work.kind == "depthwise" and operands and operands[0][0].shape[-1:] == (1,)
        kind = Kind.CONVOLUTION if is_one_channel else _KINDS_OF_WORK[work.kind]
        return Arithmetic(Kind.MATMUL if query.weights is None and len(operands) > 1 else kind, window)
    if work.kind == "lookup":
        return Arithmetic(Kind.MIN, scalar=0, table=0)
    if work.kind == "elementwise":
        return Arithmetic(_KINDS_OF_OPERATOR.get(operator, Kind.MIN), scalar=0 if len(operands) < 2 else None)
    if accelerator.family == "u85" and operator.startswith("RESIZE"):
        return Arithmetic(Kind.RESIZE_NEAREST)
    if work.depth > 1 and work.kind == "pool":
        # A pool cannot cross channels, so it takes them as pixels.
        return Arithmetic(Kind.MAX_POOL, Window((1, work.depth), (1, work.depth)))
    if work.depth > 1:
        return Arithmetic(Kind.DEPTH_SUM, window)
    return Arithmetic(Kind.MAX_POOL if operator == "MAX_POOL_2D" else Kind.AVERAGE_POOL, window)


def _planned_input(
    tensor: Tensor, access: Access, arithmetic: Arithmetic, query: StripeQuery, output: Footprint
) -> Footprint:
    height, width, depth = plane(tensor.shape)
    rows, columns, channels = output.shape
    pixel_bytes = depth * tensor.itemsize
    if arithmetic.kind in ACROSS_DEPTH:
        same_pixels = arithmetic.window.size == arithmetic.window.stride == query.work.upscale == (1, 1)
        shape = (*((rows, columns) if same_pixels else (height, width)), query.work.depth)
    elif query.work.kind == "pool" and query.work.depth > 1:
        shape, pixel_bytes = (rows, columns * query.work.depth, 1), tensor.itemsize
    elif arithmetic.kind in ELEMENTWISE | RESIZES:
        shape = (min(height, rows), min(width, columns), min(depth, channels))
    elif (query.work.kind == "copy" and len(query.inputs) == 1) or query.node.type == "TRANSPOSE":
        shape = output.shape
    else:
        shape = (height, width, min(depth, channels))
    return Footprint(access.memory, shape, tensor.itemsize, access.bricked, pixel_bytes)


def _concatenation(
    arithmetic: Arithmetic, inputs: list[Footprint], output: Footprint, query: StripeQuery
) -> list[Workload]:
    """Each input is copied on its own. Joined in height or width, each makes a share of every row."""
    rows, columns, channels = output.shape
    whole = sum(each.shape[0] * each.shape[1] * each.shape[2] for each in inputs)
    workloads = []
    for each in inputs:
        height, width, depth = each.shape
        share = height * width * depth / whole
        shape = (rows, max(round(share * columns * channels / depth), 1), depth)
        workloads.append(
            _workload(arithmetic, [each._replace(shape=shape)], output._replace(shape=shape), query)
        )
    return workloads


def _flattened(footprint: Footprint) -> Footprint:
    """Elementwise work without broadcasting takes a shallow tensor as pixels that fill a brick."""
    height, width, depth = footprint.shape
    shape = (height, -(-width * depth // BRICK_DEPTH), min(width * depth, BRICK_DEPTH))
    return footprint._replace(shape=shape, pixel_bytes=shape[2] * footprint.element_bytes, bricked=False)
