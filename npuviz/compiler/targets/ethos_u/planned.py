"""The hardware operations that a planned stripe will take, as far as their time depends on them."""

import math
from typing import NamedTuple

from npuviz.compiler.ir import Role, Tensor
from npuviz.compiler.targets.cost import Access, StripeQuery, is_elementwise, plane
from npuviz.compiler.targets.ethos_u.accelerators import (
    BRICK_DEPTH,
    FLATTENS_BELOW,
    LONGEST_STRIDE,
    Accelerator,
)
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    ELEMENTWISE,
    RESIZES,
    Arithmetic,
    OperationKind as Kind,
    Window,
)
from npuviz.compiler.targets.ethos_u.shram import prefers_part_kernel
from npuviz.compiler.targets.ethos_u.workload import BusOperand, Computation, Workload, outline
from npuviz.compiler.targets.memory import Memory
from npuviz.text.units import round_up

_COPY = Arithmetic(Kind.AVERAGE_POOL)
_WIDE_COPY = Arithmetic(Kind.ADD, scalar=0)
"""Pools take no 32-bit input."""
_KINDS_OF_OPERATOR = {"ADD": Kind.ADD, "SUB": Kind.SUB, "MUL": Kind.MUL, "DIV": Kind.DIV}
_U85_PRELU_PASSES = 5
"""Vela makes it of a copy, which takes as long as two, and a chain of a minimum, a product and a sum."""

Operands = list[tuple[Tensor, Access]]


class Repeated(NamedTuple):
    workload: Workload
    times: float = 1
    for_each_row: bool = False
    """It runs whole, `times` for each row of the stripe. Otherwise its height is cut to the stripe's."""


def planned_workloads(accelerator: Accelerator, query: StripeQuery, constants: Memory) -> list[Repeated]:
    result, work = query.result(), query.work
    operands = [each for each in query.operands() if not (each[0].is_constant and each[0].size == 1)]
    height, _, depth = plane(result.shape)
    shape = (max(height, 1), max(query.columns, 1), max(query.channels, 1))
    output = BusOperand(
        query.output.memory, shape, result.itemsize, query.output.bricked, depth * result.itemsize
    )
    arithmetic = getattr(query.node.op, "arithmetic", None) or _stand_in(accelerator, query, operands)
    if work.kind == "copy" and arithmetic.kind not in RESIZES:
        return [
            *_copies(accelerator, query, operands, output),
            *_borders(accelerator, query, output, constants),
        ]
    if work.kind in ("pool", "reduce") and work.depth > 1:
        return [_across_channels(accelerator, arithmetic, query, operands, output)]
    inputs = [_input(tensor, access, arithmetic, query, output) for tensor, access in operands]
    is_shallow = is_elementwise(work) and depth < FLATTENS_BELOW
    whole = [each for each in (output, *inputs) if each.shape != (1, 1, 1)]
    if is_shallow and all(each.shape == shape and not each.bricked for each in whole):
        output, *inputs = map(_flattened, (output, *inputs))
    if accelerator.family != "u85" and max(arithmetic.window.stride) > LONGEST_STRIDE:
        return [_one_position_at_a_time(accelerator, arithmetic, inputs, output, query)]
    is_prelu = accelerator.family == "u85" and query.node.type == "PRELU"
    workload = _workload(accelerator, arithmetic, inputs, output, query)
    return [Repeated(workload._replace(output_passes=_U85_PRELU_PASSES) if is_prelu else workload)]


def _workload(
    accelerator: Accelerator,
    arithmetic: Arithmetic,
    inputs: list[BusOperand],
    output: BusOperand,
    query: StripeQuery,
) -> Workload:
    first = inputs[0] if inputs else output
    if accelerator.family == "u85":
        is_convolution = arithmetic.kind is Kind.CONVOLUTION and query.work.kind != "matrix"
        part_kernel = is_convolution and _u85_part_kernel(arithmetic.window, first.shape[2])
    else:
        part_kernel = prefers_part_kernel(arithmetic, first.shape[2], 8 * first.element_bytes)
    computation = Computation(
        outline(arithmetic), output.shape, first.shape, first.element_bytes, part_kernel, query.work.upscale
    )
    return Workload(computation, tuple(inputs), output, query.weights, query.weight_bytes)


