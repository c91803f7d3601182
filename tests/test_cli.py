import json
import subprocess
import sys

import pytest

import npuviz as nv
from npuviz.cli import main

U55 = ["--target", "ethos-u55-128"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    whole = nv.example("ds_cnn").to_bytes()
    (folder / "my model.tflite").write_bytes(whole)
    (folder / "truncated.tflite").write_bytes(whole[: len(whole) // 2])
    (folder / "notes.tflite").write_text("Remember to export the model.\n")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("sram", "code", "verdict"), [("64 kb", 0, "Fits in 64 KiB"), ("0x400", 1, "Does not fit")]
)
def test_the_exit_code_says_whether_it_fits(capsys, sram, code, verdict):
    assert main(["report", "my model.tflite", *U55, "--sram", sram]) == code
    assert verdict in capsys.readouterr().out


def test_json_is_the_report_of_the_same_compile(capsys):
    flags = [
        "--target",
        "Ethos-U55-128",
        "--optimise",
        "Size",
        "--cpu",
        "softmax, 0",
        "--memory-mode",
        "sram_only",
    ]
    assert main(["report", "my model.tflite", *flags, "--json"]) == 0
    target = nv.target("ethos-u55-128", memory_mode="Sram_Only")
    expected = nv.compile("my model.tflite", target, optimise="size", cpu=["SOFTMAX", 0]).to_dict()
    assert json.loads(capsys.readouterr().out) == expected


def test_files_are_written_on_request(tmp_path):
    page, trace = tmp_path / "page.html", tmp_path / "trace.json"
    assert main(["report", "ds_cnn", *U55, "--html", str(page), "--trace", str(trace)]) == 0
    assert "ds_cnn" in page.read_text(encoding="utf-8") and json.loads(trace.read_text())["traceEvents"]


def test_with_vela_both_figures_must_fit(capsys):
    least = nv.compile("my model.tflite", "ethos-u55-128", optimise="size").sram_bytes
    assert main(["report", "my model.tflite", *U55, "--sram", str(least), "--vela", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["fits"], report["vela"]["fits"]) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["report", "missing.tflite", *U55], "missing.tflite"),
        (["report", "notes.tflite", *U55], "not a TFLite or ONNX model"),
        (["report", "truncated.tflite", *U55], "truncated"),
        (["report", ".", *U55], "folder"),
        (["report", "ds_cnn", "--target", "ethos-u55-182"], "ethos-u55-128"),
        (["report", "ds_cnn", *U55, "--sram", "12 parsecs"], "12 parsecs"),
        (["report", "ds_cnn", *U55, "--option", "tops"], "NAME=VALUE"),
        (["report", "ds_cnn", *U55, "--option", "name=x"], "name"),
        (["report", "ds_cnn", *U55, "--html", "no/such/folder/page.html"], "no/such/folder"),
        (["report", "ds_cnn"], "--target"),
        (["reprot"], "report"),
        ([], "COMMAND"),
    ],
)
def test_bad_input_gives_one_line_and_exit_code_2(capsys, arguments, complaint):
    assert main(arguments) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and complaint in err


def test_a_report_imports_no_heavy_library():
    heavy = {"IPython", "ipywidgets", "matplotlib", "networkx", "onnx", "pandas"}
    code = "import sys, npuviz.cli; npuviz.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "report", "my model.tflite", *U55]
    imported = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "numpy" in imported and not imported & heavy


def test_a_size_with_a_space_needs_no_quotes(capsys):
    assert main(["report", "--sram", "64", "KiB", "my model.tflite", *U55]) == 0
    assert "Fits in 64 KiB" in capsys.readouterr().out
