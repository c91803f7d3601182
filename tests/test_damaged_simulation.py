"""A damaged file that compiles either runs or is refused in one line.

NPUVIZ_MUTATIONS says how many to try.
"""

import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import npuviz as nv
from tests.analysis.networks import litert_values
from tests.formats.test_mutations import NUMBERS, with_changed_bytes, with_changed_tflite_field
from tests.formats.tflite.files import packed, unpacked
from tests.random_graphs import random_graph
from tests.shared import shared_path

COUNT = int(os.environ.get("NPUVIZ_MUTATIONS", 30))
TARGETS = ("ethos-u55-128", "ethos-u85-256", "ethos-n78")


def with_extreme_option(contents, chance):
    """Windows, strides, dilations and axes, which no shape in the file has to agree with."""
    model = unpacked(contents)
    tables = [operator.builtinOptions for operator in model.subgraphs[0].operators if operator.builtinOptions]
    fields = [(table, name) for table in tables for name, value in vars(table).items() if type(value) is int]
    table, name = chance.choice(
        [each for each in fields if each[1].endswith(("Width", "Height", "Factor", "W", "H", "axis"))]
    )
    setattr(table, name, chance.choice(NUMBERS))
    return packed(model)


def outcome(contents, target):
    try:
        model = nv.load(contents)
        nv.compile(model, target).simulate(check=True, progress=False)
        nv.quantisation_error(model, progress=False)
    except nv.NpuvizError as error:
        assert "\n" not in str(error)
        return "refused"
    return "ran"


@pytest.fixture(scope="module")
def originals():
    return [nv.Model(random_graph(seed, 5)).to_bytes() for seed in range(16)]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("mutate", [with_changed_bytes, with_changed_tflite_field, with_extreme_option])
def test_a_damaged_file_never_ends_a_simulation_in_a_traceback(originals, mutate):
    outcomes = Counter()
    for seed in range(COUNT):
        chance = random.Random(seed)
        try:
            outcomes[outcome(mutate(chance.choice(originals), chance), chance.choice(TARGETS))] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}.")
            raise
    assert outcomes["refused"] and outcomes["ran"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stop_iteration", "marked as a variable"),
        ("asks_10_gib", "50331651x3 window"),
        ("value_error", "not a positive"),
    ],
)
def test_known_damage_is_named(name, message):
    result = nv.compile(shared_path(f"faults/damaged_{name}.tflite"), "ethos-u85-256")
    assert message in result.notes[0]
    with pytest.raises(nv.NpuvizError, match="Operator #"):
        result.simulate()


@pytest.mark.parametrize("pool", ["max_pool", "average_pool"])
@pytest.mark.parametrize(("window", "stride"), [((9, 8), 2), ((300, 1001), 1)])
def test_a_large_window_gives_litert_s_values(pool, window, stride):
    b = nv.GraphBuilder()
    x = b.input((1, 21, 18, 3), quantisation=(0.1, 5))
    model = b.build(getattr(b, pool)(x, window, stride=stride, padding="same", name="pooled"))
    inputs, expected = litert_values(model)
    run = nv.compile(model, "ethos-u85-256", optimise="size").simulate(inputs)
    np.testing.assert_array_equal(run.outputs[0], expected["pooled"])


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_a_convolution_to_a_type_that_no_kernel_writes_is_refused(dtype):
    b = nv.GraphBuilder()
    graph = b.build(b.conv2d(b.input((1, 4, 4, 3)), 4)).graph
    model = nv.Model(graph.substituted({graph.outputs[0]: replace(graph.outputs[0], dtype=dtype)}))
    with pytest.raises(nv.NpuvizError, match=f"from int8 to {dtype}"):
        nv.compile(model, "ethos-n78").simulate()
