import csv
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import npuviz as nv
from benchmarks import detectors
from npuviz.cli import main
from npuviz.views import text
from tests.analysis.networks import (
    SLOW_FLASH,
    U55,
    assert_same_outputs,
    litert_values,
    segmenter,
    softmax_head,
    two_convolutions,
    wrapped_in_float,
)
from tests.awkward import synthetic_result
from tests.shared import shared_model, shared_path

KIB = 1024


def real_vela_bytes(advice, folder):
    """Runs the printed command, apart from npuviz's own way of running Vela."""
    _, name, *flags = shlex.split(advice.vela_command)
    assert tuple(flags[-len(advice.vela_args) :]) == advice.vela_args
    advice.model.save(folder / name)
    subprocess.run([sys.executable, "-m", "ethosu.vela", name, *flags], cwd=folder, check=True)
    summary = next((folder / "output").glob("*_summary_*.csv")).read_text().splitlines()
    return float(next(csv.DictReader(summary))["sram_memory_used"]) * KIB


def weight_count(model):
    return sum(node.input(1).size for node in model.graph.nodes if node.op.weight_ports)


def assert_sound(model, advice):
    """Each piece keeps every weight, its line of Python gives its result, and other hardware comes last."""
    for each in advice:
        scope = {"nv": nv, "model": model}
        exec(each.code, scope)
        assert (scope["result"].sram_bytes, scope["result"].fits) == (each.after.sram_bytes, each.after.fits)
        assert "channels" in each.changes or weight_count(each.model) == weight_count(model)
        assert each.costs
    hardware = [each.needs_other_hardware for each in advice]
    assert hardware == sorted(hardware)


def test_movenet_is_cut_at_its_heads_and_then_fits_vela(tmp_path):
    model = nv.load(shared_model("movenet_lightning"))
    best = nv.advise(model, U55, "512KiB")[0]
    assert [tensor.shape[1:3] for tensor in best.model.outputs] == [(48, 48)] * 4
    assert (best.before.vela_fits, best.after.vela_cpu_operators) == (False, 0)
    assert real_vela_bytes(best, tmp_path) <= 512 * KIB
    _, values = litert_values(model)
    assert_same_outputs(best.model, [values[best.model.inputs[0].name]], values)


def test_a_detector_needs_a_cut_and_a_softmax_on_the_cpu_together(tmp_path):
    model = detectors.anchor_free(64)
    advice = nv.advise(model, U55, "40KiB")
    assert advice[0].changes[:3] == ("cut", "io", "cpu")
    assert advice[0].vela_args[-2:] == ("--ignore-ops", "SOFTMAX")
    assert real_vela_bytes(advice[0], tmp_path) <= 40 * KIB
    assert_sound(model, advice)


def binned(weights):
    """Bins that are widened on their way to one last convolution, which has these weights."""
    b = nv.GraphBuilder()
    bins = b.conv2d(b.input((1, 32, 32, 1)), 16, name="bins")
    shares = b.quantise(b.softmax(b.dequantise(bins)), "int8")
    return b.build(b.conv2d(shares, 1, weights=np.reshape(weights, (1, 1, 1, 16))))


def test_a_fixed_expectation_may_be_cut_off_but_a_learned_layer_never():
    fixed = nv.advise(binned(range(16)), U55, "24KiB", vela=False)[0]
    assert (fixed.title, fixed.fits) == ("Cut before the box decoding", True)
    assert [tensor.name for tensor in fixed.model.outputs] == ["bins"]
    learned = binned(np.random.default_rng(0).normal(size=16))
    assert_sound(learned, nv.advise(learned, U55, "24KiB", vela=False))


def test_pre_processing_on_the_npu_is_cut_when_it_is_the_peak():
    b = nv.GraphBuilder()
    x = b.upsample(b.max_pool(b.input((1, 128, 128, 3)), 8), 2)
    best = nv.advise(b.build(b.conv2d(x, 4)), U55, "16KiB", vela=False)[0]
    assert (best.title, best.fits) == ("Move the pre-processing to the application", True)


def test_vela_is_made_to_fit_even_when_npuviz_already_does():
    advice = nv.advise(softmax_head(), U55, "128KiB")
    assert (advice.before.fits, advice.before.vela_fits) == (True, False)
    assert "Vela's peak is at #1 SOFTMAX" in advice.notes[0]
    assert (advice[0].title, advice[0].after.vela_fits) == ("Run SOFTMAX on the CPU", True)


def test_an_input_that_is_too_large_is_named_with_the_resolution_that_would_do():
    model = segmenter(128)
    advice = nv.advise(model, U55, "32KiB")
    assert "The input alone is too large: 1x128x128x3 int8 takes 48 KiB" in advice.notes[0]
    assert advice.floor_bytes > 48 * KIB
    assert ("resize" in advice[0].changes, advice[0].after.vela_fits) == (True, True)
    side = advice[0].model.inputs[0].shape[1]
    assert f"to {side}x{side}" in advice[0].title
    larger = nv.resize_input(advice[0].model, side + 8)
    assert not (nv.compile(larger, U55, "32KiB").fits and nv.run_vela(larger, U55, "32KiB").fits)
    assert_sound(model, advice)


