import numpy as np
import pytest

import npuviz as nv
from tests.analysis.networks import (
    assert_same_outputs,
    litert_values,
    segmenter,
    two_convolutions,
    wrapped_in_float,
)
from tests.shared import shared_model


def shapes(tensors):
    return [tensor.shape for tensor in tensors]


@pytest.mark.parametrize("place", ["first", " FIRST ", 2, ["first"], np.int64(2)])
def test_a_cut_computes_the_original_inner_tensor(place):
    model = wrapped_in_float()
    edited = nv.cut(model, place)
    assert [tensor.name for tensor in edited.outputs] == ["first"]
    assert_same_outputs(edited, *litert_values(model))
    assert "3 removed operators" in edited.notes[-1]
    assert len(model.operators) == 6


def test_a_cut_can_start_at_an_inner_tensor():
    model = wrapped_in_float()
    _, values = litert_values(model)
    edited = nv.cut(model, inputs="first")
    assert [operator.type for operator in edited.operators] == ["CONV_2D", "TRANSPOSE", "DEQUANTIZE"]
    assert_same_outputs(edited, [values["first"]], values)


def test_a_cut_before_a_custom_operator_saves_without_it(tmp_path):
    model = nv.load(shared_model("traffic_ssd"))
    edited = nv.cut(model, model.graph.nodes[-1].runtime_inputs)
    edited.save(tmp_path / "cut.tflite")
    saved = nv.load(tmp_path / "cut.tflite")
    assert "CUSTOM" not in {operator.type for operator in saved.operators}
    assert shapes(saved.outputs) == shapes(model.graph.nodes[-1].runtime_inputs)


def test_stripping_leaves_the_arithmetic_that_the_notes_state():
    model = wrapped_in_float()
    (image,), values = litert_values(model)
    edited = nv.strip_io(model)
    source, sink = edited.inputs[0].quantisation, edited.outputs[0].quantisation
    fed = np.clip(np.round(image / np.float32(source.scale)) + source.zero_point, -128, 127).astype(np.int8)
    read = litert_values(edited, [fed])[1][edited.outputs[0].name].astype(int)
    np.testing.assert_allclose((read - sink.zero_point) * sink.scale, values["scores"], rtol=1e-6)
    assert f"q = round(x / {source.scale:.9g})" in edited.notes[-2]
    assert f"* {sink.scale:.9g}" in edited.notes[-1]


def test_dropping_transposes_gives_the_same_values_in_the_other_order():
    model = wrapped_in_float()
    (image,), values = litert_values(model)
    edited = nv.drop_transposes(model)
    assert "TRANSPOSE" not in {operator.type for operator in edited.operators}
    scores = litert_values(edited, [image.transpose(0, 2, 3, 1)])[1]["scores"]
    np.testing.assert_array_equal(scores.transpose(0, 3, 1, 2), values["scores"])


@pytest.mark.parametrize("size", [(32, 48), "32x48", " 32 X 48 ", [32, 48]])
def test_a_new_resolution_carries_through_pools_and_resizes(size):
    edited = nv.resize_input(segmenter(), size)
    assert shapes(edited.inputs + edited.outputs) == [(1, 32, 48, 3), (1, 32, 48, 4)]
    assert litert_values(edited)[1]["mask"].shape == (1, 32, 48, 4)


def test_a_smaller_image_gives_the_same_values_away_from_its_edge():
    model = two_convolutions(8, side=24)
    (image,), values = litert_values(model)
    result = litert_values(nv.resize_input(model, 16), [image[:, :16, :16]])[1]["result"]
    np.testing.assert_array_equal(result[:, :14, :14], values["result"][:, :14, :14])


def test_a_channels_first_input_is_resized_on_its_last_axes():
    edited = nv.resize_input(wrapped_in_float(), (8, 12))
    assert shapes(edited.inputs + edited.outputs) == [(1, 3, 8, 12), (1, 5, 8, 12)]


