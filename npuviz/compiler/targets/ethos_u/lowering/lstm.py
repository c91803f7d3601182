"""An LSTM, unrolled over time into products, sums and one table.

All four gates lie side by side in one tensor. A second table would have to be loaded twice in every time
step, so a logistic curve serves for tanh too: tanh(x) = 2 * logistic(2 * x) - 1.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ir.limits import MAX_OPERATORS
from npuviz.compiler.ops.arithmetic import lstm as cell_ports
from npuviz.compiler.ops.arithmetic.encoding import scale_of, zero_point_of
from npuviz.compiler.ops.arithmetic.lstm import CELL_STATE, OUTPUT_STATE
from npuviz.compiler.stripes import AxisMap
from npuviz.compiler.targets.ethos_u.lowering.primitives import PixelOp, TableUser, Unwritable, WeightedOp
from npuviz.compiler.targets.ethos_u.lowering.scales import full_scales, scale_for
from npuviz.compiler.targets.ethos_u.lowering.steps import Destination, Steps, require_types
from npuviz.compiler.targets.ethos_u.lowering.tables import SEGMENTS, curve_table
from npuviz.compiler.targets.ethos_u.operation import Arithmetic, OperationKind as Kind, Rounding, Scale
from npuviz.compiler.targets.lowering.nodes import temporary

_GATES = (cell_ports.INPUT_GATE, cell_ports.FORGET_GATE, cell_ports.OUTPUT_GATE, cell_ports.CELL_GATE)
_GATE_SCALE = 2.0**-12
_CURVE_SCALE = 2.0**-11
_HALF = 1 << 14
"""Of the curve's output. As a zero point, it turns the logistic curve into tanh with 14 fractional bits."""
_STEPS_PER_TIME = 10
_HIDDEN = 4


def _logistic_points() -> Array:
    return np.rint(32768 / (1 + np.exp(-np.linspace(-32768, 32768, SEGMENTS + 1) * _CURVE_SCALE)))


def lstm(node: Node) -> list[Node]:
    _check(node)
    steps, sequence, time_major = Steps(node), node.input(), node.op.time_major
    units, (times, batches) = node.output.shape[2], sequence.shape[:2][:: 1 if time_major else -1]
    pixels, time_axis = ((1, 1, batches), 1) if time_major else ((1, batches, 1), 2)
    image = steps.reshaped(sequence, (1, *sequence.shape))
    hidden, cell = (steps.reshaped(node.input(port), (*pixels, units)) for port in (OUTPUT_STATE, CELL_STATE))
    cell_of = _Cell(steps, (*pixels, units))
    outputs: list[Tensor | None] = []
    for time in range(times):
        origin = (time, 0) if time_major else (0, time)
        hidden, cell = cell_of.step(image, origin, hidden, cell)
        outputs.append(hidden)
    steps.add(ops.Concatenation(time_axis), outputs, steps.result((1, *node.output.shape)))
    steps.store(hidden, node.input(OUTPUT_STATE))
    steps.store(cell, node.input(CELL_STATE))
    return steps.finish()


def _check(node: Node) -> None:
    require_types(("int8",), node.input(), node.output)
    matrices = [node.optional_input(port) for gate in _GATES for port in (gate.from_input, gate.from_output)]
    biases = [node.optional_input(gate.bias) for gate in _GATES]
    extras = [
        cell_ports.PROJECTION,
        *(port for gate in _GATES for port in (gate.peephole, gate.norm) if port),
    ]
    if any(map(node.optional_input, extras)) or not all(
        each and each.is_constant for each in (*matrices, *biases)
    ):
        raise Unwritable("Only an LSTM of four plain gates with constant weights is unrolled.")
    if len(node.op.intermediates) <= _HIDDEN or not node.op.intermediates[_HIDDEN]:
        raise Unwritable("It lacks the scale of its hidden state.")
    if node.input().shape[0 if node.op.time_major else 1] * _STEPS_PER_TIME > MAX_OPERATORS:
        raise Unwritable("It has too many time steps to unroll.")


