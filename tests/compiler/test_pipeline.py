"""Files that are odd but legal go through every stage, on every family of targets."""

from itertools import pairwise

import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node
from npuviz.formats import tflite_bytes
from tests.litert import random_inputs
from tests.single_operators import constant, data, node

TARGETS = ("ethos-u55-128", "ethos-u85-256", "ethos-n78", "rk1808", "rk3588", "neon")


def saved_and_loaded(nodes, inputs, outputs):
    return nv.load(tflite_bytes(Graph("odd", tuple(nodes), tuple(inputs), tuple(outputs)).renumbered()))


def no_operators():
    image = data()
    return saved_and_loaded([], [image], [image])


def only_a_constant():
    return saved_and_loaded([], [], [constant((4,))])


def input_and_constant_as_outputs():
    image, offset = data(), constant((8,))
    add = node(ops.Add(), image, offset)
    return saved_and_loaded([add], [image], [image, add.output, offset])


def scalars():
    scalar, image = data(()), data()
    gate = node(ops.Logistic(), scalar)
    product = node(ops.Mul(), image, gate.output)
    return saved_and_loaded([gate, product], [scalar, image], product.outputs)


def batch_of_eight():
    b = nv.GraphBuilder()
    return nv.load(b.build(b.mean(b.max_pool(b.conv2d(b.input((8, 8, 8, 3)), 8, 3)))).to_bytes())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "make", [no_operators, only_a_constant, input_and_constant_as_outputs, scalars, batch_of_eight]
)
def test_the_schedule_computes_the_outputs(make, target):
    model = make()
    inputs = random_inputs(model.graph)
    expected = ops.evaluate(model.graph, inputs)
    run = nv.compile(model, target).simulate(inputs, check=True)
    np.testing.assert_equal(run.outputs, [expected[tensor] for tensor in model.graph.outputs])


@pytest.mark.parametrize("target", TARGETS)
def test_operators_on_empty_tensors_stay_on_the_cpu_with_a_note(target):
    chain = [data((1, 0, 4, 8)) for _ in range(5)]
    nodes = [Node(ops.Relu(), (before,), (after,)) for before, after in pairwise(chain)]
    result = nv.compile(saved_and_loaded(nodes, chain[:1], chain[-1:]), target)
    assert {operator.placement for operator in result.operators} == {"cpu"}
    assert "is empty" in result.notes[0]
    assert "So is 1 more operator of a type that npuviz knows." in result.notes
