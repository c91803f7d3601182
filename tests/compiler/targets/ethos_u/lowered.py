"""Runs lowered nodes with no planner: in random stripes, and movement from its description alone."""

import itertools

import numpy as np

from npuviz.compiler.ops.running import initial_state, run_node, stripe_inputs
from npuviz.compiler.stripes import region_shape, slices
from npuviz.compiler.targets.ethos_u.lowering import lower_for_u55
from npuviz.compiler.targets.ethos_u.lowering.moves import ConstantFill, moves
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp
from npuviz.compiler.targets.ethos_u.operation import ELEMENTWISE


def run_lowered(source, arguments, seed=0):
    """The source's outputs, and the pieces that computed them."""
    generator, pieces = np.random.default_rng(seed), []
    values = {tensor: each for tensor, each in zip(source.inputs, arguments, strict=True) if tensor}
    values |= {tensor: initial_state(tensor) for tensor in values if tensor.stateful}
    for node in lower_for_u55(source):
        inputs = [tensor and values.get(tensor, tensor.data) for tensor in node.inputs]
        written = node.output if node.outputs else node.input(node.op.state_ports[0])
        if isinstance(node.op, HardwareOp):
            values[written] = _in_stripes(node, inputs, generator, pieces)
        else:
            values[written] = (
                run_node(node, inputs)[0] if node.op.only_reshapes else moved(node, inputs, written)
            )
    return [values[tensor] for tensor in source.outputs], pieces


def moved(node, inputs, written):
    output, writes = np.zeros(written.shape, written.numpy_dtype), np.zeros(written.shape, int)
    for move in moves(node):
        box = tuple(slice(span.start, span.stop, span.step) for span in move.output)
        writes[box] += 1
        if isinstance(move, ConstantFill):
            output[box] = move.value
            continue
        index = list(move.start)
        for positions, (axis, step) in zip(np.indices(region_shape(move.output)), move.follows, strict=True):
            if axis is not None:
                index[axis] = index[axis] + step * positions
        assert all(np.min(each) >= 0 for each in index)
        output[box] = inputs[move.port][tuple(index)]
    assert (writes == 1).all()
    return output


def _in_stripes(node, inputs, generator, pieces):
    output, kernel = np.zeros(node.output.shape, node.output.numpy_dtype), node.op.kernel(node)
    edges = [sorted({0, int(generator.integers(size + 1)), size}) for size in output.shape]
    for region in itertools.product(*([range(*pair) for pair in itertools.pairwise(each)] for each in edges)):
        output[slices(region)] = kernel(stripe_inputs(node, inputs, region), region)[0]
        for piece in node.op.pieces(node, region):
            _assert_legal(piece)
            pieces.append(piece)
    return output


def _assert_legal(piece):
    arithmetic, ifm, ifm2, ofm = piece
    window = arithmetic.window
    assert all(1 <= side <= 1 << 16 for patch in (ifm, ifm2, ofm) if patch for side in patch.shape)
    assert ifm.shape[:2] == window.input_size(*ofm.shape[:2])
    assert max(window.stride) <= 3 and max(window.dilation) <= 2 and max(window.padding) <= 128
    assert not any(scale.shift < 0 for scale in (arithmetic.a_scale, arithmetic.b_scale))
    assert arithmetic.scale is None or (
        0 <= arithmetic.scale.multiplier < 1 << 32 and 0 <= arithmetic.scale.shift < 64
    )
    if arithmetic.kind in ELEMENTWISE:
        assert ifm.shape == ofm.shape
    if ifm2:
        assert ifm2.dtype == ifm.dtype
        assert all(side in (1, full) for side, full in zip(ifm2.shape, ofm.shape, strict=True))
