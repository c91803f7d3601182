"""Damaged files either compile or are refused in one line. NPUVIZ_MUTATIONS says how many to try."""

import os
import random
from collections import Counter

import numpy as np
import onnx
import pytest

import npuviz as nv
from tests import onnx_models
from tests.computed_sizes import KINDS, between_convolutions
from tests.formats.onnx import networks
from tests.formats.tflite.files import packed, unpacked
from tests.random_graphs import random_graph

COUNT = int(os.environ.get("NPUVIZ_MUTATIONS", 40))
TARGETS = ("ethos-u55-128", "ethos-u85-256", "ethos-n78", "rk3588")
NUMBERS = (-(2**31), -7, -2, -1, 0, 1, 2, 3, 4, 5, 9, 17, 255, 1000, 65536, 2**31 - 1)
REALS = (0.0, -1.0, 1e-30, 1e30, float("inf"), float("nan"))


def with_changed_bytes(contents, chance):
    """Mostly of small bytes: those are sizes, offsets and indices, where weights are of any size."""
    changed = bytearray(contents)
    for _ in range(chance.randint(1, 3)):
        place = min(
            (chance.randrange(8, len(changed)) for _ in range(3)), key=lambda at: changed[at] - 1 & 255
        )
        changed[place] = chance.choice((0, 1, 2, 3, 127, 128, 255, chance.randrange(256)))
    return bytes(changed)


def with_changed_element(values, chance):
    changed = values.copy()
    number = np.array(chance.choice(REALS if values.dtype.kind == "f" else NUMBERS))
    changed.flat[chance.randrange(changed.size)] = number.astype(values.dtype)
    return changed


def with_changed_tflite_field(contents, chance):
    model = unpacked(contents)
    main = model.subgraphs[0]
    tensor, operator = chance.choice(main.tensors), chance.choice(main.operators)
    tables = [main, tensor, tensor.quantization, operator, operator.builtinOptions]
    tables += [chance.choice(model.operatorCodes), chance.choice(model.buffers)]
    fields = [
        (table, name, value)
        for table in filter(None, tables)
        for name, value in vars(table).items()
        if isinstance(value, int | float | np.ndarray) and np.size(value)
    ]
    table, name, old = chance.choice(fields)
    if isinstance(old, np.ndarray):
        new = with_changed_element(old, chance) if chance.random() < 0.8 else old[:-1]
    else:
        new = type(old)(chance.choice(REALS if isinstance(old, float) else (0, 1, 2, 3, 4, 7, 9, 25, 100)))
    setattr(table, name, new)
    return packed(model)


def with_changed_onnx_field(contents, chance):
    model = onnx.ModelProto.FromString(contents)
    graph = model.graph
    operator, other, weights = (
        chance.choice(graph.node),
        chance.choice(graph.node),
        chance.choice(graph.initializer),
    )
    match chance.randrange(8):
        case 0:
            operator.op_type = chance.choice((other.op_type, chance.choice(onnx.defs.get_all_schemas()).name))
        case 1:
            operator.input[chance.randrange(len(operator.input))] = chance.choice(
                ("", other.output[0], weights.name)
            )
        case 2:
            attribute = chance.choice([each for node in graph.node for each in node.attribute])
            numbers = [*attribute.ints[: chance.randrange(5)], chance.choice(NUMBERS), *attribute.ints]
            attribute.ints[:] = numbers[: len(attribute.ints)]
            attribute.i, attribute.f = chance.choice(NUMBERS), chance.choice(REALS)
        case 3:
            operator.attribute.extend(list(other.attribute))
        case 4:
            weights = min(chance.choices(graph.initializer, k=3), key=lambda each: each.ByteSize())
            values = with_changed_element(onnx.numpy_helper.to_array(weights), chance)
            weights.CopyFrom(onnx.numpy_helper.from_array(values, weights.name))
        case 5:
            chance.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = chance.choice(NUMBERS)
        case 6:
            weights.dims.reverse()
        case _:
            weights.data_type = chance.randrange(26)
    return model.SerializeToString()


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    floats = [network() for network in networks.NETWORKS]
    quantised = [
        onnx_models.quantised(
            proto,
            onnx_models.random_feeds(nv.load(proto.SerializeToString()).graph),
            tmp_path_factory.mktemp("quantised"),
            form,
        )
        for proto, form in ((networks.resnet(), "QOperator"), (networks.mobilenet(), "QDQ"))
    ]
    return {
        "tflite": [nv.Model(random_graph(seed)).to_bytes() for seed in range(12)],
        "computed sizes": [between_convolutions(kind).to_bytes() for kind in KINDS],
        "onnx": [proto.SerializeToString() for proto in (*floats, *quantised)],
    }


def outcome(contents, chance):
    try:
        model, target = nv.load(contents), chance.choice(TARGETS)
        quantise = chance.choice((None, "int8"))
        nv.check(model, target, quantise=quantise).to_dict()
        nv.compile(model, target, quantise=quantise).to_dict()
    except nv.NpuvizError as error:
        assert "\n" not in str(error)
        return "refused"
    return "compiled"


@pytest.mark.parametrize(
    ("kind", "mutate"),
    [
        ("tflite", with_changed_bytes),
        ("tflite", with_changed_tflite_field),
        ("computed sizes", with_changed_tflite_field),
        ("onnx", with_changed_bytes),
        ("onnx", with_changed_onnx_field),
    ],
)
def test_a_damaged_file_never_ends_in_a_traceback(originals, kind, mutate):
    outcomes = Counter()
    for seed in range(COUNT):
        chance = random.Random(seed)
        try:
            outcomes[outcome(mutate(chance.choice(originals[kind]), chance), chance)] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}.")
            raise
    assert outcomes["refused"] and outcomes["compiled"]
