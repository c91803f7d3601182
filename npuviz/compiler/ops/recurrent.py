"""Recurrent operators."""

from collections.abc import Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Quantisation
from npuviz.compiler.ops.arithmetic.encoding import (
    activation_bounds,
    centred,
    saturator,
    scale_of,
    scale_ratio,
    zero_point_of,
)
from npuviz.compiler.ops.arithmetic.fixed_point import rescale
from npuviz.compiler.ops.arithmetic.hybrid import is_hybrid, quantise_batches
from npuviz.compiler.ops.arithmetic.lstm import CELL_STATE, OUTPUT_STATE, FloatCell, IntegerCell
from npuviz.compiler.ops.base import Activation, Inferred, Kernel, Op, Work
from npuviz.compiler.ops.checks import Inputs, check_positive, operand, unsuitable
from npuviz.compiler.stripes import Region
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen

_MATRIX_PORTS = (*range(1, 9), 16)


@frozen
class Lstm(Op):
    """Ports: TFLite's 20 or 24, in its order; 18 and 19 are the output and cell state."""

    TYPE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    state_ports = (OUTPUT_STATE, CELL_STATE)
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


@frozen
class Svdf(Op):
    """Ports: input [N, I], feature weights [F, I], time weights [F, T], bias?, state [N, F * T].

    The state remembers each filter's last T responses, and each output sums `rank` filters.
    """

    TYPE = "SVDF"
    required_inputs = 3
    state_ports = (4,)
    has_side_effects = True

    rank: int = 1
    activation: Activation = "NONE"
    asymmetric_inputs: bool = False

    def infer(self, inputs: Inputs) -> list[Inferred]:
        data, features, times = (operand(self, inputs, port, rank=2) for port in range(3))
        check_positive(self, "rank", [self.rank])
        filters, state = times.shape[0], operand(self, inputs, 4)
        if features.shape != (filters, data.shape[1]) or filters % self.rank:
            raise unsuitable(
                self, features, f"feature weights [{filters}, {data.shape[1]}] in groups of {self.rank}"
            )
        if state.size != data.shape[0] * times.size:
            raise unsuitable(self, state, f"a state of {data.shape[0] * times.size} elements")
        return [Inferred((data.shape[0], filters // self.rank), data.dtype)]

    def work(self, node: Node) -> Work:
        return Work("matrix", depth=self.rank * (node.input(1).shape[1] + node.input(2).shape[1]))

    def _responses(self, node: Node, data: Array, weights: Array) -> Array:
        source, state, weight_scale = node.input(), node.input(4), scale_of(node.input(1))
        if is_hybrid(node):
            steps, scales = quantise_batches(data, self.asymmetric_inputs)
            return steps @ weights.T * (scales * weight_scale)
        if source.is_float:
            return data @ weights.T
        scale = scale_ratio(source, state) * float(weight_scale)
        return saturator(state)(rescale(centred(data, source) @ weights.T, scale) + zero_point_of(state))

    def _output(self, node: Node, history: Array, weights: Array, bias: Array | None) -> Array:
        state, output, time_scale = node.input(4), node.output, scale_of(node.input(2))
        products = history * weights * time_scale if output.is_float else centred(history, state) * weights
        sums = products.reshape(*output.shape, -1).sum(axis=2) + (0 if bias is None else bias)
        if output.is_float:
            return saturator(output, activation_bounds(self.activation))(sums)
        # LiteRT's integer kernel leaves the activation to the output's range.
        steps = rescale(sums, scale_ratio(state, output) * float(time_scale))
        return saturator(output)(steps + zero_point_of(output))

    def kernel(self, node: Node) -> Kernel:
        def run(inputs: Sequence[Array], region: Region) -> list[Array]:
            data, feature_weights, time_weights, bias, state = inputs
            history = np.roll(state.reshape(-1, *time_weights.shape), -1, axis=2)
            history[..., -1] = self._responses(node, data, feature_weights)
            return [self._output(node, history, time_weights, bias), history.reshape(state.shape)]

        return run