def test_when_nothing_can_fit_the_floor_and_its_cause_are_given():
    b = nv.GraphBuilder()
    model = b.build(b.dense(b.reshape(b.conv2d(b.input((1, 32, 32, 3)), 16, name="wide"), (1, -1)), 2))
    advice = nv.advise(model, U55, "8KiB", vela=False)
    assert not advice.fits
    assert advice.floor_bytes == nv.compile(model, U55, optimise="size").sram_bytes
    assert "largest buffers" in advice.notes[0]
    assert "FULLY_CONNECTED, does not allow" in advice.notes[1]
    assert all(each.needs_other_hardware for each in advice)


@pytest.mark.parametrize("sram", [None, "1M", "60K"])
def test_seventeen_channels_are_told_what_sixteen_would_save(sram):
    advice = nv.advise(two_convolutions(17), U55, sram, vela=False)
    narrower = next(each for each in advice if "channels" in each.changes)
    rebuilt = nv.compile(two_convolutions(16), U55, sram)
    assert narrower.title == "Use 16 channels in place of 17"
    assert narrower.after.least_sram_bytes == rebuilt.frontier[0].sram_bytes
    assert narrower.after.latency_seconds < narrower.before.latency_seconds
    assert "Retrain" in narrower.costs[0]


def test_a_float_model_is_told_to_quantise():
    b = nv.GraphBuilder(dtype="float32")
    best = nv.advise(b.build(b.conv2d(b.input((1, 16, 16, 3)), 16, 3)), U55, vela=False)[0]
    assert (best.changes, best.before.cpu_operators, best.after.cpu_operators) == (("quantise",), 1, 0)


def test_an_operator_between_learned_layers_is_explained_and_not_cut():
    b = nv.GraphBuilder()
    x = b.conv2d(b.input((1, 8, 8, 3)), 16)
    model = b.build(b.conv2d(b.quantise(b.apply("SIN", b.dequantise(x)), "int8"), 16))
    advice = nv.advise(model, U55, vela=False)
    assert any("no cut can move it" in note for note in advice.notes)
    assert not any("cut" in each.changes for each in advice)


def test_recurrent_layers_and_embeddings_are_learned_even_on_the_cpu():
    b = nv.GraphBuilder(dtype="float32")
    table = b.tensor("table", (50, 8), "float32", role="constant", values=np.ones((50, 8)))
    words = b.apply("GATHER", table, b.input((1, 4), "int32"))
    models = {
        "GATHER": b.build(b.dense(words, 2)),
        "UNIDIRECTIONAL_SEQUENCE_LSTM": shared_model("mnist_lstm"),
    }
    for kind, model in models.items():
        advice = nv.advise(model, U55, 256, cpu=kind, vela=False)
        assert advice
        assert all(kind in {operator.type for operator in each.model.operators} for each in advice)


def test_pre_processing_on_the_cpu_moves_to_the_application():
    b = nv.GraphBuilder()
    x = b.apply("SIN", b.mul(b.input((1, 32, 32, 3), "float32"), np.float32(0.5)))
    best = nv.advise(b.build(b.conv2d(b.quantise(x, "int8"), 4)), U55, "12KiB", vela=False)[0]
    assert ([operator.type for operator in best.model.operators], best.fits) == (["CONV_2D"], True)


@pytest.mark.parametrize(
    "target", ["ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk1808", "rv1126", "neon"]
)
def test_advice_is_sound_on_every_family(target):
    model = wrapped_in_float(32)
    advice = nv.advise(model, target, vela=False)
    assert any({operator.type for operator in each.model.operators} == {"CONV_2D"} for each in advice)
    assert_sound(model, advice)


def test_the_users_own_pins_survive_an_edit():
    advice = nv.advise(wrapped_in_float(), U55, cpu=[3], vela=False)
    edited = next(each for each in advice if "io" in each.changes)
    placements = [each.placement for each in edited.result.operators if each.type == "CONV_2D"]
    assert placements == ["npu", "cpu"]


def test_a_compiled_file_gets_no_advice_and_no_claim_of_a_schedule():
    advice = nv.advise(shared_model("person_detect_vela"), U55, "64KiB")
    assert (len(advice), advice.fits) == (0, False)
    assert "its compiled arena needs" in repr(advice)


def test_progress_can_stop_the_search():
    def stop(done, total, text):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nv.advise(wrapped_in_float(), U55, vela=False, progress=stop)


def test_names_stay_text():
    b = nv.GraphBuilder("<b>\x1b")
    x = b.conv2d(b.input((1, 8, 8, 3)), 4, name="<i>'\n")
    model = b.build(b.apply("SIN", b.dequantise(x)))
    advice = nv.advise(model, U55, vela=False)
    assert "<b>\x1b" not in advice._repr_html_()
    assert "<i>" not in advice._repr_html_()
    assert "\x1b" not in repr(advice)
    assert_sound(model, advice)


