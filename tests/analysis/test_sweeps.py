import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import pytest

import npuviz as nv
from npuviz.analysis.sweeps import cases
from npuviz.cli import main
from npuviz.text.units import parse_latency
from tests.analysis.networks import SLOW_FLASH, U55, segmenter, softmax_head, two_convolutions
from tests.awkward import synthetic_result
from tests.shared import shared_model, shared_path

TARGETS = ["ethos-u55-256", "ethos-u55-32", U55]


@pytest.fixture(scope="module")
def models():
    return {"narrow": two_convolutions(8, side=32), "wide": two_convolutions(64, side=32)}


@pytest.fixture(scope="module")
def swept(models):
    return nv.sweep(models, TARGETS, ["1K", "1M"])


def latency(sweep, model, target):
    rows = [row for row in sweep.table if (row.model, row.target) == (model, target) and row.fits]
    return min(row.latency_seconds for row in rows)


def test_rows_equal_single_compilations_from_one_search_each(models, monkeypatch):
    searches = []
    monkeypatch.setattr(cases, "compile", lambda *a, **k: searches.append(a) or nv.compile(*a, **k))
    model = models["wide"]
    table = nv.sweep(model, [U55, "rk3588"], ["12K", 40_000, None], [None, "16x24"]).table
    assert (len(table), len(searches)) == (12, 4)
    for row in table:
        resized = nv.resize_input(model, row.size) if row.size else model
        alone = nv.compile(resized, row.target, row.budget_bytes)
        assert (row.fits, row.sram_bytes, row.npu_cycles) == (alone.fits, alone.sram_bytes, alone.npu_cycles)


def test_a_failing_case_is_a_row_with_its_error(models, tmp_path):
    def broken(node):
        raise KeyError("lowering")

    faulty = replace(nv.target(U55), name="faulty", lower=broken)
    sweep = nv.sweep([tmp_path / "absent.tflite", models["narrow"]], [U55, faulty], sizes=[16, 10**6])
    errors = [row.error for row in sweep.table]
    assert all("no file" in error for error in errors[:4])
    assert errors[4:6] == [None, "KeyError: 'lowering'"]
    assert all("limit" in error for error in errors[6:])
    assert "KeyError" in repr(sweep)


def test_the_smallest_npu_must_fit_and_be_fast_enough(swept):
    assert swept.smallest_npu(1.0) == "ethos-u55-32"
    assert swept.smallest_npu(latency(swept, "wide", U55)) == U55
    assert swept.smallest_npu(latency(swept, "narrow", "ethos-u55-32"), model="Narrow") == "ethos-u55-32"
    assert swept.smallest_npu("1us") is None
    assert "no NPU here meets 1 µs. The fastest that fits is ethos-u55-256" in swept.verdict("1us")


def test_a_model_that_fits_nowhere_meets_no_latency(models):
    sweep = nv.sweep(models["wide"], [U55, "neon"], "1K")
    assert sweep.smallest_npu("1s") is None
    assert "it fits no NPU here" in sweep.verdict("1s")


def test_with_vela_a_row_meets_the_latency_only_if_vela_fits_too():
    arguments = (softmax_head(), [U55], "128K")
    assert nv.sweep(*arguments).smallest_npu("1s") == U55
    sweep = nv.sweep(*arguments, vela=True)
    assert (sweep.table[0].fits, sweep.table[0].vela_fits, sweep.smallest_npu("1s")) == (True, False, None)


def test_a_budget_that_holds_only_the_tensors_is_no_plain_yes():
    least = nv.compile("ds_cnn", U55, optimise="size").sram_bytes
    swept = nv.sweep("ds_cnn", U55, [least, 2 * least])
    assert [" yes " in line for line in repr(swept).splitlines()[1:3]] == [False, True]
    assert "the arena must be" in " ".join(swept.verdict("1s").split())


def test_a_target_that_meets_it_only_as_a_plan_is_marked():
    swept = nv.sweep("ds_cnn", [U55, "ethos-u55-256", "ethos-u85-512"])
    assert "by ethos-u55-256, ethos-u85-512 (as a plan)." in " ".join(swept.verdict("1s").split())


