"""One time step of an LSTM, in float or in 8-bit integers with a 16-bit cell."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation
from npuviz.compiler.ops.arithmetic import transcendental
from npuviz.compiler.ops.arithmetic.encoding import activation_bounds, centred, scale_of, zero_point_of
from npuviz.compiler.ops.arithmetic.fixed_point import (
    Multiplier,
    divide_towards_zero,
    rescale,
    rounding_shift,
)
from npuviz.compiler.ops.arithmetic.hybrid import quantise_batches
from npuviz.errors import NpuvizError

Ports = Sequence[Array | None]


class Gate(NamedTuple):
    """A gate's number, and the ports of its constants."""

    number: int
    from_input: int
    from_output: int
    peephole: int | None
    bias: int
    norm: int


INPUT_GATE = Gate(0, 1, 5, 9, 12, 20)
FORGET_GATE = Gate(1, 2, 6, 10, 13, 21)
CELL_GATE = Gate(2, 3, 7, None, 14, 22)
OUTPUT_GATE = Gate(3, 4, 8, 11, 15, 23)
PROJECTION, PROJECTION_BIAS, OUTPUT_STATE, CELL_STATE = 16, 17, 18, 19

_GATE_INTEGER_BITS = 3
_HIDDEN = 4
"""Of the operator's five intermediate tensors, the one after the four gates."""


class FloatCell:
    """Weights may be integers, in which case what they multiply is quantised first."""

    def __init__(self, node: Node, ports: Ports) -> None:
        self._node = node
        self._ports = {port: values for port, values in enumerate(ports) if values is not None}

    def step(self, features: Array, output: Array, cell: Array) -> tuple[Array, Array]:
        op = self._node.op
        forget = _logistic(self._gate(FORGET_GATE, features, output, cell))
        coupled = INPUT_GATE.from_input not in self._ports
        admit = 1 - forget if coupled else _logistic(self._gate(INPUT_GATE, features, output, cell))
        cell = forget * cell + admit * self._activate(self._gate(CELL_GATE, features, output, cell))
        cell = _clipped(cell, op.cell_clip)
        output = _logistic(self._gate(OUTPUT_GATE, features, output, cell)) * self._activate(cell)
        if PROJECTION in self._ports:
            projected = self._product(output, PROJECTION) + self._ports.get(PROJECTION_BIAS, 0)
            output = _clipped(projected, op.projection_clip)
        return output, cell

    def _activate(self, values: Array) -> Array:
        activation = self._node.op.activation
        return np.tanh(values) if activation == "TANH" else np.clip(values, *activation_bounds(activation))

    def _product(self, vectors: Array, port: int) -> Array:
        weights = self._node.input(port)
        if weights.is_float:
            return vectors @ self._ports[port].T
        steps, scales = quantise_batches(vectors, self._node.op.asymmetric_inputs)
        return (steps @ self._ports[port].T) * (scales * scale_of(weights))

    def _gate(self, gate: Gate, features: Array, output: Array, cell: Array) -> Array:
        total = self._product(features, gate.from_input) + self._product(output, gate.from_output)
        if gate.peephole in self._ports:
            total += self._ports[gate.peephole] * scale_of(self._node.input(gate.peephole)) * cell
        if gate.norm in self._ports:
            deviation = np.sqrt(total.var(axis=1, keepdims=True) + 1e-8)
            total = (total - total.mean(axis=1, keepdims=True)) / deviation * self._ports[gate.norm]
        return total + self._ports.get(gate.bias, 0)


def _logistic(values: Array) -> Array:
    return (1 + np.tanh(values / 2)) / 2


def _clipped(values: Array, limit: float) -> Array:
    return np.clip(values, -limit, limit) if limit > 0 else values