def _u85_part_kernel(window: Window, depth: int) -> bool:
    """Vela takes the order that leaves fewer multipliers idle. It counts kernel positions in fives."""
    fives, rest = divmod(positions := math.prod(window.size), 5)
    return (5 * fives + max(rest, 2)) * round_up(depth, 16) <= positions * round_up(depth, 64)


def _stand_in(accelerator: Accelerator, query: StripeQuery, operands: Operands) -> Arithmetic:
    """The nearest hardware operation to a node that says only how much work it is."""
    work, operator = query.work, query.node.type
    _, height, width = (1, 1, 1, *query.result().shape[:-1])[-3:]
    stride = (work.stride[0] if height > 1 else 1, work.stride[1] if width > 1 else 1)
    window = Window(work.window, stride, work.dilation, upscale="nearest" if max(work.upscale) > 1 else None)
    if work.kind == "depthwise" and all(tensor.shape[-1:] != (1,) for tensor, _ in operands[:1]):
        return Arithmetic(Kind.DEPTHWISE, window)
    if work.macs:
        return Arithmetic(
            Kind.MATMUL if query.weights is None and len(operands) > 1 else Kind.CONVOLUTION, window
        )
    is_byte_curve = operator == "LEAKY_RELU" and query.result().itemsize == 1
    if work.kind == "lookup" or is_byte_curve:
        # Vela lets the operation before do the look-up. With none before, it adds a pool.
        is_first = any(tensor.role is Role.DATA for tensor, _ in operands)
        return _COPY._replace(table=0) if is_first else Arithmetic(Kind.MIN, scalar=0, table=0)
    if work.kind == "elementwise":
        return Arithmetic(_KINDS_OF_OPERATOR.get(operator, Kind.MIN), scalar=0 if len(operands) < 2 else None)
    if accelerator.family == "u85" and operator.startswith("RESIZE"):
        return Arithmetic(Kind.RESIZE_NEAREST)
    if work.kind == "reduce" and work.depth > 1:
        return Arithmetic(Kind.DEPTH_SUM, window)
    return Arithmetic(Kind.MAX_POOL if operator == "MAX_POOL_2D" else Kind.AVERAGE_POOL, window)


def _bus_operand(tensor: Tensor, access: Access) -> BusOperand:
    shape = plane(tensor.shape)
    return BusOperand(access.memory, shape, tensor.itemsize, access.bricked, shape[2] * tensor.itemsize)


def _input(
    tensor: Tensor, access: Access, arithmetic: Arithmetic, query: StripeQuery, output: BusOperand
) -> BusOperand:
    whole = _bus_operand(tensor, access)
    (height, width, depth), (rows, columns, channels) = whole.shape, output.shape
    if arithmetic.kind in ELEMENTWISE or arithmetic.kind in RESIZES:
        return whole._replace(shape=(min(height, rows), min(width, columns), min(depth, channels)))
    if arithmetic.window.size == arithmetic.window.stride == query.work.upscale == (1, 1):
        height, width = rows, columns
    depth = query.work.depth if arithmetic.kind in ACROSS_DEPTH else min(depth, channels)
    return whole._replace(shape=(height, width, depth))


def _one_position_at_a_time(
    accelerator: Accelerator,
    arithmetic: Arithmetic,
    inputs: list[BusOperand],
    output: BusOperand,
    query: StripeQuery,
) -> Repeated:
    """Along an axis whose stride is too long for the hardware, each output takes its own operation."""
    (rows, columns, channels), window = output.shape, arithmetic.window
    by_rows, by_columns = (step > LONGEST_STRIDE for step in window.stride)
    stride = (1 if by_rows else window.stride[0], 1 if by_columns else window.stride[1])
    piece = output._replace(shape=(1 if by_rows else rows, 1 if by_columns else columns, channels))
    workload = _workload(
        accelerator, arithmetic._replace(window=window._replace(stride=stride)), inputs, piece, query
    )
    return Repeated(workload, columns if by_columns else 1, by_rows)