def test_an_example_is_built_again_at_each_size():
    sweep = nv.sweep("ds_cnn", U55, sizes=["25x10"])
    assert sweep.table[0].npu_cycles == nv.compile(nv.example("ds_cnn", (25, 10)), U55).npu_cycles


def test_models_and_targets_of_one_name_are_told_apart(models):
    targets = [U55, nv.target(U55, memory_mode="Sram_Only")]
    table = nv.sweep(list(models.values()), targets).table
    assert len({(row.model, row.target) for row in table}) == 4


def test_threads_and_processes_give_the_same_rows(models, swept):
    spawning = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, spawning)):
        with executor:
            assert nv.sweep(models, TARGETS, ["1K", "1M"], executor=executor).table == swept.table


def test_a_local_dask_cluster_gives_the_same_rows(models, swept, tmp_path):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    # Without this, the scheduler serves its metrics on every interface.
    loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 1, "threads_per_worker": 2, "local_directory": tmp_path}
    with LocalCluster(**loopback, **workers) as cluster, Client(cluster) as client:
        sweep = nv.sweep(models, TARGETS, ["1K", "1M"], executor=client.get_executor())
    assert sweep.table == swept.table


def test_an_executor_that_refuses_work_gives_rows_with_its_error(models):
    with ThreadPoolExecutor(1) as executor:
        pass
    assert "shutdown" in nv.sweep(models["narrow"], U55, executor=executor).table[0].error


@pytest.mark.parametrize("threads", [0, 2])
def test_progress_rises_to_the_total(models, threads):
    seen, executor = [], ThreadPoolExecutor(threads) if threads else None
    nv.sweep(models, TARGETS, executor=executor, progress=lambda done, total, _: seen.append((done, total)))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == ((0, 6), (6, 6))


def test_names_stay_text_in_the_page_and_the_plot():
    sweep = nv.sweep({"<b>$x^$\x1b": segmenter(16)}, U55)
    assert "<b>" not in sweep._repr_html_()
    assert "\x1b" not in repr(sweep) + sweep.verdict(1)
    assert sweep.plot("1ms")._repr_png_().startswith(b"\x89PNG")


def test_made_up_quantisation_is_declared_in_every_output():
    b = nv.GraphBuilder(dtype="float32")
    model = b.build(b.conv2d(b.input((1, 8, 8, 3)), 4))
    result = nv.compile(model, U55, quantise="int8")
    note = next(note for note in result.notes if note not in nv.compile(model, U55).notes)
    sweep, comparison = nv.sweep(model, U55, quantise="int8"), nv.compare(result, result)
    for shown in (sweep, comparison, nv.advise(result, vela=False)):
        assert note in " ".join(repr(shown).split())
        assert note in json.dumps(shown.to_dict())
    for figure in (sweep.plot(), comparison.plot()):
        assert any(note in " ".join(text.get_text().split()) for text in figure.axes[0].texts)


def test_the_plot_has_a_marker_for_each_row_hollow_where_it_does_not_fit(swept):
    markers = [line for line in swept.plot().axes[0].lines if line.get_marker() != "None"]
    assert sorted(line.get_fillstyle() for line in markers) == ["full"] * 6 + ["none"] * 6


@pytest.mark.parametrize("typed", [0.02, "20ms", " 20 MS ", "0.02s", "20000µs", "20000us", "50 fps"])
def test_latencies_are_read_as_typed(typed):
    assert parse_latency(typed) == pytest.approx(0.02)


@pytest.mark.parametrize("typed", ["20", "0fps", -1, float("nan"), True, None, "fast"])
def test_a_bad_latency_is_refused(typed):
    with pytest.raises(nv.NpuvizError, match="as a latency"):
        parse_latency(typed)


