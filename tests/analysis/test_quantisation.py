import json
import random
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import npuviz as nv
from npuviz.analysis.quantisation import quantisation_error
from npuviz.cli import main
from npuviz.compiler.ir import Quantisation
from tests import onnx_models
from tests.formats.onnx import networks
from tests.litert import reference_tensors
from tests.random_graphs import random_graph
from tests.shared import shared_model


def noise(model, count=1, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *model.inputs[0].shape[1:])).astype(np.float32)


def real(tensor, stored):
    return (stored.astype(np.float64) - tensor.quantisation.zero_point) * tensor.quantisation.scale


def decibels(reference, values):
    return 10 * np.log10(np.sum(np.square(reference, dtype=float)) / np.sum(np.square(values - reference)))


def rescaled(graph, tensor, factor):
    """As a bad calibration would leave it: the biases that depend on the scale follow it."""
    scale, zero_point = tensor.quantisation.scale, tensor.quantisation.zero_point
    changes = {tensor: replace(tensor, quantisation=Quantisation.per_tensor(scale * factor, zero_point))}
    for node in (port.node for port in graph.consumers(tensor)):
        if node.op.weight_ports and (bias := node.optional_input(2)):
            scales = replace(bias.quantisation, scales=tuple(np.multiply(bias.quantisation.scales, factor)))
            changes[bias] = replace(
                bias, quantisation=scales, data=np.rint(bias.data / factor).astype(bias.dtype)
            )
    return nv.Model(graph.substituted(changes))


@pytest.mark.parametrize(("factor", "cause"), [(60, "wide"), (1 / 10, "narrow")])
def test_a_layer_with_a_bad_scale_ranks_worst(factor, cause):
    tried = 0
    for seed in range(30):
        graph = random_graph(seed, dtype=("int8", "uint8")[seed % 3 == 0])
        layers = [
            node
            for node in graph.nodes
            if node.op.weight_ports and node.output.size >= 64
            if not any(port.node.op.carries_quantisation for port in graph.consumers(node.output))
        ]
        if layers:
            spoilt, tried = random.Random(seed).choice(layers), tried + 1
            model = rescaled(graph, spoilt.output, factor)
            errors = quantisation_error(model, noise(model, 2))
            worst = min(errors.operators, key=lambda row: row.own_snr_db)
            assert (worst.index, errors.findings[0].index) == (spoilt.sources[0],) * 2, seed
            assert errors.findings[0].cause == cause, seed
            assert (worst.saturated > 0.05) == (cause == "narrow"), seed
    assert tried >= 20


def test_resnet8_agrees_with_the_figures_worked_out_from_litert():
    model, floats = (nv.load(shared_model(name)) for name in ("mlperf_resnet8", "mlperf_resnet8_float"))
    small = np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8)
    pixels = np.asarray(Image.fromarray(small).resize((32, 32)))[None]
    stored = reference_tensors(model.to_bytes(), [(pixels.astype(int) - 128).astype(np.int8)])
    exact = reference_tensors(floats.to_bytes(), [pixels.astype(np.float32)])
    errors = quantisation_error(model, pixels.astype(np.float32), floats)
    assert errors.reference == floats.name and "float model mlperf_resnet8_float" in errors.notes[0]
    for row, node, twin in zip(errors.operators, model.graph.nodes, floats.graph.nodes, strict=True):
        values = real(node.output, stored[node.output.name])
        assert row.snr_db == pytest.approx(decibels(exact[twin.output.name], values), abs=0.01)
        if node.type in ("CONV_2D", "ADD") and row.index:
            # The float layer alone, on what the quantised layer read.
            layer = nv.cut(floats, row.index, inputs=twin.runtime_inputs)
            fed = [real(each, stored[each.name]).astype(np.float32) for each in node.runtime_inputs]
            alone = reference_tensors(layer.to_bytes(), fed)[twin.output.name]
            assert row.own_snr_db == pytest.approx(decibels(alone, values), abs=0.5)
            assert (row.weight_snr_db is None) == (node.type == "ADD")


def test_an_operator_that_clips_nothing_stays_close_to_its_float_twin():
    for seed, dtype in enumerate(["int8", "uint8", "int16"] * 5):
        model = nv.Model(random_graph(seed, dtype=dtype))
        errors = quantisation_error(model, noise(model))
        assert all(row.own_snr_db > 20 for row in errors.operators if not row.saturated), (seed, dtype)


def test_a_relu_that_the_converter_left_to_the_range_is_no_error():
    b = nv.GraphBuilder()
    graph = b.build(b.conv2d(b.input((1, 8, 8, 3)), 8, 3, activation="relu")).graph
    bare = replace(graph, nodes=tuple(replace(n, op=replace(n.op, activation="NONE")) for n in graph.nodes))
    fused, left = (quantisation_error(nv.Model(each)) for each in (graph, bare))
    assert left.operators == fused.operators and left.operators[0].saturated < 0.01
    assert any("ReLU" in note for note in left.notes)


