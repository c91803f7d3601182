"""The toolkit as a subprocess, played by a stand-in, and its logs in their published forms."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import npuviz as nv
from npuviz.analysis.rknn import with_rknn
from npuviz.views.rknn import rknn_facts, rknn_of_operator, rknn_rows
from tests import onnx_models

BUILD_LOG = """\
I rknn-toolkit2 version: 2.3.2
\x1b[1;33mW\x1b[0m load_onnx: a warning
D RKNN: [10:00:00.001] ID OpType DataType Target InputShape OutputShape Cycles(DDR/NPU/Total) SparseRatio RW(KB) FullName
D RKNN: [10:00:00.001] ------
D RKNN: [10:00:00.001] 0  InputOperator  INT8 CPU \\           (1,8,8,8) 0/0/0         0 InputOperator:image
D RKNN: [10:00:00.001] 1  ConvRelu       INT8 NPU (1,8,8,8),(8) (1,8,8,8) 90/288/288 0% 2 Conv:the stem#2
D RKNN: [10:00:00.001] 2  Pad            INT8 NPU (1,8,8,8),(8) (1,8,9,9) 0/0/0         1 Pad:b_pad
D RKNN: [10:00:00.001] 3  Conv           INT8 NPU (1,8,9,9),(8) (1,8,8,8) 50/40/50   0% 1 Conv:b_2
D RKNN: [10:00:00.001] 4  Pow            INT8 CPU (1,8,8,8),(1) (1,8,8,8) 0/0/0         1 Pow:Pow__7
D RKNN: [10:00:00.001] 5  Reshape        INT8 CPU (1,8,8,8),(2) (1,512)   0/0/0         1 Reshape:y-rs
D RKNN: [10:00:00.001] 6  OutputOperator INT8 CPU (1,512)       \\        0/0/0         1 OutputOperator:y
D RKNN: [10:00:00.002] 1  ConvRelu image INT8 NC1HWC2 (1,8,8,8) (1,1,8,8,16) | 0x00000000 0x00000400
D RKNN: [10:00:00.002] Total Internal Memory Size: 2.5KB
D RKNN: [10:00:00.002] Total Weight Memory Size: 1KB
"""  # noqa: E501
NEWER_TIMES = """\
ID OpType DataType Target InputShape OutputShape Cycles(DDR/NPU/Total) Time(us) MacUsage(%) WorkLoad(0/1/2) RW(KB) FullName
1  ConvRelu INT8 NPU (1,8,8,8),(8) (1,8,8,8) 90/288/288 40 1.00/0.00/0.00 100.0%/0.0%/0.0% 2 Conv:the stem
2  Conv     INT8 NPU (1,8,8,8),(8) (1,8,8,8) 50/40/50   30 1.00/0.00/0.00 100.0%/0.0%/0.0% 1 Conv:b_2
3  Pow      INT8 CPU (1,8,8,8),(1) (1,8,8,8) 0/0/0      700               0.0%/0.0%/0.0%   1 Pow:y
Total Operator Elapsed Per Frame Time(us): 770
OpType CallNumber CPUTime(us) GPUTime(us) NPUTime(us) TotalTime(us) TimeRatio(%)
Pow    1          700         0           0           700           90.9%
"""  # noqa: E501
OLDER_TIMES = """\
ID OpType DataType Target InputShape OutputShape DDR Cycles NPU Cycles Total Cycles Time(us) MacUsage(%) WorkLoad(0/1/2)-ImproveTherical Task Number Lut Number RW(KB)
1  ConvRelu UINT8 NPU (1,8,8,8),(8) (1,8,8,8) 90 288 288 40  2.47 100.0%/0.0%/0.0% - Up:0.0% 3 0 2.00
2  Conv     INT8  NPU (1,8,8,8),(8) (1,8,8,8) 50 40  50  30  2.47 100.0%/0.0%/0.0% - Up:0.0% 3 0 1.00
3  Pow      INT8  CPU (1,8,8,8),(1) (1,8,8,8) 0  0   0   700 \\   0.0%/0.0%/0.0% - Up:0.0%   0 0 1.00
Total Operator Elapsed Time(us): 770
"""  # noqa: E501
SAVED_TIMES = """\
1,InputOperator,INT8,CPU,\\,"(1,8,8,8)",0,0,0,0,\\,0.0%/0.0%/0.0%,-,Up:0.0%,0,0,0.50,InputOperator:image
2,ConvRelu,INT8,NPU,"(1,8,8,8),(8)","(1,8,8,8)",90,288,288,40,2.47,100.0%/0.0%/0.0%,-,Up:0.0%,3,0,2.00,Conv:the stem
3,Conv,INT8,NPU,"(1,8,8,8),(8)","(1,8,8,8)",50,40,50,30,2.47,100.0%/0.0%/0.0%,-,Up:0.0%,3,0,1.00,Conv:b_2
4,Pow,INT8,CPU,"(1,8,8,8),(1)","(1,8,8,8)",0,0,0,700,\\,0.0%/0.0%/0.0%,-,Up:0.0%,0,0,1.00,Pow:y
5,OutputOperator,INT8,CPU,"(1,8,8,8)",\\,0,0,0,0,\\,0.0%/0.0%/0.0%,-,Up:0.0%,0,0,0.50,OutputOperator:y
"""  # noqa: E501


def _proto():
    body = "a = Conv(image, w) b = Relu(a) b_2 = Conv(b, w) y = Pow(b_2, p)"
    proto = onnx_models.model("float[1,8,8,8] image", body, w=(8, 8, 1, 1), p=3.0)
    proto.graph.node[0].name = "the stem"
    return proto


@pytest.fixture(scope="module")
def result():
    return nv.compile(_proto().SerializeToString(), "rk3588", quantise="int8")


@pytest.fixture
def toolkit(tmp_path, monkeypatch):
    """Call it with what the stand-in is to print or do. It gives the file in which the calls are noted."""
    (tmp_path / "rknn").mkdir()
    shutil.copy(Path(__file__).with_name("stand_in.py"), tmp_path / "rknn" / "api.py")
    python = tmp_path / "its python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{tmp_path}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setenv("NPUVIZ_RKNN_PYTHON", str(python))
    monkeypatch.setenv("RKNN_STAND_IN", str(tmp_path))
    return lambda script: (tmp_path / "script").write_text(script) and tmp_path / "calls.json"


def _saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "saved.log").write_bytes(text.encode(encoding))
    return tmp_path / "saved.log"


def test_a_run_gives_placement_cycles_and_memory_by_source_operator(result, toolkit):
    noted = toolkit(BUILD_LOG)
    figures = with_rknn(result).rknn
    assert (figures.version, figures.internal_bytes, figures.weight_bytes) == ("2.3.2", 2560, 1024)
    assert [(each.placement, each.layers, each.cycles) for each in figures.operators] == [
        ("npu", ("ConvRelu",), 288),
        (None, (), None),
        ("npu", ("Pad", "Conv"), 50),
        ("cpu", ("Reshape", "Pow"), None),
    ]
    assert (figures.npu_cycles, figures.cpu_operators, figures.loads) == (338, (3,), True)
    calls = json.loads(noted.read_text())
    assert calls["config"] == {"target_platform": "rk3588"}
    assert calls["load"] == {"head": "08", "inputs": ["image"], "input_size_list": [[1, 8, 8, 8]]}
    assert calls["samples"] == [[1, 8, 8, 8]]
    assert not os.path.exists(calls["folder"])


def test_a_quantised_tflite_model_is_built_as_it_is_with_the_users_pins(toolkit):
    noted = toolkit(BUILD_LOG)
    pinned = nv.compile(nv.example("ds_cnn"), "rk3566", cpu=0)
    with_rknn(pinned)
    calls = json.loads(noted.read_text())
    assert (calls["load"], calls["samples"]) == ({"head": "TFL3"}, [])
    assert calls["config"]["op_target"] == {pinned.operators[0].output: "cpu"}


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("abort", "crashed"),
        ("hang", "did not finish"),
        ("raise", "KeyError: 'Det'"),
        ("E build: bad", "bad"),
        ("\x1b[1;31mE\x1b[0m \x1b[1;31mbuild: bad\x1b[0m", ": E build: bad"),
        ("?", "did not build"),
    ],
)
def test_a_failure_is_reported_and_the_result_stands(result, toolkit, script, words):
    toolkit(script)
    after = with_rknn(result, timeout=1 if script == "hang" else 60)
    assert words in after.rknn.error
    assert (after.rknn.loads, after.verdict.tick, after.npu_cycles) == (None, None, result.npu_cycles)


@pytest.mark.parametrize("setting", ["", "/no/such/python"])
def test_without_the_toolkit_the_setting_is_named(result, monkeypatch, setting):
    monkeypatch.setenv("NPUVIZ_RKNN_PYTHON", setting)
    assert "NPUVIZ_RKNN_PYTHON" in with_rknn(result).rknn.error


def test_a_file_that_has_changed_is_not_built(tmp_path, toolkit):
    path = tmp_path / "model.onnx"
    path.write_bytes(_proto().SerializeToString())
    result = nv.compile(path, "rk3588")
    os.utime(path, (0, 0))
    assert "has changed" in with_rknn(result).rknn.error


def test_the_first_generation_has_another_toolkit(result):
    assert "does not compile for rv1126" in with_rknn(result.recompiled(target="rv1126")).rknn.error


@pytest.mark.parametrize(
    "text",
    [
        NEWER_TIMES,
        OLDER_TIMES,
        NEWER_TIMES + BUILD_LOG,
        SAVED_TIMES,
        re.sub(r'("[^"]*")|,', lambda found: found[1] or ";", SAVED_TIMES),
    ],
    ids=["newer", "older", "both", "csv", "semicolons"],
)
def test_eval_perf_gives_measured_times(result, tmp_path, text):
    figures = with_rknn(result, _saved(tmp_path, text)).rknn
    assert [each.seconds for each in figures.operators] == [40e-6, None, 30e-6, 700e-6]
    assert (figures.latency_seconds, figures.operators[0].traffic_bytes, figures.log) == (
        pytest.approx(770e-6),
        2048,
        "saved.log",
    )


def test_a_column_of_zeros_is_no_measurement(result, tmp_path):
    text = re.sub(r" (40|30|700)(?= +[\d\\]+(\.\d+)? +\d+\.0%)", " 0", OLDER_TIMES.partition("Total Op")[0])
    figures = with_rknn(result, _saved(tmp_path, text)).rknn
    assert figures.cpu_operators == (3,)
    assert {figures.latency_seconds, *(each.seconds for each in figures.operators)} == {None}


@pytest.mark.parametrize("cut", [slice(8, 9), slice(8, None), slice(4, 9)], ids=["middle", "end", "start"])
def test_a_table_with_rows_cut_out_cannot_pass_a_model_that_does_not_load(tmp_path, cut):
    lines = BUILD_LOG.splitlines(keepends=True)
    assert "Pow" in lines[8]
    del lines[cut]
    camera = nv.compile(_proto().SerializeToString(), "rv1106", quantise="int8", cpu=3)
    both = with_rknn(camera, _saved(tmp_path, "".join(lines)))
    assert (both.rknn.loads, both.rknn.npu_cycles, both.verdict.passed) == (None, None, False)
    assert "Rows are missing" in rknn_facts(both)[0][1]


def test_a_reshape_that_is_named_after_its_reader_goes_to_the_files_reshape(tmp_path):
    proto = onnx_models.model(
        "float[1,64] x", "a = Reshape(x, s) y = Conv(a, w)", s=[1, 1, 8, 8], w=(8, 1, 1, 1)
    )
    text = (
        "ID OpType DataType Target\n"
        "1 Reshape INT8 CPU (1,64),(4) (1,1,8,8) 0/0/0 1 Reshape:y__23\n"
        "2 Conv INT8 NPU (1,1,8,8),(8) (1,8,8,8) 0/0/0 1 Conv:y\n"
    )
    figures = with_rknn(nv.compile(proto.SerializeToString(), "rk3588"), _saved(tmp_path, text)).rknn
    assert [each.layers for each in figures.operators] == [("Reshape",), ("Conv",)]


def test_a_total_alone_says_nothing_of_placement(result, tmp_path):
    figures = with_rknn(result, _saved(tmp_path, "Total Time(us): 1500\n")).rknn
    assert (figures.latency_seconds, figures.cpu_operators, figures.loads) == (1.5e-3, None, None)


def test_line_ends_and_a_byte_order_mark_change_nothing(result, tmp_path):
    plain = with_rknn(result, _saved(tmp_path, NEWER_TIMES)).rknn
    assert with_rknn(result, _saved(tmp_path, NEWER_TIMES.replace("\n", " \r\n"), "utf-8-sig")).rknn == plain


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        ("hello", "utf-8", "no table"),
        (BUILD_LOG, "utf-16", "UTF-8"),
        (
            NEWER_TIMES.replace("8,8,8", "3,9,9")
            .replace(":the", ":a")
            .replace(":b", ":c")
            .replace(":y", ":z"),
            "utf-8",
            "another model",
        ),
    ],
    ids=["no table", "utf-16", "another model"],
)
def test_a_wrong_file_is_refused(result, tmp_path, text, encoding, words):
    with pytest.raises(nv.NpuvizError, match=words):
        with_rknn(result, _saved(tmp_path, text, encoding))


def test_the_toolkits_placement_decides_whether_it_loads(result, tmp_path):
    camera = result.recompiled(target="rv1106")
    assert camera.verdict.passed
    assert not with_rknn(camera, _saved(tmp_path, BUILD_LOG)).verdict.passed


def test_the_text_sets_the_two_side_by_side(result, tmp_path):
    both = with_rknn(result, _saved(tmp_path, BUILD_LOG))
    assert "npuviz differs on #3" in rknn_facts(both)[0][1]
    assert rknn_rows(both)[1][:5:2] == ("#3", "NPU", "CPU")
    assert "ConvRelu on the NPU" in rknn_of_operator(both, 0)
    assert "no layer" in rknn_of_operator(both, 1)
