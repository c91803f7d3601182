import pytest

import npuviz as nv
from benchmarks.exactness import differences
from tests.litert import random_inputs, reference_tensors
from tests.pass_support import assert_same_results, types

U55 = "ethos-u55-128"


def swish(b, x):
    return b.apply("MUL", x, b.apply("LOGISTIC", x))


def conv(b, x):
    return b.conv2d(x, 8, 3)


def read_twice(b, x):
    y = conv(b, x)
    return b.apply("ADD", swish(b, y), conv(b, y))


CASES = {
    "table": (lambda b, x: b.apply("HARD_SWISH", conv(b, x)), ["CONV_2D"]),
    "swish": (lambda b, x: swish(b, conv(b, x)), ["CONV_2D"]),
    "swish-of-an-input": (swish, ["LOGISTIC"]),
    "after-a-sum": (lambda b, x: b.apply("TANH", b.apply("ADD", x, conv(b, x))), ["CONV_2D", "ADD"]),
    "after-a-pool": (lambda b, x: b.apply("LEAKY_RELU", b.max_pool(x, 2)), ["MAX_POOL_2D"]),
    "read-twice": (read_twice, ["CONV_2D", "LOGISTIC", "CONV_2D", "ADD"]),
    "two-arguments": (
        lambda b, x: b.apply("MUL", conv(b, x), b.apply("TANH", x)),
        ["CONV_2D", "TANH", "MUL"],
    ),
}


def built(layer, dtype="int8"):
    b = nv.GraphBuilder(dtype=dtype)
    return b.build(layer(b, b.input((1, 9, 7, 8))))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("case", CASES)
def test_tables_fuse_and_change_no_value(case, dtype, tmp_path):
    layer, expected = CASES[case]
    built(layer, dtype).save(tmp_path / "case.tflite")
    result = nv.compile(tmp_path / "case.tflite", U55, optimise="size")
    assert sorted(types(result.passes[-1].after)) == sorted(expected)
    assert_same_results(result.model.graph, result.passes[-1].after)
    inputs = random_inputs(result.model.graph)
    reference = reference_tensors((tmp_path / "case.tflite").read_bytes(), inputs)
    assert differences(result, result.simulate(inputs, keep=True, check=True), reference) == []


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("int16", {"target": U55}),
        ("int8", {"target": "ethos-n78"}),
        ("int8", {"target": U55, "skip_passes": "node_fusion"}),
        ("int8", {"target": U55, "cpu": "LOGISTIC"}),
    ],
)
def test_nothing_fuses_without_a_table_to_take_it(dtype, options):
    result = nv.compile(built(CASES["swish"][0], dtype), **options)
    assert types(result.passes[-1].after) == ["CONV_2D", "LOGISTIC", "MUL"]
