"""Operators and small graphs with exactly the tensors that a test names, valid or not."""

import itertools
from dataclasses import replace

import numpy as np

import npuviz as nv
from npuviz.compiler.ir import Graph, Node, Quantisation, Role, Tensor

IMAGE = (1, 16, 16, 8)
_numbers = itertools.count()


def data(shape=IMAGE, dtype="int8", scale=0.5, zero_point=0, **fields):
    """8-bit and 16-bit tensors are quantised, unless `scale` is None. Several scales are per channel."""
    scales = tuple(np.atleast_1d(scale).tolist()) if scale and dtype in ("int8", "uint8", "int16") else ()
    quantisation = Quantisation(scales, (zero_point,) * len(scales)) if scales else None
    return Tensor(f"tensor_{next(_numbers)}", tuple(shape), dtype, quantisation, **fields)


def constant(shape, dtype="int8", value=1, **options):
    return data(shape, dtype, role=Role.CONSTANT, data=np.full(shape, value, dtype), **options)


def integers(*values):
    return constant(np.shape(values), "int32", values)


def node(op, *inputs, scale=None):
    """Its outputs are quantised by `scale`, or else as the operator demands, or else as its input is."""
    given = scale and Quantisation.per_tensor(scale)
    outputs = []
    for result in op.infer(inputs):
        output = data(result.shape, result.dtype)
        quantisation = output.quantisation and (given or result.quantisation or inputs[0].quantisation)
        outputs.append(replace(output, quantisation=quantisation))
    return Node(op, inputs, tuple(outputs))


def layer(op, kernel=(3, 3), image=None, filters=8, **weight_options):
    """A convolution of any kind, with its weights and bias."""
    image = image or data()
    depthwise = op.type == "DEPTHWISE_CONV_2D"
    shape = (1, *kernel, filters) if depthwise else (filters, *kernel, image.shape[-1])
    real = image.is_float
    weights = constant(shape, **{"dtype": image.dtype if real else "int8", **weight_options})
    return node(op, image, weights, constant((filters,), image.dtype if real else "int32"))


def model(*nodes):
    """Its inputs are what no node writes, and its outputs what no node reads."""
    read = dict.fromkeys(tensor for each in nodes for tensor in each.runtime_inputs)
    written = dict.fromkeys(tensor for each in nodes for tensor in each.outputs)
    inputs = tuple(tensor for tensor in read if tensor not in written)
    outputs = tuple(tensor for tensor in written if tensor not in read)
    return nv.Model(Graph("case", nodes, inputs, outputs).renumbered())


def judged(target, *nodes):
    """The row of the last node."""
    return nv.check(model(*nodes), target).operators[-1]


def failed_rules(operator):
    return [reason.rule for reason in operator.reasons]
