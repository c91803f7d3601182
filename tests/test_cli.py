import json
import os
import shlex
import subprocess
import sys

import pytest

import npuviz as nv
from npuviz.cli import main

U55 = ["--target", "ethos-u55-128"]
U85 = ["--target", "ethos-u85-256"]
PROGRAM = [sys.executable, "-m", "npuviz"]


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


def first_command(capsys):
    return shlex.split(capsys.readouterr().out.splitlines()[0].rpartition(": ")[2])


def test_the_first_line_ends_in_a_command_that_builds_what_was_judged(capsys):
    flags = [
        *U55,
        "--sram",
        "20 K",
        "--cpu",
        "softmax",
        "--memory-mode",
        "Sram_Only",
        "--option",
        "weights=flash",
    ]
    assert main(["report", "my model.tflite", *flags, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert main(["report", "my model.tflite", *flags]) == 0
    program, *words = first_command(capsys)
    assert (program, main([*words, "--no-verify"])) == ("npuviz", 0)
    built = nv.compile(words[-1], sram="20K")
    assert built.verdict.tick and built.sram_bytes <= report["sram_bytes"]
    assert built.support.resolver_entries == tuple(report["resolver_entries"])


def test_the_printed_build_keeps_a_limit_that_replaces_the_boards(capsys):
    board = ["--target", "m55m1", "--option", "flash=1K"]
    assert main(["report", "my model.tflite", *board, "--flash", "1M"]) == 0
    assert main([*first_command(capsys)[1:], "--no-verify"]) == 0


def test_models_of_one_name_are_built_to_files_of_their_own(capsys, tmp_path):
    paths = [tmp_path / "model.tflite", tmp_path / "other/model.tflite", tmp_path / "model_npu.tflite"]
    paths[1].parent.mkdir()
    for path in paths:
        nv.example("ds_cnn").save(path)
    assert main(["report", *map(str, paths), *U55]) == 0
    first, *lines = capsys.readouterr().out.splitlines()
    outputs = {line.split()[-1] for line in lines if "--output" in line}
    assert len(outputs - {path.name for path in paths}) == 3 and "files that npuviz builds" in first


def test_a_report_on_velas_file_says_which_vela_the_board_pins_and_what_is_only_a_plan(capsys):
    assert main(["report", "my model.tflite", "--target", "alif-e8-u85"]) == 0
    printed = capsys.readouterr().out
    assert "pins Vela 4.1.0, and 5.2.0 ran here" in printed and "Peak, in npuviz's plan" in printed
    assert main(["report", "my model.tflite", "--target", "alif-e8-u85", "--option", "vela=5.2"]) == 0
    assert "ran here" not in " ".join(capsys.readouterr().out.split())


def test_a_build_that_is_refused_says_where_the_file_comes_from(capsys):
    assert main(["build", "my model.tflite", *U85, "--output", "u85.tflite"]) == 2
    assert "Vela makes this file" in capsys.readouterr().err


@pytest.mark.parametrize("limit", [["--sram", "1K"], ["--flash", "1K"], ["--max-latency", "1us"]])
def test_a_missed_limit_points_to_the_advice(capsys, limit):
    assert main(["report", "my model.tflite", *U55, *limit]) == 1
    assert "`npuviz advise`" in capsys.readouterr().out


def test_where_npuviz_cannot_build_vela_runs_and_its_command_is_given(capsys):
    assert main(["report", "my model.tflite", *U85, "--sram", "64K"]) == 0
    assert first_command(capsys)[:2] == ["vela", "my model.tflite"]


@pytest.mark.parametrize(
    ("flags", "code"),
    [([*U85, "--sram", "1M"], 1), (U85, 0), ([*U55, "--vela"], 1), ([*U55, "--sram", "1M"], 0)],
)
def test_exit_codes_without_vela(monkeypatch, flags, code):
    monkeypatch.setattr("npuviz.analysis.vela.process.find_vela", lambda: None)
    assert main(["report", "my model.tflite", *flags]) == code


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--flash", "1", "MiB", "--max-latency", "30", "fps", "--max-cpu-operators", "0"], 0),
        (["--flash", "1K"], 1),
        (["--max-latency", "1us"], 1),
        (["--max-cpu-operators", "0", "--cpu", "0"], 1),
        (["--max-cpu-operators", "-1"], 2),
        (["--max-latency", "20"], 2),
        (["--tolerance", "2%"], 2),
    ],
)
def test_limits_decide_the_exit_code(flags, code):
    assert main(["report", "my model.tflite", *U55, *flags]) == code


def test_several_models_and_their_baseline(capsys, tmp_path):
    command, stored = ["report", "my model.tflite", "ds_cnn", *U55], tmp_path / "last.json"
    assert main([*command, "--json"]) == 0
    stored.write_text(capsys.readouterr().out)
    assert main([*command, "--baseline", str(stored), "--tolerance", "2", "%"]) == 0
    assert "frames a second" in capsys.readouterr().out
    assert main([*command, "--baseline", str(stored), "--cpu", "1"]) == 1


@pytest.mark.parametrize("output", ["own.tflite", "./sub/../own.tflite", "soft", "hard", "system.ini"])
def test_no_output_overwrites_an_input(tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    nv.example("ds_cnn").save("own.tflite")
    (tmp_path / "system.ini").write_text("[Memory_Mode.Own]\ninherit=Memory_Mode.Shared_Sram\n")
    (tmp_path / "sub").mkdir()
    (tmp_path / "soft").symlink_to("own.tflite")
    (tmp_path / "hard").hardlink_to("own.tflite")
    before = (tmp_path / output).read_bytes()
    for command, *flags in (
        ("report", "--html"),
        ("report", "--trace"),
        ("build", "--no-verify", "--output"),
    ):
        assert main([command, "own.tflite", *U55, "--config", "system.ini", *flags, output]) == 2
    result = nv.compile("own.tflite", nv.target("ethos-u55-128", config="system.ini"))
    for save in (result.save_html, result.save_json, result.save_csv, result.save_trace):
        with pytest.raises(nv.NpuvizError, match="overwrite"):
            save(output)
    assert (tmp_path / output).read_bytes() == before


def test_two_outputs_need_two_names():
    assert main(["report", "ds_cnn", *U55, "--html", "both", "--trace", "./both"]) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_output_is_not_a_verdict():
    with open("/dev/full", "w") as full:
        ended = subprocess.run([*PROGRAM, "targets"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (
        2,
        "npuviz: Cannot write the output: no space left on device.\n",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_sigterm_stops_vela_and_removes_its_folder(tmp_path):
    vela, work = tmp_path / "vela", tmp_path / "work"
    vela.write_text(
        '#!/bin/sh\n[ "$1" = --version ] && echo 5.2.0 && exit\nkill -TERM $NPUVIZ_PID\nexec sleep 60\n'
    )
    vela.chmod(0o755)
    work.mkdir()
    environment = os.environ | {"NPUVIZ_VELA": str(vela), "TMPDIR": str(work)}
    command = [
        "sh",
        "-c",
        'NPUVIZ_PID=$$ exec "$@"',
        "sh",
        *PROGRAM,
        "report",
        "my model.tflite",
        *U55,
        "--vela",
    ]
    ended = subprocess.run(command, env=environment, capture_output=True, timeout=50)
    assert (ended.returncode, ended.stderr, list(work.iterdir())) == (143, b"", [])
