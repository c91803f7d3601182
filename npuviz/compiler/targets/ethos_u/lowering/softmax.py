"""Softmax in fixed point: a maximum, a table of exponentials, their sum, and its reciprocal."""

from dataclasses import replace

from npuviz.compiler.ir import Node
from npuviz.compiler.ops import Work
from npuviz.compiler.targets.lowering.steps import LOOKUP, Steps, reshape, temporary

# Three Newton-Raphson iterations of five commands each, and seven to set up and scale the result.
_RECIPROCAL_8_BIT = Work("elementwise", depth=22)
# Two shifts and two subtractions around a table of 1 / (1 + x).
_RECIPROCAL_16_BIT = Work("elementwise", depth=4)


def softmax(node: Node) -> list[Node]:
    data, output = node.input(), node.output
    rows = data.size // data.shape[-1]
    if rows == 1 or (data.rank == 4 and data.shape[0] == 1) or data.is_constant:
        return _steps(node)
    # As an image it can be striped, and then its 32-bit temporaries need never be whole.
    before, after = (temporary(tensor, "rows", (1, rows, 1, data.shape[-1])) for tensor in (data, output))
    steps = _steps(replace(node, inputs=(before,), outputs=(after,)))
    return [reshape(node, data, before), *steps, reshape(node, after, output)]


def _steps(node: Node) -> list[Node]:
    data, steps = node.input(), Steps(node)
    per_row, length = (*data.shape[:-1], 1), data.shape[-1]
    largest = steps.add("MAX_POOL", data, shape=per_row, dtype=data.dtype, work=Work("pool", depth=length))
    if data.itemsize == 1:
        exponentials = steps.add("SUB_EXP", data, largest, dtype="int32", work=LOOKUP)
        terms = steps.add("SHR", exponentials, dtype="int32")
    else:
        scaled = steps.add("MUL", steps.add("SUB", data, largest, dtype="int32"), dtype="int32")
        terms = exponentials = steps.add("ADD_EXP", scaled, dtype="int16", work=LOOKUP)
    total = steps.add("REDUCE_SUM", terms, shape=per_row, dtype="int32", work=Work("reduce", depth=length))
    headroom = steps.add("CLZ", total, shape=per_row, dtype="int32")
    normalised = steps.add("SHL", total, headroom, shape=per_row, dtype="int32")
    work = _RECIPROCAL_8_BIT if data.itemsize == 1 else _RECIPROCAL_16_BIT
    reciprocal = steps.add("RECIPROCAL", normalised, shape=per_row, dtype="int32", work=work)
    shift = steps.add("SUB", headroom, shape=per_row, dtype="int32")
    return steps.finish("SHR", steps.add("MUL", exponentials, reciprocal, dtype="int32"), shift)
