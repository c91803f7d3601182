import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import npuviz as nv
from benchmarks.common import read_csv
from npuviz.analysis.vela import process, runner, vela_args, vela_command
from npuviz.analysis.vela.allocation import read_moments
from npuviz.analysis.vela.command import file_name
from tests.analysis.networks import U55, softmax_head, two_convolutions, wrapped_in_float
from tests.awkward import synthetic_result
from tests.formats.tflite.files import packed, unpacked
from tests.shared import shared_model


@pytest.fixture(autouse=True)
def own_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a script of our own in Vela's place."""

    def install(code, version="9.9"):
        script = tmp_path / "vela"
        opening = f"import sys, time\nif '--version' in sys.argv: sys.exit(print('{version}'))\n"
        script.write_text(f"#!{sys.executable}\n{opening}{code}\n")
        script.chmod(0o755)
        monkeypatch.setenv("NPUVIZ_VELA", str(script))

    return install


def test_the_figures_are_those_recorded_for_the_model():
    figures = nv.run_vela(shared_model("mlperf_kws"), U55, optimise="size")
    rows = [row for row in read_csv("reference/vela-networks.csv") if row["model"] == "mlperf_kws"]
    recorded = {(int(row["sram_bytes"]), int(row["cycles"])) for row in rows}
    assert (figures.sram_bytes, figures.npu_cycles) in recorded
    assert (figures.version, figures.cpu_operators, figures.error) == ("5.2.0", (), None)


@pytest.mark.parametrize(
    ("system", "machine", "python", "words"),
    [
        ("linux", "x86_64", (3, 13), "npuviz[vela]"),
        ("darwin", "arm64", (3, 14), "under Python 3.13"),
        ("darwin", "x86_64", (3, 12), "an Intel Mac"),
        ("win32", "ARM64", (3, 12), "Windows on Arm"),
    ],
)
def test_a_missing_vela_comes_with_a_remedy_for_this_system(monkeypatch, system, machine, python, words):
    monkeypatch.delenv("NPUVIZ_VELA", raising=False)
    monkeypatch.setattr(process, "sys", SimpleNamespace(platform=system, version_info=python))
    monkeypatch.setattr(process.platform, "machine", lambda: machine)
    assert words in process.why_vela_is_missing()


def test_a_result_is_run_with_its_own_budget_goal_and_pins():
    result = nv.with_vela(nv.compile(softmax_head(), U55, "8KiB", "size", cpu="softmax"))
    flags = ("--optimise", "Size", "--arena-cache-size", "8192", "--ignore-ops", "SOFTMAX")
    assert result.vela.args[-6:] == vela_args(result) == flags
    assert result.vela.cpu_operators == (1,)
    assert result.vela.fits is False
    assert result.to_dict()["vela"]["sram_bytes"] > 8192


def test_temporaries_are_blamed_on_their_own_operator_and_not_the_next():
    model = softmax_head()
    assert model.operators[nv.run_vela(model, U55).peak_operator].type == "SOFTMAX"


def test_when_vela_compiles_nothing_its_figures_are_unknown():
    b = nv.GraphBuilder(dtype="float32")
    figures = nv.run_vela(b.build(b.conv2d(b.input((1, 4, 4, 3)), 4)), U55)
    assert (figures.sram_bytes, figures.npu_cycles, figures.fits) == (None, None, None)
    assert "compiled nothing" in figures.error


def test_the_command_keeps_an_awkward_name_as_one_file_name():
    b = nv.GraphBuilder("-a b;$(c)")
    result = nv.compile(b.build(b.conv2d(b.input((1, 8, 8, 3)), 4)), U55)
    assert shlex.split(vela_command(result))[:2] == ["vela", "./-a b;$(c).tflite"]
    assert vela_command(result.recompiled(target="rk3588")) is None


@pytest.mark.parametrize(
    ("code", "timeout", "message"),
    [
        ("raise ValueError('bad\\x1b stride')", 60, "exit code 1: ValueError: bad stride"),
        ("time.sleep(60)", 0.2, "did not finish within 0.2 s"),
        ("pass", float("inf"), "left no summary"),
    ],
)
def test_a_failing_vela_is_reported_and_the_result_stands(stand_in, code, timeout, message):
    stand_in(code)
    result = nv.with_vela(nv.compile(two_convolutions(8, side=8), U55), timeout)
    assert message in result.vela.error
    assert (result.fits, result.vela.fits, result.vela.version) == (True, None, "9.9")


def test_without_vela_advice_goes_on_and_says_whose_fit_it_is(tmp_path, monkeypatch):
    monkeypatch.setenv("NPUVIZ_VELA", str(tmp_path / "absent"))
    assert not nv.vela_available()
    advice = nv.advise(wrapped_in_float(64), U55, "60KiB")
    assert advice[0].fits
    assert "Vela is not installed" in advice.notes[0]
    assert "confirmed by Vela" not in repr(advice)


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "soon", None])
def test_a_bad_time_limit_is_refused(timeout):
    with pytest.raises(nv.NpuvizError, match="time limit"):
        nv.run_vela(two_convolutions(8, side=8), U55, timeout=timeout)


def test_velas_placement_is_read_when_two_of_its_blocks_list_one_output():
    result = nv.with_vela(nv.compile(shared_model("movenet_lightning"), U55, "512KiB"))
    assert result.vela.cpu_operators == tuple(
        each.index for each in result.operators if each.placement == "cpu"
    )
    assert "It leaves 29 operators on the CPU, as npuviz does." in " ".join(repr(result).split())