class IntegerCell:
    def __init__(self, node: Node, ports: Ports) -> None:
        self._node = node
        self._ports = {
            port: values.astype(np.int64) for port, values in enumerate(ports) if values is not None
        }
        self._cell_exponent = round(math.log2(scale_of(node.input(CELL_STATE))))

    def step(self, features: Array, output: Array, cell: Array) -> tuple[Array, Array]:
        node = self._node
        features, output = centred(features, node.input()), centred(output, node.input(OUTPUT_STATE))
        cell = cell.astype(np.int64)
        forget = self._gate(FORGET_GATE, features, output, cell)
        coupled = INPUT_GATE.from_input not in self._ports
        admit = 32767 - forget if coupled else self._gate(INPUT_GATE, features, output, cell)
        admitted = rounding_shift(
            admit * self._gate(CELL_GATE, features, output, cell), 30 + self._cell_exponent
        )
        cell = _int16(rounding_shift(forget * cell, 15) + admitted)
        cell = _clipped(cell, int(min(node.op.cell_clip / scale_of(node.input(CELL_STATE)), 32767)))
        squashed = transcendental.tanh(cell, 15 + self._cell_exponent, bits=16)
        return self._output(self._gate(OUTPUT_GATE, features, output, cell) * squashed), cell

    def _intermediate(self, number: int) -> Quantisation:
        recorded = self._node.op.intermediates
        if number >= len(recorded) or recorded[number] is None:
            raise NpuvizError(f"The integer {self._node.type} lacks the scale of its intermediate {number}.")
        return recorded[number]

    def _scale(self, port: int) -> np.float32:
        return scale_of(self._node.input(port))

    def _gate(self, gate: Gate, features: Array, output: Array, cell: Array) -> Array:
        ports, normalised = self._ports, gate.norm in self._ports
        scale = self._intermediate(gate.number).scale if normalised else 2.0 ** (_GATE_INTEGER_BITS - 15)
        sums = features @ ports[gate.from_input].T + (0 if normalised else ports.get(gate.bias, 0))
        total = _int16(rescale(sums, self._scale(gate.from_input) * self._scale(0) / scale))
        recurrent_scale = self._scale(gate.from_output) * self._scale(OUTPUT_STATE) / scale
        total = _int16(total + rescale(output @ ports[gate.from_output].T, recurrent_scale))
        if gate.peephole in ports:
            peephole_scale = 2.0**self._cell_exponent * self._scale(gate.peephole) / scale
            total = _int16(total + rescale(ports[gate.peephole] * cell, peephole_scale))
        squash = transcendental.tanh if gate is CELL_GATE else transcendental.logistic
        return squash(self._normalise(total, gate) if normalised else total, _GATE_INTEGER_BITS, bits=16)

    def _normalise(self, values: Array, gate: Gate) -> Array:
        """The mean has ten fractional bits, and so the variance has twenty until it is divided."""
        count, scale = values.shape[1], self._scale(gate.norm)
        mean = divide_towards_zero(values.sum(axis=1, keepdims=True) << 10, count)
        variance = ((values**2).sum(axis=1, keepdims=True) * ((1 << 20) // count) - mean**2) >> 20
        variance = np.where(variance < 1, max(int(10000 * scale), 1), variance)
        standard = transcendental.inverse_square_root(variance).apply((values << 10) - mean)
        weighted = rounding_shift(standard * self._ports[gate.norm] + self._ports[gate.bias], 10)
        return _int16(Multiplier.of(scale).shifted(12).apply(weighted))

    def _output(self, products: Array) -> Array:
        node, hidden = self._node, self._intermediate(_HIDDEN)
        values = rescale(products, np.float32(2.0**-30 / hidden.scale))
        if PROJECTION not in self._ports:
            return np.clip(values + hidden.zero_point, -128, 127)
        # Before a projection LiteRT negates the zero point, which moves the range that is kept.
        values = np.clip(values - hidden.zero_point, -128, 127) + hidden.zero_point
        sums = values @ self._ports[PROJECTION].T + self._ports.get(PROJECTION_BIAS, 0)
        projected = rescale(sums, self._scale(PROJECTION) * hidden.scale / self._scale(OUTPUT_STATE))
        stored = np.clip(projected + zero_point_of(node.input(OUTPUT_STATE)), -128, 127)
        return _clipped(stored, int(min(node.op.projection_clip / scale_of(node.output), 127)))


def _int16(values: Array) -> Array:
    return np.clip(values, -32768, 32767)