@pytest.mark.parametrize(
    "mistake",
    [
        {"targets": "ethos-u55-129"},
        {"targets": []},
        {"models": []},
        {"sram": ["lots"]},
        {"sizes": [0]},
        {"optimise": "both"},
        {"quantise": "int3"},
        {"executor": 4},
    ],
)
def test_a_mistake_that_every_row_would_share_is_refused_at_once(mistake):
    with pytest.raises(nv.NpuvizError):
        nv.sweep(**{"models": "ds_cnn", "targets": U55} | mistake)


def test_the_command_exits_by_whether_an_npu_meets_the_latency(capsys):
    command = ["sweep", "ds_cnn", "--target", "ethos-u55-64,ethos-u55-32"]
    assert main([*command, "--latency", "1s", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["smallest_npu"] == "ethos-u55-32"
    assert main([*command, "--latency", "1us"]) == 1
    assert main(["sweep", "absent.tflite", "--target", U55]) == 2


def test_a_verdict_says_whose_fit_it_is_and_that_the_quantisation_is_synthetic():
    for sram in ("64K", "1K"):
        sweep = nv.sweep(synthetic_result().model, U55, sram, quantise="int8")
        verdict = " ".join(sweep.verdict("1s").split())
        assert all(part in verdict for part in ("npuviz's schedule", "flash", "quantisation is synthetic"))


@pytest.mark.parametrize(
    ("model", "target", "sram", "reason"),
    [
        ("models/mlperf_vww", nv.target(U55, memory_mode="Sram_Only"), "96K", "SRAM: 1"),
        ("models/person_detect_vela", "ethos-u85-256", None, "ethos-u55-256"),
        ("faults/cpu_uint8_conv", U55, None, "no CPU kernel"),
        ("models/mlperf_kws", nv.target("grove-vision-ai-v2", flash="8K"), None, "Flash: "),
        ("models/mlperf_kws", "ethos-u85-256", "1M", "(--vela)"),
    ],
)
def test_no_winner_is_named_that_the_verdict_does_not_pass(model, target, sram, reason):
    sweep = nv.sweep(shared_path(f"{model}.tflite"), target, sram)
    assert sweep.smallest_npu("10s") is None and reason in sweep.table[0].reason


def test_a_sweep_over_boards_says_which_run_it_at_a_frame_rate(capsys):
    path = shared_model("mlperf_kws")
    alone = {name: nv.compile(path, name) for name in ("grove-vision-ai-v2", "imx93")}
    rate = 2 / sum(result.latency_seconds for result in alone.values())
    assert main(["sweep", str(path), "--target", "boards", "--latency", f"{rate:.0f}fps", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert [row["target"] for row in answer["rows"]] == nv.board_names()
    assert "imx93" in answer["meeting"] and "grove-vision-ai-v2" not in answer["meeting"]


def test_the_command_takes_the_users_system_and_says_which_it_used(tmp_path, capsys):
    (tmp_path / "slow.ini").write_text(SLOW_FLASH)
    command = ["sweep", "ds_cnn", "--target", f"{U55},ethos-n78"]
    assert main(command) == 0
    assert "Ethos_U55_High_End_Embedded at 500 MHz" in (text := capsys.readouterr().out) and "assumed" in text
    assert main([*command, "--config", str(tmp_path / "slow.ini"), "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    own = nv.compile("ds_cnn", nv.target(U55, config=tmp_path / "slow.ini"))
    assert (answer["rows"][0]["latency_seconds"], answer["targets"][U55]["system_config"]) == (
        own.latency_seconds,
        "Slow",
    )


@pytest.mark.parametrize("command", [["sweep", "--vela"], ["sweep", "--vela", "--latency", "1s"], ["advise"]])
def test_the_exit_code_is_1_when_vela_gives_no_figure(command, tmp_path, monkeypatch):
    two_convolutions(8, side=8).save(path := tmp_path / "model.tflite")
    command = [*command, str(path), "--target", U55]
    assert main([*command, "--vela-timeout", "0.001"]) == 1
    monkeypatch.setenv("NPUVIZ_VELA", str(tmp_path / "absent"))
    assert main(command) == 1
