"""Any schedule of any graph computes what the operators do when each runs whole."""

import random

import numpy as np
import pytest

import npuviz as nv
from npuviz.compiler import ops
from tests.litert import random_inputs
from tests.random_graphs import random_graph

TARGETS = [
    ("ethos-u55-32", {}),
    ("ethos-u55-128", {}),
    ("ethos-u55-256", {"memory_mode": "Sram_Only"}),
    ("ethos-u65-512", {}),
    ("ethos-u85-256", {}),
    ("ethos-n78", {}),
    ("rv1126", {}),
    ("rk3588", {}),
]


# In graph 208 a cascade that ends in a mean holds a row that nothing reads.
@pytest.mark.parametrize("seed", [*range(64), 208])
def test_striped_equals_unstriped(seed):
    draw = random.Random(seed)
    graph = random_graph(seed, draw.randint(3, 16), draw.choice(["int8", "int8", "uint8", "int16"]))
    name, options = TARGETS[seed % len(TARGETS)]
    pinned = draw.sample(range(len(graph.operators)), draw.choice([0, 0, 1]))
    result = nv.compile(nv.Model(graph), nv.target(name, **options), cpu=pinned)
    inputs = random_inputs(graph, seed)
    whole = {tensor.name: values for tensor, values in ops.evaluate(graph, inputs).items()}
    least, most = result.frontier[0].sram_bytes, result.frontier[-1].sram_bytes
    for picked in (result.at_point(0), result.with_sram(draw.randint(least, most) + 1), result):
        run = picked.simulate(inputs, keep=True, check=True)
        assert {tensor.name for tensor in graph.outputs} <= run.tensors.keys()
        for tensor, values in run.tensors.items():
            assert np.array_equal(values, whole[tensor]), tensor
        for tensor, values in zip(graph.outputs, run.outputs, strict=True):
            assert np.array_equal(values, whole[tensor.name]), tensor.name
        assert run.npu_cycles == pytest.approx(picked.npu_cycles, rel=0.05)