class _Cell:
    def __init__(self, steps: Steps, shape: tuple[int, ...]) -> None:
        self._steps, self._shape, node = steps, shape, steps.source
        self._curve, self._has_stepped = curve_table(_logistic_points), False
        self._from_input = self._layer(0, [gate.from_input for gate in _GATES])
        self._from_state = self._layer(OUTPUT_STATE, [gate.from_output for gate in _GATES])
        self._bias = steps.constant("bias", np.concatenate([node.input(gate.bias).values for gate in _GATES]))
        cell_scale = scale_of(node.input(CELL_STATE))
        self._cell_scale = 2.0 ** round(math.log2(cell_scale))
        limit = int(min(node.op.cell_clip / cell_scale, 32767))
        self._cell_clamp = (-limit, limit) if limit > 0 else None

    def _layer(self, port: int, weight_ports: list[int]) -> tuple[WeightedOp, Tensor]:
        data, matrices = self._steps.source.input(port), list(map(self._steps.source.input, weight_ports))
        factors = np.repeat(
            [scale_of(each) * scale_of(data) / _GATE_SCALE for each in matrices], self._shape[3]
        )
        arithmetic = Arithmetic(Kind.CONVOLUTION, input_zero_point=zero_point_of(data))
        weights = self._steps.constant(f"weights_{port}", np.concatenate([each.values for each in matrices]))
        return WeightedOp("FULLY_CONNECTED", arithmetic, scales=partial(full_scales, factors)), weights

    def step(
        self, sequence: Tensor, origin: tuple[int, int], hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor]:
        steps, (*pixels, units) = self._steps, self._shape
        (from_input, input_weights), (from_state, state_weights) = self._from_input, self._from_state
        sums = (*pixels, len(_GATES) * units)
        first = steps.add(
            replace(from_input, origin=origin), [sequence, input_weights, self._bias], "int16", sums
        )
        second = steps.add(from_state, [hidden, state_weights], "int16", sums)
        # The curve's input is half as fine as the sums. For tanh, that is the doubling.
        halved: dict[str, Any] = {
            "scale": Scale(1, 1),
            "rounding": Rounding.NATURAL,
            "clamp": (-_HALF, _HALF),
            "table": 0,
        }
        used_by: TableUser = "earlier" if self._has_stepped else None
        self._has_stepped = True
        gates = self._on_gates(Kind.ADD, (first, 0), (second, 0), count=3, used_by=used_by, **halved)
        candidate = self._on_gates(
            Kind.ADD, (first, 3), (second, 3), used_by="previous", scale=Scale(), table=0
        )

        kept = self._on_gates(Kind.MUL, (gates, 1), (cell, 0), scale=scale_for(2.0**-15))
        scale = scale_for(2.0**-29 / self._cell_scale)
        admitted = self._on_gates(Kind.MUL, (gates, 0), (candidate, 0), scale=scale, input2_zero_point=_HALF)
        cell = steps.binary(Kind.ADD, kept, admitted, "int16", clamp=self._cell_clamp)
        scale = scale_for(2 * self._cell_scale / _CURVE_SCALE)
        squashed = self._on_gates(Kind.AVERAGE_POOL, (cell, 0), used_by="earlier", scale=scale, table=0)
        encoding = steps.source.op.intermediates[_HIDDEN]
        hidden = self._on_gates(
            Kind.MUL,
            (gates, 2),
            (squashed, 0),
            into=temporary(steps.source.output, "hidden", self._shape),
            scale=scale_for(float(np.float32(2.0**-29 / encoding.scale))),
            input2_zero_point=_HALF,
            output_zero_point=encoding.zero_point,
        )
        return hidden, cell

    def _on_gates(
        self,
        kind: Kind,
        *operands: tuple[Tensor, int],
        count: int = 1,
        into: Destination = "int16",
        used_by: TableUser = None,
        **fields: Any,
    ) -> Tensor:
        """An operation on `count` gates of each tensor, from the gate given with it."""
        *pixels, units = self._shape
        reads = tuple(
            (AxisMap(0), AxisMap(1), AxisMap(2), AxisMap(3, shift=gate * units)) for _, gate in operands
        )
        curve = self._curve if "table" in fields else None
        op = PixelOp(kind.name, Arithmetic(kind, **fields), curve, reads, table_used_by=used_by)
        return self._steps.add(op, [tensor for tensor, _ in operands], into, (*pixels, count * units))
