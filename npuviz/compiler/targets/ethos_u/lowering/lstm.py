"""An LSTM, unrolled over time into products, sums and tables."""

from dataclasses import replace

from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ir.limits import MAX_OPERATORS
from npuviz.compiler.ops import Step, Work
from npuviz.compiler.ops.arithmetic.lstm import CELL_STATE, OUTPUT_STATE
from npuviz.compiler.stripes import AxisMap, Propagator
from npuviz.compiler.targets.lowering.steps import COPY, ELEMENTWISE, LOOKUP, Input, Steps
from npuviz.frozen import frozen

# TFLite's ports. Each run of four is in the order input, forget, cell and output gate.
_FROM_INPUT, _FROM_STATE, _BIAS = 1, 5, 12
_GATES = 4
_STEPS_PER_TIME = 17


@frozen
class _Product(Step):
    weight_ports = (1, 2)


@frozen
class _Gather(Step):
    """The products hold the weights in encoded form, so the reference arithmetic's copies take no memory."""

    parameter_ports = tuple(range(1, OUTPUT_STATE))


def lstm(node: Node) -> list[Node]:
    times = node.input().shape[0 if node.op.time_major else 1]
    has_four_gates = all(node.optional_input(_FROM_INPUT + gate) for gate in range(_GATES))
    if times * _STEPS_PER_TIME > MAX_OPERATORS or not has_four_gates:
        return [node]
    steps, hidden, cell = Steps(node), node.input(OUTPUT_STATE), node.input(CELL_STATE)

    def add(primitive: str, *inputs: Input, work: Work = ELEMENTWISE) -> Tensor:
        return steps.add(primitive, *inputs, shape=cell.shape, dtype="int16", work=work)

    for time in range(times):
        remember, forget, candidate, reveal = (
            add("ADD_LUT", *_products(steps, gate, time, hidden), work=LOOKUP) for gate in range(_GATES)
        )
        cell = add("ADD", add("MUL", forget, cell), add("MUL", remember, candidate))
        hidden = steps.add("MUL", reveal, add("LUT", cell, work=LOOKUP), shape=hidden.shape)
    # The output fills up from the first time on, so it must have room beside a time step's temporaries.
    working_set = (remember, forget, candidate, reveal, cell)
    *unrolled, last = steps.finish("COPY", (hidden, None), work=COPY, holds=working_set)
    return [*unrolled, replace(last, op=_Gather(**vars(last.op)))]


def _products(steps: Steps, gate: int, time: int, hidden: Tensor) -> tuple[Tensor, Tensor]:
    node = steps.source
    sequence, shape = node.input(), node.input(CELL_STATE).shape
    batches, moment = AxisMap(0), AxisMap(None, 0, 1, time)
    leading = [moment, batches] if node.op.time_major else [batches, moment]

    def product(data: Tensor, rows: list[AxisMap], weights: Tensor, *bias: Tensor) -> Tensor:
        features = AxisMap.all_of(weights.shape[1])
        reads = [Propagator.from_axes(2, [*axes, features]) for axes in (rows, [AxisMap(1)])]
        inputs: tuple[Input, ...] = (*zip((data, weights), reads, strict=True), *bias)
        work = Work("matrix", depth=weights.shape[1])
        return steps.add("FULLY_CONNECTED", *inputs, shape=shape, dtype="int16", work=work, kind=_Product)

    return (
        product(sequence, leading, node.input(_FROM_INPUT + gate), node.input(_BIAS + gate)),
        product(hidden, [batches], node.input(_FROM_STATE + gate)),
    )