def test_a_short_channels_last_input_is_not_taken_for_channels_first():
    b = nv.GraphBuilder()
    model = b.build(b.conv2d(b.input((1, 4, 40, 16)), 8))
    assert shapes(nv.resize_input(model, (4, 20)).inputs) == [(1, 4, 20, 16)]


@pytest.mark.parametrize(
    ("name", "side", "output"),
    [("deeplabv3_dm05", 65, (1, 65, 65)), ("mobilenet_v2_from_pytorch", 64, (1, 1000))],
)
def test_public_models_run_in_litert_at_another_size(name, side, output):
    edited = nv.resize_input(shared_model(name), side)
    assert litert_values(edited)[1][edited.outputs[0].name].shape == output


def test_narrowing_keeps_the_first_channels():
    model = two_convolutions(17, side=8)
    inputs, values = litert_values(model)
    narrow = litert_values(nv.narrow_channels(model, "middle"), inputs)[1]
    np.testing.assert_array_equal(narrow["middle"], values["middle"][..., :16])
    assert narrow["result"].shape == values["result"].shape


def test_narrowing_follows_a_residual_connection():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 8, 8, 3)), 18, name="trunk")
    total = b.add(x, b.conv2d(b.depthwise_conv2d(x), 18), name="sum")
    edited = nv.narrow_channels(b.build(b.conv2d(total, 4)), "trunk")
    assert litert_values(edited)[1]["sum"].shape == (1, 8, 8, 16)


def flattened():
    b = nv.GraphBuilder()
    return b.build(b.dense(b.reshape(b.conv2d(b.input((1, 8, 8, 3)), 4), (1, -1)), 2))


def anchored():
    b = nv.GraphBuilder()
    return b.build(b.add(b.conv2d(b.input((1, 8, 8, 3)), 4), np.ones((1, 8, 8, 4))))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model: nv.cut(model), "at least one tensor"),
        (lambda model: nv.cut(model, "midle"), "Did you mean 'middle'"),
        (lambda model: nv.cut(model, 9), "no operator 9"),
        (lambda model: nv.cut(model, "image"), "leaves no operator"),
        (lambda model: nv.cut(model, "middle", inputs="result"), "No output depends"),
        (nv.strip_io, "no conversion"),
        (nv.drop_transposes, "no transpose"),
        (lambda model: nv.resize_input(model, 0), "as a resolution"),
        (lambda model: nv.resize_input(model, "big"), "as a resolution"),
        (lambda model: nv.resize_input(model, 10**6), "limit"),
        (lambda model: nv.resize_input(flattened(), 4), "FULLY_CONNECTED, does not allow"),
        (lambda model: nv.resize_input(anchored(), 4), "made for the old size"),
        (lambda model: nv.narrow_channels(model, "result"), "between two layers"),
        (lambda model: nv.narrow_channels(model, "middle", 17), "has 17 channels"),
        (lambda model: nv.cut(shared_model("person_detect_vela"), 0), "already compiled"),
    ],
)
def test_an_impossible_edit_is_refused_with_its_reason(edit, message):
    with pytest.raises(nv.NpuvizError, match=message):
        edit(two_convolutions(17, side=8))


def test_a_cut_does_not_hand_over_the_operators_that_keep_the_state():
    model = nv.load(shared_model("okay_nabu"))
    edited = nv.cut(model, len(model.operators) - 2)
    assert len(edited.operators) == len(model.operators) - 1
    assert "1 removed operator (QUANTIZE)" in edited.notes[-1]


def test_a_cut_with_many_outputs_names_one_and_says_where_the_rest_are():
    b = nv.GraphBuilder()
    image = b.input((1, 8, 8, 3))
    heads = [b.conv2d(image, 4, name=f"head_{number}") for number in range(6)]
    note = nv.cut(b.build(b.concatenate(heads)), [head.name for head in heads]).notes[-1]
    assert "6 tensors" in note and "`outputs`" in note and "head_5" not in note


@pytest.mark.parametrize("size", [np.int64(16), np.array([16, 16])])
def test_a_resolution_may_come_from_numpy(size):
    assert nv.resize_input(two_convolutions(4, 32), size).inputs[0].shape == (1, 16, 16, 3)