def test_the_command_exits_by_whether_anything_fits(tmp_path, capsys):
    wrapped_in_float(64).save(tmp_path / "model.tflite")
    command = ["advise", str(tmp_path / "model.tflite"), "--target", U55, "--no-vela", "--sram"]
    assert main([*command, "60K", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["advice"][0]["changes"] == ["io"]
    assert main([*command, "64"]) == 1


def test_a_model_that_only_vela_fits_is_told_that_nothing_has_to_change():
    model = shared_model("okay_nabu")
    advice = nv.advise(model, U55, 6 * KIB + nv.check(model, U55).bookkeeping_bytes)
    assert (advice.build_command, advice.before.vela_fits) == (None, True)
    assert advice.notes[0].startswith("Vela fits the model as it is")
    assert (advice.fits, advice.floor_bytes) == (True, None)
    assert "nothing has to change" in " ".join(text.report(advice.baseline).split())


def test_one_piece_of_advice_says_that_the_quantisation_is_synthetic():
    piece = nv.advise(synthetic_result(), vela=False)[0]
    for shown in (repr(piece), piece._repr_html_(), json.dumps(piece.to_dict())):
        assert "quantisation is synthetic" in shown


def test_advice_shows_the_other_memories_and_how_rough_a_target_is():
    advice = nv.advise(wrapped_in_float(), "rk3588")
    assert "DRAM" in repr(advice).split("\n\n")[0]
    assert "order-of-magnitude" in advice.notes[0]
    assert "flash" in repr(nv.advise(wrapped_in_float(), U55, vela=False)[0])


def test_a_larger_npu_keeps_the_users_system(tmp_path):
    (tmp_path / "slow.ini").write_text(SLOW_FLASH)
    options, model = {"config": tmp_path / "slow.ini", "host": "cortex-m85"}, two_convolutions(16, side=32)
    advice = nv.advise(model, nv.target("ethos-u55-64", **options), vela=False)
    larger = next(each for each in advice if each.title == f"Use {U55}")
    assert larger.after.latency_seconds == nv.compile(model, nv.target(U55, **options)).latency_seconds
    assert_sound(model, advice)


def test_what_only_npuviz_fits_is_offered_as_a_build_that_works_as_printed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slow.ini").write_text(SLOW_FLASH)
    softmax_head(16).save("my head.tflite")
    advice = nv.advise("my head.tflite", nv.target(U55, config="slow.ini"), "40KiB")
    assert (advice.fits, advice.before.vela_fits) == (True, False)
    assert f"Build:  {advice.build_command}" in repr(advice)
    assert "not yet on hardware" in " ".join(repr(advice).split())
    assert advice[0].fits_with == ("npuviz", "vela")
    assert main(shlex.split(advice.build_command)[1:]) == 0
    assert nv.compile("my head_npu.tflite", U55, "40KiB").verdict.tick


def test_a_plan_that_nothing_delivers_gets_no_tick():
    advice = nv.advise(wrapped_in_float(), "ethos-u85-256", "1M", vela=False)
    assert (advice.fits, advice.build_command, advice[0].fits_with) == (None, None, ())
    assert "fits" not in repr(advice)


def test_a_stop_of_vela_is_no_fit():
    advice = nv.advise(shared_path("faults/vela_stops.tflite"), "ethos-u65-256")
    assert not advice.fits and "could not run on NPU" in advice.notes[0]
    assert "--no-vela" in advice.notes[0] and "Build:" in repr(advice) and "Vela:" not in repr(advice)


def test_a_kernel_that_the_runtime_lacks_is_no_fit():
    advice = nv.advise(shared_path("faults/cpu_uint8_conv.tflite"), U55, "1M", vela=False)
    assert (advice.fits, advice.floor_bytes) == (False, None) and "no CPU kernel" in " ".join(
        repr(advice).split()
    )


def test_a_lack_of_flash_is_named_and_gets_no_advice_on_sram():
    advice = nv.advise(wrapped_in_float(64), U55, "1M", flash=256, vela=False)
    assert (advice.fits, len(advice)) == (False, 0) and "too large for the flash" in advice.notes[0]


def test_a_board_without_room_is_offered_another():
    model = two_convolutions(16, side=32)
    advice = nv.advise(model, nv.target("grove-vision-ai-v2", flash=1024), vela=False)
    [other] = advice
    assert not advice.fits and other.target.board and other.result.verdict.tick
    assert_sound(model, advice)


def test_a_latency_limit_is_met_by_a_smaller_input_or_a_larger_npu():
    model = two_convolutions(32, side=64)
    limit = nv.compile(model, "ethos-u55-64").latency_seconds * 0.7
    advice = nv.advise(model, "ethos-u55-64", max_latency=limit, vela=False)
    assert {each.changes[-1] for each in advice if each.fits} == {"resize", "hardware"}
    assert all(each.after.latency_seconds <= limit for each in advice if each.fits)
