"""Corners of LiteRT's integer arithmetic that drawn cases seldom reach."""

import numpy as np
import pytest

from npuviz import formats
from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Quantisation, Tensor
from tests.litert import agrees, reference_tensors

INT16 = np.arange(-32768, 32768).astype(np.int16)
INT8_PAIRS = np.meshgrid(*[np.arange(-128, 128).astype(np.int8)] * 2)
SHUFFLED = np.random.default_rng(0).permutation(INT16)


def equals_litert(op, operands, output_scale):
    """Each operand is its values and their scale."""
    inputs = tuple(
        Tensor(f"input_{port}", values.shape, values.dtype.name, Quantisation.per_tensor(scale))
        for port, (values, scale) in enumerate(operands)
    )
    (result,) = op.infer(inputs)
    encoding = result.quantisation or Quantisation.per_tensor(output_scale)
    output = Tensor("output", result.shape, result.dtype, encoding)
    graph = Graph("corner", (Node(op, inputs, (output,)),), inputs, (output,)).renumbered()
    arrays = [values for values, _ in operands]
    expected = reference_tensors(formats.tflite_bytes(graph), arrays)["output"]
    return agrees(ops.evaluate(graph, arrays)[output], expected)


@pytest.mark.parametrize(
    "op",
    [ops.Relu(), ops.Abs(), ops.LeakyRelu(0.3), ops.Exp(), ops.Log(), ops.Gelu()],
    ids=lambda op: op.type,
)
def test_every_int16_value(op):
    """So many values show whether scales are divided, and tables filled, in LiteRT's precision."""
    for data_scale, output_scale in np.random.default_rng(1).uniform(5e-5, 2e-4, (6, 2)):
        assert equals_litert(op, [(INT16, data_scale)], output_scale)


@pytest.mark.parametrize("op", [ops.Mul(), ops.Div(), ops.Add(), ops.Sub()], ids=lambda op: op.type)
def test_many_int16_pairs(op):
    for left, right, output in np.random.default_rng(2).uniform(1e-4, 4e-4, (4, 3)):
        assert equals_litert(op, [(INT16, left), (SHUFFLED | 1, right)], output)


def test_int16_softmax_scales_in_double_precision():
    for scale in np.random.default_rng(3).uniform(5e-5, 2e-4, 6):
        assert equals_litert(ops.Softmax(float(np.float32(0.7))), [(SHUFFLED.reshape(-1, 4), scale)], None)


def test_prelu_scales_in_double_precision():
    data, slope = INT8_PAIRS
    for first, second, output in np.random.default_rng(4).uniform(0.01, 0.03, (100, 3)):
        assert equals_litert(ops.Prelu(), [(data, first), (slope, second)], output)


@pytest.mark.parametrize("op", [ops.Tanh(), ops.Logistic()], ids=lambda op: op.type)
@pytest.mark.parametrize("exponent", [-13, -12, -11])
def test_scale_near_a_power_of_two(op, exponent):
    assert equals_litert(op, [(INT16, 1.0004 * 2.0**exponent)], None)


@pytest.mark.parametrize("kind", [ops.Add, ops.Sub])
@pytest.mark.parametrize("shift_int16", [True, False])
@pytest.mark.parametrize("scales", [(2**-12, 2**-13), (2**-14, 2**-12)])
def test_int16_sums_at_powers_of_two(kind, shift_int16, scales):
    operands = list(zip((INT16, SHUFFLED), scales, strict=True))
    assert equals_litert(kind(shift_int16=shift_int16), operands, 2**-12)


@pytest.mark.parametrize("output_scale", [1e-9, 1e-13, 3e-35])
def test_a_tiny_output_scale_overflows_as_in_litert(output_scale):
    left, right = INT8_PAIRS
    assert equals_litert(ops.Mul(), [(left, 0.02), (right, 0.004)], output_scale)
    bias = np.zeros(256, np.int32), 0.02 * 0.004
    operands = [(left.reshape(1, 256, 256, 1)[:, :2], 0.02), (left[0].reshape(256, 1, 1, 1), 0.004), bias]
    assert equals_litert(ops.Conv2D(), operands, output_scale)


@pytest.mark.parametrize("depth", [400, 4000, 16000])
def test_sums_stay_exact_past_the_reach_of_float32(depth):
    """Two halves of like products cancel, so that a lost bit of either would show in the output."""
    data = np.random.default_rng(depth).integers(120, 128, (1, 4, 4, depth), np.int8)
    weights = np.full((8, 1, 1, 2 * depth), 127, np.int8)
    weights[..., depth:], weights[..., 0] = -127, 126
    operands = [(np.tile(data, 2), 1), (weights, 1), (np.zeros(8, np.int32), 1)]
    assert equals_litert(ops.Conv2D(), operands, 1)