def test_vela_is_not_asked_about_a_synthetic_quantisation():
    result = synthetic_result()
    assert "with_vela" not in repr(result)
    assert "still float" in nv.with_vela(result).vela.error
    assert nv.with_vela(nv.compile(softmax_head(), U55, quantise="int8")).vela.sram_bytes


def test_with_vela_refuses_what_is_not_a_result():
    with pytest.raises(nv.NpuvizError, match="not a Model"):
        nv.with_vela(softmax_head())


@pytest.mark.parametrize("name", ["", "same"])
def test_operators_are_told_apart_without_tensor_names(name):
    file = unpacked(softmax_head().to_bytes())
    for tensor in file.subgraphs[0].tensors:
        tensor.name = name
    assert nv.run_vela(packed(file), U55, ignore_ops="SOFTMAX").cpu_operators == (1,)


def test_a_pin_that_vela_cannot_be_given_gives_no_figure_and_no_command():
    result = nv.with_vela(nv.compile(softmax_head(), U55, cpu=0))
    assert (result.vela.sram_bytes, result.vela.fits, vela_command(result)) == (None, None, None)
    assert "cannot pin #0 alone" in result.vela.error
    assert vela_args(result.recompiled(cpu=[0, 2]))[-2:] == ("--ignore-ops", "CONV_2D")


@pytest.mark.parametrize(
    ("version", "target", "pins", "message"),
    [
        ("4.5.0", U55, "softmax", "Vela 4.5.0 cannot keep SOFTMAX on the CPU"),
        ("3.11.0", "ethos-u85-256", (), "Vela 3.11.0 does not compile for the Ethos-U85"),
    ],
)
def test_what_an_older_vela_cannot_do_is_said(stand_in, version, target, pins, message):
    stand_in("raise SystemExit('it ran')", version)
    result = nv.with_vela(nv.compile(softmax_head(), target, cpu=pins))
    assert message in result.vela.error and vela_command(result) is None


def test_advice_offers_no_pin_that_an_older_vela_cannot_take(stand_in):
    stand_in("import runpy; runpy.run_module('ethosu.vela', run_name='__main__')", version="4.2.0")
    advice = nv.advise(softmax_head(16), U55, "40KiB")
    assert advice.fits and "vela" in advice[0].fits_with
    assert not any("cpu" in each.changes for each in advice)


def test_an_older_vela_is_given_the_memory_mode_that_its_own_file_lacks(stand_in):
    stand_in("raise SystemExit(open(sys.argv[sys.argv.index('--config') + 1]).read().split()[-5])", "3.11.0")
    result = nv.with_vela(nv.compile(softmax_head(), "ethos-u65-256"))
    assert "[Memory_Mode.Dedicated_Sram_384KB]" in result.vela.error
    program, *words = shlex.split(vela_command(result))
    assert program == os.environ["NPUVIZ_VELA"]
    assert "[Memory_Mode.Dedicated_Sram_384KB]" in Path(words[words.index("--config") + 1]).read_text()


@pytest.mark.parametrize("layout", ["", "NHWC              : "])
def test_the_allocation_of_velas_python_core_is_read(layout):
    printed = f"""
Tensor Allocation for mem_area Sram, of mem_type_set (Scratch), using allocator HillClimb
  2 -  7:  0x0 -  0x100:  256:  256: FeatureMap  : {layout}bins
  4 -  7:  0x100 -  0x400:  768:  1024: FeatureMap  : {layout}shares_sub1_tens0
Allocation Peak Tensor Size"""
    assert read_moments(printed, softmax_head().graph) == ((0, 256, 0), (1, 1024, 768))


OWN_SYSTEM = """[System_Config.Ethos_U55_Mine]
core_clock=400e6
axi0_port=Sram
Sram_clock_scale=1.0
axi1_port=OffChipFlash
OffChipFlash_clock_scale=0.01

[Memory_Mode.Mine]
const_mem_area=Axi1
arena_mem_area=Axi0
cache_mem_area=Axi0
"""


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        ("my system.ini", OWN_SYSTEM, True),
        ("mark.ini", "\ufeff" + OWN_SYSTEM, False),
        ("comment.ini", OWN_SYSTEM.replace("0.01", "0.01 ; slow"), False),
        ("case.ini", OWN_SYSTEM.replace("OffChipFlash_clock", "offchipflash_clock"), False),
        ("suffix.txt", OWN_SYSTEM, False),
        ("grove-vision-ai-v2", None, False),
    ],
)
def test_a_printed_command_works_as_printed(tmp_path, monkeypatch, name, text, is_named):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    if text:
        (tmp_path / name).write_text(text, encoding="utf-8")
    softmax_head(8).save(tmp_path / "movenet (1).tflite")
    target = nv.target(U55, config=tmp_path / name) if text else name
    result = nv.compile(tmp_path / "movenet (1).tflite", target, "64KiB")
    command = vela_command(result)
    assert (str(tmp_path / name) in command, file_name(result.model)) == (is_named, "movenet (1).tflite")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True, capture_output=True)
    summary = next(tmp_path.glob("output/*_summary_*.csv")).read_text().split()
    assert round(float(summary[-1].rpartition(",")[2])) == nv.with_vela(result).vela.npu_cycles


def test_velas_files_are_kept_within_a_bound(monkeypatch):
    first = runner.run_like(nv.compile(softmax_head(), U55), 60)
    assert nv.load(first.compiled).precompiled and b"<table" in first.debug_database
    monkeypatch.setattr(runner, "_REMEMBERED_BYTES", 1)
    assert runner.run_like(nv.compile(softmax_head(), U55, 54321), 60).compiled
    assert not runner._remembered
