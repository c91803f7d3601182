"""Cases for the operators that keep state."""

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Quantisation
from npuviz.compiler.ops.arithmetic import lstm
from tests.compiler.ops.cases.draw import HYBRID, draws

GATES = (lstm.INPUT_GATE, lstm.FORGET_GATE, lstm.CELL_GATE, lstm.OUTPUT_GATE)


def constant(draw, shape, dtype, reach=0.5):
    """Real values of up to about `reach`, stored symmetrically."""
    real = draw.numbers.uniform(-1, 1, shape)
    if dtype == "float32":
        return draw.tensor((real * reach).astype(dtype), constant=True)
    steps = 127 if dtype == "int8" else 3000
    encoding = Quantisation.per_tensor(draw.scale(reach / steps))
    return draw.tensor((real * steps).astype(dtype), encoding, constant=True)


def state(draw, shape, dtype, encoding):
    return draw.tensor(np.zeros(shape, dtype), encoding, stateful=True)


@draws((ops.Lstm, ("float32", "int8", HYBRID)))
def sequence_lstm(draw):
    (batches, steps), (features, cells) = draw.sizes(2, 3), (draw.randint(2, 9), draw.randint(2, 9))
    coupled, peepholes, normalised, projected = (draw.chance(0.3) for _ in range(4))
    is_integer, time_major = draw.dtype == "int8", draw.chance()
    # LiteRT's integer peepholes take the number of outputs for the number of cells, and read out of bounds.
    outputs = draw.randint(2, 9) if projected and not (is_integer and peepholes) else cells
    matrix = "int8" if draw.hybrid else draw.dtype
    vector, bias = ("int16", "int32") if is_integer else ("float32", "float32")
    ports = [None] * 24
    ports[0] = draw.data((steps, batches, features) if time_major else (batches, steps, features))
    for gate in GATES[coupled:]:
        ports[gate.from_input] = constant(draw, (cells, features), matrix)
        ports[gate.from_output] = constant(draw, (cells, outputs), matrix)
        ports[gate.bias] = constant(draw, (cells,), bias)
        if peepholes and gate.peephole:
            ports[gate.peephole] = constant(draw, (cells,), "int8" if draw.hybrid else vector)
        if normalised:
            ports[gate.norm] = constant(draw, (cells,), vector)
    draw.rescale_output(1 / draw.reach)
    hidden = draw.quantisation("int8", 1) if projected else draw.output_encoding
    if projected:
        ports[lstm.PROJECTION] = constant(draw, (outputs, cells), matrix)
        ports[lstm.PROJECTION_BIAS] = constant(draw, (outputs,), bias) if draw.chance() else None
    cell_encoding = Quantisation.per_tensor(2.0 ** -draw.randint(10, 14)) if is_integer else None
    ports[lstm.OUTPUT_STATE] = state(draw, (batches, outputs), draw.dtype, draw.output_encoding)
    ports[lstm.CELL_STATE] = state(draw, (batches, cells), vector, cell_encoding)
    gates = [Quantisation.per_tensor(draw.scale(2**-11)) for _ in GATES]
    op = ops.Lstm(
        cell_clip=draw.pick(0, 0.75, 10),
        projection_clip=draw.pick(0, 0.5),
        time_major=time_major,
        intermediates=(*gates, hidden) if is_integer else (),
        asymmetric_inputs=draw.chance(),
    )
    return op, ports


@draws((ops.Svdf, ("float32", "int8", HYBRID)))
def svdf(draw):
    (batches, rank), (features, units, memory) = draw.sizes(2, 3), draw.sizes(3, 8)
    filters, is_integer = units * rank, draw.dtype == "int8"
    matrix = "int8" if draw.hybrid else draw.dtype
    history = "int16" if is_integer else "float32"
    draw.rescale_output()
    op = ops.Svdf(rank, "RELU" if is_integer else draw.pick("NONE", "RELU"), draw.chance())
    return op, [
        draw.data((batches, features)),
        constant(draw, (filters, features), matrix),
        constant(draw, (filters, memory), "int16" if is_integer else matrix),
        constant(draw, (units,), "int32" if is_integer else "float32") if draw.chance(0.7) else None,
        state(draw, (batches, filters * memory), history, draw.quantisation(history, draw.reach * 2)),
    ]
