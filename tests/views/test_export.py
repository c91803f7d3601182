import csv
import json
from collections import defaultdict
from itertools import pairwise

import pandas
import pytest

import npuviz as nv
from npuviz.results.records import FileOperator
from npuviz.views.export import csv_text
from tests import awkward
from tests.awkward import awkward_result, synthetic_result
from tests.shared import shared_model

TABLES = ("operators", "partitions", "cascades", "steps", "buffers", "frontier")


def trace(result, folder):
    result.save_trace(folder / "trace.json")
    return json.loads((folder / "trace.json").read_text())


def test_json_is_the_report_with_names_intact(tmp_path):
    awkward_result().save_json(tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text("ascii"))
    assert report == awkward_result().to_dict()
    assert report["model"] == awkward.MODEL
    names = [awkward.INNER, awkward.LAST_ON_NPU, awkward.OUTPUT]
    assert [operator["output"] for operator in report["operators"]] == names


@pytest.mark.parametrize("name", ["=1+1", "+x", "-x", "@SUM(A1)", " =1", "\t=1", "\r\n=1", "\uff1d1"])
def test_a_name_that_starts_like_a_formula_stays_text(name):
    _, row = csv.reader(csv_text(nv.Table([FileOperator(-1, "ADD", name)])).splitlines())
    assert row[0] == "-1"
    assert row[2].startswith("'") and row[2].endswith(name.strip())


def test_csv_keeps_names_in_their_cells_and_leaves_the_unknown_empty(tmp_path):
    awkward_result().save_csv(tmp_path / "operators.csv")
    assert (tmp_path / "operators.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    frame = pandas.read_csv(tmp_path / "operators.csv")
    assert list(frame.output) == [awkward.INNER, '\'=1+1,"q"  [2J', "]]><!--画像 "]
    assert list(frame.seconds.isna()) == [False, False, True]
    assert awkward.CUSTOM in frame.reasons[2]


@pytest.mark.parametrize("table", TABLES)
def test_a_table_goes_into_pandas_and_csv_alike(table, tmp_path):
    rows = getattr(awkward_result(), table)
    frame = rows.to_pandas()
    assert len(frame) == len(rows) > 0
    assert list(frame.columns) == list(vars(rows[0]))
    awkward_result().save_csv(tmp_path / "table.csv", table)
    read = pandas.read_csv(tmp_path / "table.csv")
    assert list(read.columns) == [*frame.columns, "notes"]
    numbers = frame.select_dtypes("number")
    pandas.testing.assert_frame_equal(read[numbers.columns], numbers, check_dtype=False)


@pytest.mark.parametrize("save", ["save_json", "save_csv", "save_trace"])
def test_an_export_says_that_the_quantisation_is_synthetic(save, tmp_path):
    getattr(synthetic_result(), save)(tmp_path / "export")
    assert "quantisation is synthetic" in (tmp_path / "export").read_text("utf-8")


@pytest.mark.parametrize("target", ["ethos-u55-128", "ethos-n78", "rk3588", "cortex-m55"])
def test_the_trace_is_in_chromes_format_and_no_thread_overlaps_itself(target, tmp_path):
    result = nv.compile(nv.example("unet", size=32), target, optimise="size", cpu=[5])
    events = trace(result, tmp_path)["traceEvents"]
    required = {"M": {"args"}, "X": {"tid", "ts", "dur"}, "C": {"ts", "args"}, "i": {"ts", "s"}}
    threads = defaultdict(list)
    for event in events:
        assert {"name", "pid"} | required[event["ph"]] <= event.keys()
        if event["ph"] == "X":
            assert event["ts"] >= 0 <= event["dur"]
            threads[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert threads.keys() <= {event["tid"] for event in events if event["name"] == "thread_name"}
    for spans in threads.values():
        assert all(before[1] <= after[0] for before, after in pairwise(sorted(spans)))
    assert sum(map(len, threads.values())) >= len(result.timeline.start)
    last = max(end for spans in threads.values() for _, end in spans)
    assert last == pytest.approx(result.latency_seconds * 1e6, rel=0.05)


def test_the_trace_keeps_names_and_owns_up_to_an_unknown_time(tmp_path):
    slices = [event for event in trace(awkward_result(), tmp_path)["traceEvents"] if event["ph"] == "X"]
    [custom] = [event for event in slices if event["args"].get("output") == awkward.OUTPUT]
    assert custom["name"] == "#2 CUSTOM (time unknown)"
    assert "cycles" not in custom["args"]


def test_a_hand_over_is_not_counted_into_the_step_after_it(tmp_path):
    slices = [event for event in trace(awkward_result(), tmp_path)["traceEvents"] if event["ph"] == "X"]
    [hand_over] = [event for event in slices if event["name"] == "Hand-over"]
    [step] = [event for event in slices if event["name"].startswith("Cascade 0")]
    assert step["ts"] >= hand_over["ts"] + hand_over["dur"] > 0


def test_a_compiled_file_exports_what_is_known(tmp_path):
    result = nv.compile(shared_model("person_detect_vela"), "ethos-u55-128")
    assert not [event for event in trace(result, tmp_path)["traceEvents"] if event["ph"] == "X"]
    result.save_csv(tmp_path / "operators.csv")
    assert pandas.read_csv(tmp_path / "operators.csv").npu_cycles.isna().all()