def with_weights(dtype, weights):
    b = nv.GraphBuilder(dtype=dtype)
    x = b.conv2d(b.input((1, 12, 12, 4)), 16, 3, weights=weights, bias=False)
    return b.build(b.conv2d(x, 4, weights=np.full((4, 1, 1, 16), 0.1), bias=False))


def test_an_outlying_channel_is_named():
    weights = np.random.default_rng(0).normal(0, 0.2, (16, 3, 3, 4))
    weights[5] *= 60
    model = with_weights("int8", weights)
    worst = quantisation_error(model, noise(model)).findings[0]
    assert (worst.index, worst.cause) == (0, "outlier") and "channel, 5," in worst.why


def test_a_pool_that_must_keep_its_inputs_scale_is_not_told_to_calibrate():
    b = nv.GraphBuilder()
    model = b.build(b.average_pool(b.conv2d(b.input((1, 16, 16, 3)), 16, bias=False), 16))
    worst = quantisation_error(model, noise(model)).findings[0]
    assert (worst.index, worst.cause) == (1, "wide") and "MEAN" in worst.remedy


def test_a_range_that_was_calibrated_before_its_relu_is_named():
    b = nv.GraphBuilder()
    graph = b.build(b.conv2d(b.input((1, 8, 8, 3)), 8, 3, activation="relu")).graph
    [output] = graph.outputs
    wide = Quantisation.per_tensor(output.quantisation.scale * 16, 100)
    model = nv.Model(graph.substituted({output: replace(output, quantisation=wide)}))
    assert "after the ReLU" in quantisation_error(model, noise(model)).findings[0].remedy


