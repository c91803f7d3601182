"""Elementwise operators that the output unit cannot do in one pass."""

from npuviz.compiler.builder.constants import real_values
from npuviz.compiler.ir import Node
from npuviz.compiler.targets.lowering.steps import LOOKUP, Steps


def prelu(node: Node) -> list[Node]:
    data, slope, steps = node.input(), node.input(1), Steps(node)
    if slope.is_constant:
        slopes = real_values(slope)
        if data.itemsize == 1 and data.shape == node.output.shape and slopes.min() == slopes.max():
            return steps.finish("LUT", data, work=LOOKUP)
        if slopes.max() <= 1:
            return steps.finish("MAXIMUM", data, steps.add("MUL", data, slope))
    negative = steps.add("MUL", steps.add("MINIMUM", data, shape=data.shape), slope)
    return steps.finish("ADD", negative, steps.add("RELU", data, shape=data.shape))


def leaky_relu(node: Node) -> list[Node]:
    """8-bit values go through a table, and the output unit has a slope for 16-bit ones at one scale."""
    data, steps = node.input(), Steps(node)
    if data.itemsize == 1 or (data.quantisation == node.output.quantisation and node.op.alpha > 0):
        return [node]
    return steps.finish("MAXIMUM", steps.add("MUL", data), steps.add("MUL", data))


def squared_difference(node: Node) -> list[Node]:
    """Both sides are brought to one scale in 32 bits."""
    steps = Steps(node)
    sides = [steps.add("MUL", side, shape=side.shape, dtype="int32") for side in map(node.input, (0, 1))]
    difference = steps.add("SUB", *sides, dtype="int32")
    return steps.finish("MUL", steps.add("MUL", difference, dtype="int32"))
