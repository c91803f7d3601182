"""Recurrent operators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation
from npuviz.compiler.ops.arithmetic.lstm import CELL_STATE, OUTPUT_STATE, FloatCell, IntegerCell
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable
from npuviz.compiler.stripes import Region
from npuviz.errors import NpuvizError

_MATRIX_PORTS = (*range(1, 9), 16)


@dataclass(frozen=True)
class Lstm(Op):
    """Ports: TFLite's 20 or 24, in its order; 18 and 19 are the output and cell state."""

    TYPE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    state_ports = (18, 19)
    has_side_effects = True

    activation: Activation = "TANH"
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    time_major: bool = False
    intermediates: tuple[Quantisation | None, ...] = ()
    asymmetric_inputs: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        sequence = operand(self, inputs, rank=3)
        from_input, from_state = operand(self, inputs, 4, rank=2), operand(self, inputs, 8, rank=2)
        if sequence.shape[2] != from_input.shape[1]:
            raise unsuitable(self, sequence, f"steps of {from_input.shape[1]} features")
        return [Inferred((*sequence.shape[:2], from_state.shape[1]), sequence.dtype)]

    def work(self, node: Node) -> Work:
        weights = sum(matrix.size for matrix in map(node.optional_input, _MATRIX_PORTS) if matrix)
        return Work("matrix", depth=-(-weights // node.output.shape[-1]))

    def kernel(self, node: Node) -> Kernel:
        if node.input().dtype not in ("float32", "int8"):
            raise NpuvizError(
                f"npuviz has a kernel for {self.type} on float32 and int8, not {node.input().dtype}."
            )
        time_axis = 0 if self.time_major else 1

        def run(inputs: Sequence[Array], region: Region) -> list[Array]:
            unit = (FloatCell if node.input().is_float else IntegerCell)(node, inputs)
            steps, states = np.moveaxis(inputs[0], time_axis, 0), (inputs[OUTPUT_STATE], inputs[CELL_STATE])
            output, cell = (state.reshape(steps.shape[1], -1) for state in states)
            outputs = []
            for features in steps:
                output, cell = unit.step(features, output, cell)
                outputs.append(output)
            return [
                np.stack(outputs, time_axis).astype(node.output.numpy_dtype),
                *(
                    new.astype(old.dtype).reshape(old.shape)
                    for new, old in zip((output, cell), states, strict=True)
                ),
            ]

        return run