def test_only_the_users_reference_shows_the_error_in_the_weights():
    weights = np.random.default_rng(0).normal(0, 0.2, (16, 3, 3, 4))
    floats, graph = with_weights("float32", weights), with_weights("int8", weights).graph
    filters = graph.nodes[0].input(1)
    model = nv.Model(graph.substituted({filters: replace(filters, data=filters.data // 32 * 32 + 16)}))
    assert quantisation_error(model, noise(model)).operators[0].own_snr_db > 30
    worst = quantisation_error(model, noise(model), floats).findings[0]
    assert (worst.index, worst.cause) == (0, "weights") and worst.snr_db < 20


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_boxes_that_crowd_out_scores_are_blamed_and_the_line_cures_it(dtype):
    b = nv.GraphBuilder(dtype=dtype)
    image = b.input((1, 8, 8, 3))
    boxes = b.mul(b.activation(b.conv2d(image, 4), "sigmoid"), 640.0)
    model = b.build(b.concatenate([boxes, b.activation(b.conv2d(image, 6), "sigmoid", name="scores")]))
    errors = quantisation_error(model, noise(model))
    worst = errors.findings[0]
    assert worst.cause == "concatenation" and worst.snr_db < 3 and worst.code in repr(errors)
    assert f"The worst operator is #{worst.index}" in repr(errors).splitlines()[0]
    cured = quantisation_error(eval(worst.code), noise(model))
    assert "scores" in [row.output for row in cured.outputs]
    assert min(row.snr_db for row in cured.outputs) > 30


@pytest.mark.parametrize(("network", "form"), [(networks.yolo, "QDQ"), (networks.mobilenet, "QOperator")])
def test_a_quantised_onnx_model_is_matched_with_its_float_original(network, form, tmp_path):
    proto = network()
    floats = nv.load(proto.SerializeToString())
    feeds = onnx_models.random_feeds(floats.graph)
    quantised = onnx_models.quantised(proto, feeds, tmp_path, form)
    errors = quantisation_error(quantised.SerializeToString(), feeds, floats)
    expected, actual = (onnx_models.every_value(each, feeds)["y"] for each in (proto, quantised))
    assert errors.outputs[0].snr_db == pytest.approx(decibels(expected, actual), abs=1)
    assert "no counterpart" not in errors.notes[0]


def test_a_layer_whose_weights_are_ruined_is_still_matched_and_blamed():
    floats, graph = small(dtype="float32"), small().graph
    filters = graph.nodes[1].input(1)
    model = nv.Model(graph.substituted({filters: replace(filters, data=filters.data[::-1])}))
    worst = quantisation_error(model, noise(model), floats).findings[0]
    assert (worst.index, worst.cause) == (1, "weights")


def test_an_nchw_onnx_reference_with_separate_relus_is_matched_with_a_tflite_model():
    first, second = (np.random.default_rng(0).normal(0, 0.3, shape) for shape in [(8, 3, 3, 3), (8, 8, 1, 1)])
    body = "c = Conv<pads=[1,1,1,1]>(x, w0)  r = Relu(c)  y = Conv(r, w1)"
    proto = onnx_models.model("float[1,3,8,8] x", body, outputs="float[1,8,8,8] y", w0=first, w1=second)
    b = nv.GraphBuilder()
    x = b.conv2d(
        b.input((1, 8, 8, 3)), 8, 3, weights=first.transpose(0, 2, 3, 1), bias=False, activation="relu"
    )
    model = b.build(b.conv2d(x, 8, weights=second.transpose(0, 2, 3, 1), bias=False))
    errors = quantisation_error(model, noise(model), proto.SerializeToString())
    assert all(35 < row.weight_snr_db < 70 and row.snr_db > 25 for row in errors.operators)


def small(seed=0, dtype="int8", side=8):
    b = nv.GraphBuilder("small", dtype, seed)
    return b.build(b.conv2d(b.conv2d(b.input((1, side, side, 3), name="image"), 8, 3), 8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantisation_error(small(dtype="float32")), "no quantised tensor"),
        (lambda: quantisation_error(shared_model("person_detect_vela")), "already compiled"),
        (lambda: quantisation_error(small(), None, small()), "must be a float model"),
        (lambda: quantisation_error(small(), None, small(1, "float32")), "does not compute what"),
        (lambda: quantisation_error(small(), None, small(0, "float32", 9)), "at one size"),
        (lambda: quantisation_error(small(), noise(small(side=9))), r"shape \(1, 8, 8, 3\)"),
        (lambda: quantisation_error(small(), noise(small()) * 255), "far outside"),
        (lambda: quantisation_error(small(), noise(small()) * np.inf), "not finite"),
        (lambda: quantisation_error(small(), []), "no sample"),
        (lambda: quantisation_error(small(), pixel_range="wide"), "as a pixel range"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_its_reason(call, message):
    with pytest.raises(nv.NpuvizError, match=message):
        call()


def test_the_report_says_what_it_rests_on_and_is_plain_data():
    errors = quantisation_error(small())
    text = " ".join(repr(errors).split())
    assert all(words in text for words in ("proves little", "dequantised weights", "not task accuracy"))
    assert json.loads(json.dumps(errors.to_dict(), allow_nan=False))["operators"][1]["index"] == 1


def test_operators_past_a_custom_one_have_no_figures():
    errors = quantisation_error(shared_model("traffic_ssd"))
    custom = next(row for row in errors.operators if row.type == "CUSTOM")
    assert (
        errors.operators[0].snr_db
        and custom.snr_db is custom.saturated is None
        and any("no kernel" in note for note in errors.notes)
    )


@pytest.mark.parametrize("name", ["mnist_lstm", "okay_nabu", "mlperf_kws_hybrid"])
def test_models_with_state_or_float_data_are_compared(name):
    assert 10 < quantisation_error(shared_model(name)).outputs[0].snr_db < 100


def test_values_are_those_of_litert_for_the_first_sample():
    model = small()
    stored = np.random.default_rng(0).integers(-128, 128, (3, 8, 8, 3), np.int8)
    values = quantisation_error(model, stored).values(1)
    expected = reference_tensors(model.to_bytes(), [stored[:1]])[model.outputs[0].name]
    np.testing.assert_array_equal(values.stored, expected)
    np.testing.assert_allclose(values.quantised, real(model.outputs[0], expected), rtol=1e-6)
    assert decibels(values.reference, values.quantised) > 30


def test_many_samples_show_progress_and_take_no_more_memory_than_a_few():
    model, seen = small(side=32), []

    def peak(count):
        tracemalloc.start()
        given = (noise(model, seed=seed) for seed in range(count))
        assert quantisation_error(model, given, progress=lambda *step: seen.append(step)).samples == count
        return (tracemalloc.get_traced_memory()[1], tracemalloc.stop())[0]

    assert peak(3) * 1.2 > peak(40)
    assert seen[-1] == (40, 40)


def test_the_command_takes_files_and_a_pixel_range(tmp_path, capsys):
    small().save(tmp_path / "model.tflite")
    small(dtype="float32").save(tmp_path / "float.tflite")
    Image.linear_gradient("L").save(tmp_path / "photo.jpg")
    command = ["values", str(tmp_path / "model.tflite"), str(tmp_path), "--pixel-range", "-1,1"]
    assert main([*command, "--reference", str(tmp_path / "float.tflite"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["samples"], report["reference"]) == (1, "float.tflite")
    assert main([*command, "--all"]) == 0
    assert "from -1 (black) to 1 (white)" in " ".join(capsys.readouterr().out.split())


def test_a_simulation_takes_pixels_and_gives_kept_tensors_as_real_numbers():
    model, pixels = small(), np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8)
    inner = model.graph.nodes[0].output
    run = nv.compile(model, "ethos-n78").simulate(pixels, quantise=True, keep=inner.name)
    np.testing.assert_array_equal(run.real(inner.name), quantisation_error(model, pixels).values(0).quantised)
    assert run.quantisation[inner.name] == inner.quantisation and "stretched to 8x8" in run.notes[-1]
