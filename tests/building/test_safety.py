"""What building refuses, and that its check of the file can fail."""

import json
import re

import numpy as np
import pytest

import npuviz as nv
from npuviz.backends.ethos_u import pack
from npuviz.backends.ethos_u.emit.addressing import Stored
from npuviz.cli import main
from npuviz.compiler.targets.ethos_u.lowering.primitives import LookupTable
from tests.litert import reference_tensors
from tests.shared import shared_model, shared_path

U55 = "ethos-u55-128"


def without_waits(monkeypatch):
    monkeypatch.setattr(pack, "synchronise", lambda accelerator, instructions, *_: instructions)


def with_a_wrong_softmax_table(monkeypatch):
    monkeypatch.setattr(LookupTable, "entries", property(lambda table: np.roll(table.make(), -9)))


def with_rows_that_never_wrap(monkeypatch):
    monkeypatch.setattr(Stored, "rows_before_wrap", lambda stored, row: 1 << 20)


@pytest.mark.parametrize(
    ("sabotage", "goal", "cause"),
    [
        (without_waits, "performance", "wait"),
        (with_a_wrong_softmax_table, "performance", "SOFTMAX differ"),
        (with_rows_that_never_wrap, "size", "CONV_2D differ|Operator #0 cannot run"),
    ],
)
def test_a_faulty_file_is_caught_and_not_written(sabotage, goal, cause, monkeypatch, tmp_path, capsys):
    sabotage(monkeypatch)
    with pytest.raises(nv.NpuvizError, match=f"failed its check.*({cause})"):
        nv.compile("resnet8", U55, optimise=goal).build()
    assert main(["build", "resnet8", "--target", U55, "--optimise", goal, "-o", f"{tmp_path}/m.tflite"]) != 0
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("model", "target", "options", "cause"),
    [
        ("mlperf_kws", "ethos-u85-256", {}, "only for the Ethos-U55 and U65"),
        ("mlperf_kws", "ethos-n78", {}, "only for the Ethos-U55 and U65"),
        ("mlperf_kws", "rk3588", {}, "only for the Ethos-U55 and U65"),
        ("ultraface_rfb_320.onnx", U55, {}, "is ONNX"),
        ("mlperf_resnet8_float", U55, {"quantise": "int8"}, "only an estimate"),
        ("person_detect_vela", None, {}, "already compiled"),
    ],
)
def test_what_cannot_be_built_is_refused_with_the_reason(model, target, options, cause):
    with pytest.raises(nv.NpuvizError, match=cause):
        nv.compile(shared_model(model), target, **options).build()


@pytest.mark.parametrize(
    "limit",
    [
        ["--sram", "4K"],
        ["--flash", "10K"],
        ["--max-latency", "1us"],
        ["--memory-mode", "Sram_Only", "--sram", "20K"],
    ],
)
def test_a_missed_limit_exits_1_and_keeps_the_old_file(limit, tmp_path, capsys):
    output = tmp_path / "model.tflite"
    output.write_text("the last good build")
    assert main(["build", "ds_cnn", "--target", U55, *limit, "--output", str(output)]) == 1
    assert "Nothing was written" in capsys.readouterr().err
    assert output.read_text() == "the last good build"


def test_the_output_never_replaces_the_model(tmp_path):
    model = tmp_path / "model.tflite"
    nv.example("ds_cnn").save(model)
    before = model.read_bytes()
    assert main(["build", str(model), "--target", U55, "--output", f"{tmp_path}/./model.tflite"]) == 2
    with pytest.raises(nv.NpuvizError):
        nv.compile(model, U55).build().save(model)
    assert model.read_bytes() == before


def test_weights_that_share_the_sram_are_counted_at_their_real_size():
    target = nv.target(U55, memory_mode="Sram_Only")
    fastest = nv.compile("ds_cnn", target).build(verify=False)
    budget = fastest.precompiled.arena_bytes + len(fastest.to_bytes()) - 1
    built = nv.compile("ds_cnn", target, sram=budget).build(verify=False)
    assert built.precompiled.arena_bytes + len(built.to_bytes()) <= budget


def test_a_cpu_kernels_scratch_is_counted():
    """TFLite Micro's transposed convolution sums into 32 bits for each output value."""
    result = nv.compile(shared_path("faults/cpu_transpose_conv.tflite"), U55)
    assert result.sram_bytes == 2464 + 4 * result.model.outputs[0].size


def test_an_operator_that_cannot_be_written_goes_to_the_cpu_with_the_reason(monkeypatch):
    from npuviz.compiler import ops
    from npuviz.compiler.targets.ethos_u.lowering.operators import U55 as LOWERINGS

    monkeypatch.delitem(LOWERINGS, ops.Softmax)
    built = nv.compile("ds_cnn", U55).build()
    assert built.operators[-1].type == "SOFTMAX"
    assert any("SOFTMAX runs on the CPU. npuviz has no lowering" in note for note in built.notes)


def test_the_c_array_has_the_model_its_caveat_and_literts_answer_as_a_self_test(tmp_path, capsys):
    header = tmp_path / "kws.h"
    assert main(["build", "ds_cnn", "--target", U55, "--self-test", "--json", "--output", str(header)]) == 0
    facts, text = json.loads(capsys.readouterr().out), header.read_text()
    assert "not yet on hardware" in " ".join(text.replace("*", " ").split())
    assert "AddEthosU()" in text and str(facts["arena_bytes"]) in text
    assert len(nv.load(header).to_bytes()) == facts["file_bytes"]
    given, expected = (
        np.frombuffer(bytes.fromhex(re.sub(r"0x|,", "", body)), np.int8)
        for body in re.findall(r"tensor_0\[\] = \{(.*?)\}", text, re.DOTALL)
    )
    model = nv.example("ds_cnn")
    reference = reference_tensors(model.to_bytes(), [given.reshape(model.inputs[0].shape)])
    np.testing.assert_array_equal(expected, reference[model.outputs[0].name].ravel())


def test_a_budget_with_no_room_for_bookkeeping_is_met_only_without_a_board(tmp_path, capsys):
    budget = ["--sram", str(nv.compile("ds_cnn", "ethos-u55-256", optimise="size").sram_bytes)]
    output = ["--output", str(tmp_path / "model.tflite")]
    assert main(["build", "ds_cnn", "--target", "m55m1", *budget, *output]) == 1
    assert not any(tmp_path.iterdir())
    assert main(["build", "ds_cnn", "--target", "ethos-u55-256", *budget, *output]) == 0
    assert main(["report", "ds_cnn", "--target", "ethos-u55-256", *budget]) == 0
    assert " ".join(capsys.readouterr().out.split()).count("but the arena must be about") == 2


def test_near_a_limit_of_flash_the_verdict_is_that_of_the_real_file():
    size = len(nv.compile("ds_cnn", U55).build(verify=False).to_bytes())
    assert [nv.compile("ds_cnn", U55, flash=size + more).verdict.tick for more in (-1, 0)] == [False, True]