def _across_channels(
    accelerator: Accelerator,
    arithmetic: Arithmetic,
    query: StripeQuery,
    operands: Operands,
    output: BusOperand,
) -> Repeated:
    """With the channels reduced away, what is left of the last axis is pixels too."""
    rows, pixels, depth = output.shape[0], output.shape[1] * output.shape[2], query.work.depth
    output = output._replace(shape=(rows, pixels, 1), pixel_bytes=output.element_bytes)
    inputs = [_bus_operand(*each)._replace(shape=(rows, pixels, depth)) for each in operands[:1]]
    if arithmetic.kind is Kind.DEPTH_SUM:
        return Repeated(_workload(accelerator, arithmetic, inputs, output, query))
    # A pool cannot cross channels, so it takes each pixel as a row of one channel.
    count, times, for_each_row = (pixels, 1, True) if pixels > rows else (rows, pixels, False)
    inputs = [each._replace(shape=(count, depth, 1), pixel_bytes=each.element_bytes) for each in inputs]
    pool = Arithmetic(Kind.MAX_POOL, Window((1, depth)))
    return Repeated(
        _workload(accelerator, pool, inputs, output._replace(shape=(count, 1, 1)), query), times, for_each_row
    )


def _copies(
    accelerator: Accelerator, query: StripeQuery, operands: Operands, output: BusOperand
) -> list[Repeated]:
    """Each input is copied on its own. Joined in height or width, each makes a share of every row."""
    (rows, columns, channels), result = output.shape, query.result()
    arithmetic = _WIDE_COPY if output.element_bytes >= 4 and accelerator.family != "u85" else _COPY
    total = sum(tensor.size for tensor, _ in operands)
    copies = []
    for tensor, access in operands or [(result, query.output)]:
        source = _bus_operand(tensor, access)
        elements = columns * channels * (tensor.size / total if len(operands) > 1 else _unpadded_share(query))
        depth = min(source.shape[2], channels)
        if query.node.type == "TRANSPOSE" and _moves_last_axis(query):
            # A U85 transposes blocks as it writes them. The others move one element at a time.
            depth = min(depth, BRICK_DEPTH) if accelerator.family == "u85" else 1
        shape = (rows, max(math.ceil(elements / max(depth, 1)), 1), max(depth, 1))
        ends = [source._replace(shape=shape), output._replace(shape=shape)]
        is_unbroken = all(end.pixel_bytes == depth * end.element_bytes and not end.bricked for end in ends)
        # Only Vela compiles for the U85, and it does not regroup a copy.
        if is_unbroken and accelerator.family != "u85":
            ends = list(map(_flattened, ends))
        copies.append(Repeated(_workload(accelerator, arithmetic, ends[:1], ends[1], query)))
    return copies


def _unpadded_share(query: StripeQuery) -> float:
    is_pad = query.node.type in ("PAD", "PADV2")
    return query.node.input().size / max(query.result().size, 1) if is_pad else 1


def _borders(
    accelerator: Accelerator, query: StripeQuery, output: BusOperand, constants: Memory
) -> list[Repeated]:
    """Padding is copied from the constants, a pixel at a time, in about four operations."""
    (rows, columns, channels), share = output.shape, 1 - _unpadded_share(query)
    if share <= 0:
        return []
    added = channels - min(plane(query.node.input().shape)[2], channels)
    depth = added or channels
    pixels = share * columns * channels / depth
    count = min(math.ceil(pixels), 4) if not added else 1
    border = output._replace(shape=(rows, math.ceil(pixels / count), depth))
    source = border._replace(memory=constants, bricked=False, pixel_bytes=0)
    return [Repeated(_workload(accelerator, _COPY, [source], border, query), count)]


def _moves_last_axis(query: StripeQuery) -> bool:
    order = query.node.input(1)
    return not order.is_constant or int(order.values.ravel()[-1]) not in (-1, order.size - 1)


def _flattened(operand: BusOperand) -> BusOperand:
    """Its rows are unbroken, so they can be taken as pixels that fill a brick."""
    height, width, depth = operand.shape
    shape = (height, -(-width * depth // BRICK_DEPTH), min(width * depth, BRICK_DEPTH))
    return operand._replace(shape=shape, pixel_bytes=shape[2] * operand.element_bytes)
