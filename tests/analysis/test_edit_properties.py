"""Whatever an edit does not refuse, LiteRT runs. NPUVIZ_EDITS says how many networks to try."""

import os
import random
from collections import Counter

import numpy as np
import pytest

import npuviz as nv
from tests.analysis.networks import litert_values
from tests.computed_sizes import KINDS, between_convolutions

COUNT = int(os.environ.get("NPUVIZ_EDITS", 50))
CHANNELS = (3, 8, 12, 17, 18)


def indices(*values):
    return np.array(values, np.int32)


def side(x, axis=1):
    return x.shape[axis]


def every_other_row(b, x):
    return b.apply("GATHER", x, np.arange(0, side(x), 2, dtype=np.int32), axis=1)


def attention(b, x):
    rows = b.reshape(x, (1, -1, side(x, 3)))
    shares = b.softmax(b.apply("BATCH_MATMUL", rows, rows, transpose_right=True))
    return b.reshape(b.apply("BATCH_MATMUL", shares, rows), x.shape)


def strided(b, x, begin, end, step):
    return b.apply(
        "STRIDED_SLICE", x, indices(0, begin, 0, 0), indices(1, end, *x.shape[2:]), indices(1, step, 1, 1)
    )


# Each is written for any size, as a network's source is, and the file then holds one size's constants.
MOTIFS = [
    lambda b, x: b.conv2d(x, 17, 3, stride=2),
    lambda b, x: b.conv2d(x, 18, 3, padding="valid"),
    lambda b, x: b.conv2d(x, 12, x.shape[1:3], padding="valid"),
    lambda b, x: b.depthwise_conv2d(x, dilation=2),
    lambda b, x: b.depthwise_conv2d(x, multiplier=2),
    lambda b, x: b.transpose_conv2d(x, 17, 3),
    lambda b, x: b.transpose_conv2d(x, 12, 3, padding="valid"),
    lambda b, x: b.dense(x, 17),
    lambda b, x: b.max_pool(x, 2, stride=2),
    lambda b, x: b.mul(x, b.average_pool(x, x.shape[1:3])),
    lambda b, x: b.mul(x, b.conv2d(b.mean(x, keep_dims=True), side(x, 3))),
    lambda b, x: b.reshape(b.apply("MEAN", x, indices(3)), (1, side(x), 1, side(x, 2))),
    lambda b, x: b.apply("MEAN", x, indices(3), keep_dims=True),
    lambda b, x: b.add(x, b.conv2d(x, side(x, 3))),
    lambda b, x: b.add(x, np.ones(x.shape)),
    lambda b, x: b.add(x, np.ones(x.shape[3:])),
    lambda b, x: b.apply("PRELU", x, np.full((1, 1, side(x, 3)), 0.2)),
    lambda b, x: b.activation(x, "silu"),
    lambda b, x: b.softmax(x),
    lambda b, x: b.upsample(x),
    lambda b, x: b.upsample(x, method="bilinear"),
    lambda b, x: b.pad(x, (0, 1, 0, 1)),
    lambda b, x: b.apply("PAD", x, indices((0, 0), (0, 0), (0, 0), (1, 2))),
    lambda b, x: b.apply("MIRROR_PAD", x, indices((0, 0), (2, 2), (0, 0), (0, 0))),
    lambda b, x: b.concatenate([x, b.conv2d(x, 8)]),
    lambda b, x: b.concatenate([x, x], 1),
    lambda b, x: b.add(*b.split(x, 2, axis=1)),
    lambda b, x: b.operator("SPLIT_V", [x, indices(side(x) // 2, -1), indices(1)], count=2)[1],
    lambda b, x: b.apply("PACK", *b.operator("UNPACK", [x], axis=1), axis=2),
    lambda b, x: b.apply("SLICE", x, indices(0, 1, 1, 0), indices(1, side(x) - 2, side(x, 2) - 2, -1)),
    lambda b, x: b.apply("SLICE", x, indices(0, 0, 0, 0), indices(1, side(x) // 2, -1, -1)),
    lambda b, x: strided(b, x, 1, side(x), 2),
    lambda b, x: strided(b, x, 0, side(x) + 1, 2),
    lambda b, x: strided(b, x, side(x) - 1, 0, -1),
    lambda b, x: strided(b, x, 2 - side(x), side(x), 1),
    every_other_row,
    lambda b, x: b.apply("GATHER", x, np.arange(side(x, 3), dtype=np.int32)[::-1], axis=3),
    lambda b, x: b.apply("GATHER_ND", x, indices([(0, row) for row in range(side(x))])),
    lambda b, x: b.apply("TILE", x, indices(1, 2, 1, 1)),
    lambda b, x: b.add(x, b.apply("TILE", b.mean(x, keep_dims=True), indices(1, *x.shape[1:3], 1))),
    lambda b, x: b.apply("REVERSE_V2", x, indices(2)),
    lambda b, x: b.apply("SPACE_TO_DEPTH", x, block=2),
    lambda b, x: b.transpose(x, (0, 2, 1, 3)),
    lambda b, x: b.conv2d(b.transpose(x, (0, 1, 3, 2)), 8),
    lambda b, x: b.reshape(b.dense(b.reshape(x, (1, -1)), 17), (1, 1, 1, 17)),
    attention,
]


def network(seed, size=(12, 12)):
    """None if one of its layers does not suit that size."""
    chance = random.Random(seed)
    dtype = chance.choice(["int8", "int8", "float32"])
    b = nv.GraphBuilder(dtype=dtype)
    is_wrapped, channels_first = dtype == "int8" and chance.random() < 0.5, chance.random() < 0.3
    x = b.input((1, 3, *size) if channels_first else (1, *size, 3), "float32" if is_wrapped else None)
    x = b.quantise(x, "int8") if is_wrapped else x
    x = b.conv2d(b.transpose(x, (0, 2, 3, 1)) if channels_first else x, chance.choice(CHANNELS), 3)
    try:
        for motif in (MOTIFS[seed % len(MOTIFS)], *chance.choices(MOTIFS, k=chance.randrange(2))):
            x = motif(b, x)
        x = b.conv2d(x, 4)
        x = b.transpose(x, (0, 3, 1, 2)) if channels_first else x
        return b.build(b.dequantise(x) if is_wrapped else x)
    except nv.NpuvizError:
        return None


@pytest.fixture(scope="module")
def networks():
    return {seed: model for seed in range(COUNT) if (model := network(seed))}


def outcomes(networks, edit, check=None):
    """How many edits LiteRT ran, and how many were refused."""
    counts = Counter()
    for seed, model in networks.items():
        try:
            try:
                edited = edit(model, random.Random(seed))
            except nv.NpuvizError:
                counts["refused"] += 1
                continue
            _, values = litert_values(edited)
            for node in nv.load(edited.to_bytes()).graph.nodes:
                assert (
                    node.op.infer(node.inputs)[0].shape == values[node.output.name].shape == node.output.shape
                )
            if check:
                check(seed, model, edited)
            counts["ran"] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}: {[each.type for each in model.operators]}.")
            raise
    return counts["ran"], counts["refused"]


def shapes(model):
    return [node.output.shape for node in model.graph.nodes]


@pytest.mark.parametrize("size", [(8, 8), (24, 16)])
def test_a_resized_network_is_the_one_that_its_source_gives_at_that_size(networks, size):
    def check(seed, model, edited):
        if exported := network(seed, size):
            assert shapes(edited) == shapes(exported)

    ran, refused = outcomes(networks, lambda model, _: nv.resize_input(model, size), check)
    assert ran > refused > 0


def test_a_narrowed_network_runs(networks):
    def narrow(model, chance):
        layers = [node for node in model.graph.nodes[:-1] if node.op.weight_ports][:-1] or model.graph.nodes
        return nv.narrow_channels(model, chance.choice(layers[:2]).output, 2)

    ran, refused = outcomes(networks, narrow)
    assert ran > COUNT / 5 and refused


@pytest.mark.parametrize("side", ["outputs", "inputs"])
def test_a_cut_network_computes_what_the_whole_one_does(networks, side):
    def check(seed, model, edited):
        inputs, whole = litert_values(model)
        whole[model.inputs[0].name] = inputs[0]
        _, part = litert_values(edited, [whole[tensor.name] for tensor in edited.inputs])
        for tensor in edited.outputs:
            np.testing.assert_array_equal(part[tensor.name], whole[tensor.name])

    def cut(model, chance):
        return nv.cut(model, **{side: chance.randrange(len(model.operators))})

    assert outcomes(networks, cut, check)[0] > COUNT / 2


@pytest.mark.parametrize("edit", [nv.strip_io, nv.drop_transposes])
def test_a_network_runs_without_its_wrapping(networks, edit):
    ran, refused = outcomes(networks, lambda model, _: edit(model))
    assert ran > COUNT / 8 and refused


@pytest.mark.parametrize(
    "edit",
    [nv.fold_shapes, lambda model: nv.resize_input(nv.fold_shapes(model), 24)],
    ids=["folded", "resized"],
)
def test_a_network_that_computed_its_sizes_runs_with_constants(edit):
    computing = dict(enumerate(map(between_convolutions, KINDS)))
    assert outcomes(computing, lambda model, _: edit(model))[0]


def test_a_transposed_convolution_is_narrowed_with_its_output_shape():
    b = nv.GraphBuilder()
    model = b.build(b.conv2d(b.transpose_conv2d(b.input((1, 4, 4, 3)), 17, 3, name="up"), 4))
    assert nv.narrow_channels(model, "up").graph.nodes[0].input(3).values.tolist() == [1, 8, 8, 16]


@pytest.mark.parametrize("size", [8, 32])
def test_rows_that_are_picked_by_constant_indices_are_not_resized(size):
    b = nv.GraphBuilder()
    with pytest.raises(nv.NpuvizError, match="GATHER, does not allow"):
        nv.resize_input(b.build(every_other_row(b, b.input((1, 16, 16, 3)))), size)


def test_positions_that_later_operators_decode_are_not_resized():
    b = nv.GraphBuilder()
    position = b.apply("ARG_MAX", b.reshape(b.conv2d(b.input((1, 8, 8, 3)), 2), (1, 64, 2)), indices(1))
    with pytest.raises(nv.NpuvizError, match="ARG_MAX, does not allow"):
        nv.resize_input(b.build(b.apply("FLOOR_DIV", position, indices(8))), 16)
