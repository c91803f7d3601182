"""Recurrent operators."""

from dataclasses import dataclass

from npuviz.compiler.ir import Node, Quantisation
from npuviz.compiler.ops.base import Activation, Inferred, Op, Work
from npuviz.compiler.ops.checks import Inputs, operand, unsuitable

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

    def infer(self, inputs: Inputs) -> list[Inferred]:
        sequence = operand(self, inputs, rank=3)
        from_input, from_state = operand(self, inputs, 4, rank=2), operand(self, inputs, 8, rank=2)
        if sequence.shape[2] != from_input.shape[1]:
            raise unsuitable(self, sequence, f"steps of {from_input.shape[1]} features")
        return [Inferred((*sequence.shape[:2], from_state.shape[1]), sequence.dtype)]

    def work(self, node: Node) -> Work:
        weights = sum(matrix.size for matrix in map(node.optional_input, _MATRIX_PORTS) if matrix)
        return Work("matrix", depth=-(-weights // node.output.shape[-1]))
