import json

import pytest

import npuviz as nv
from npuviz.analysis.measurements import measure
from npuviz.cli import main

KIT = """\
INFO - Running inference on audio clip 0
INFO - Profile for pre-processing:
INFO - NPU ACTIVE: 0 cycles
INFO - Profile for Inference :
INFO - NPU AXI0_RD_DATA_BEAT_RECEIVED: 1200 beats
INFO - NPU AXI1_RD_DATA_BEAT_RECEIVED: 300 beats
INFO - NPU IDLE: 600 cycles
INFO - NPU ACTIVE: 40000 cycles
INFO - NPU TOTAL: 40600 cycles
"""
OLDER_KIT = """\
INFO - Profile for Inference:
INFO - NPU AXI0_RD_DATA_BEAT_RECEIVED beats: 1200
INFO - NPU AXI1_RD_DATA_BEAT_RECEIVED beats: 300
INFO - NPU ACTIVE cycles: 40000
"""
KIT_STATISTICS = """\
INFO - Profile for Inference:
INFO - Number of samples: 3
INFO - Total / Avg./ Min / Max
INFO - NPU ETHOSU_PMU_SRAM_RD_DATA_BEAT_RECEIVED beats: 3600/ 1200 / 1200 / 1200
INFO - NPU ETHOSU_PMU_EXT_RD_DATA_BEAT_RECEIVED beats: 900/ 300 / 300 / 300
INFO - NPU ACTIVE cycles: 120000/ 40000 / 39000 / 41000
"""
EXECUTORCH = """\
I [executorch:arm_perf_monitor.cpp:1] NPU Inferences : 2
I [executorch:arm_perf_monitor.cpp:2] ethos-u : cycle_cnt : 90 cycles
I [executorch:arm_perf_monitor.cpp:3] Inference runtime: 100 CPU cycles total
I [executorch:arm_perf_monitor.cpp:4] Ethos-U PMU report:
I [executorch:arm_perf_monitor.cpp:5] ethosu_pmu_cycle_cntr : 81000
I [executorch:arm_perf_monitor.cpp:6] ethosu_pmu_cntr0 : 600
I [executorch:arm_perf_monitor.cpp:6] ethosu_pmu_cntr1 : 2400
I [executorch:arm_perf_monitor.cpp:6] ethosu_pmu_cntr2 : 1000
I [executorch:arm_perf_monitor.cpp:7] Ethos-U PMU Events:[ETHOSU_PMU_AXI1_RD_DATA_BEAT_RECEIVED, \
ETHOSU_PMU_AXI0_RD_DATA_BEAT_RECEIVED, ETHOSU_PMU_NPU_IDLE]
"""
NEWER_EXECUTORCH = (
    EXECUTORCH.replace("81000", "81000 (40500.00 per inference)")
    .replace("600", "600 (300.00 per inference)")
    .replace("2400", "2400 (1200.00 per inference)")
    .replace(": 1000", ": 1000 (500.00 per inference)")
)
PROFILER = """\
AllocateTensors took 9000 ticks (9 ms).
QUANTIZE took 2500 ticks (2 ms).
ethos-u took 12000 ticks (12 ms).
DEQUANTIZE took 500 ticks (0 ms).
"""
PROFILER_CSV = '"Event","Tag","Ticks"\n0,QUANTIZE,1000000\n1,ethos-u,4800000\n2,DEQUANTIZE,200000\n'
RESAVED_CSV = PROFILER_CSV.replace('"', "").replace(",", ";")
PROFILER_BY_TAG = """\
"Unique Tag","Total ticks across all events with that tag."
QUANTIZE, 1000000
ethos-u, 4800000
DEQUANTIZE, 200000
"total number of ticks", 6000000
"""
_HEADER = "\t   [node type]\t  [first]\t [avg ms]\t   [%]\t [cdf%]\t [mem KB]\t[times called]\t[Name]"
BENCHMARK = f"""\
INFO: EthosuDelegate: 1 nodes delegated out of 3 nodes with 1 partitions.
INFO: count=30 first=19000 curr=16000 min=15000 max=19000 avg=16100 std=400
INFO: count=60 first=15000 curr=15000 min=14000 max=16000 avg=15000 std=40
INFO: Inference timings in us: Init: 40, First inference: 190, Warmup (avg): 16100, Inference (avg): 1.5e+04
============================== Run Order ==============================
{_HEADER}
\t  AllocateTensors\t    0.100\t    0.100\t100.000%\t100.000%\t    0.000\t        1\tAllocateTensors/0

============================== Run Order ==============================
{_HEADER}
\t         QUANTIZE\t    2.600\t    2.500\t 16.667%\t 16.667%\t    0.000\t        1\t[input_int8]:0
\t   EthosuDelegate\t   12.100\t   12.000\t 80.000%\t 96.667%\t    0.000\t        1\t[output_int8]:3
\t       DEQUANTIZE\t    0.500\t    0.500\t  3.333%\t100.000%\t    0.000\t        1\t[output]:2

============================== Top by Computation Time ==============================
{_HEADER}
\t   EthosuDelegate\t   12.100\t   12.000\t 80.000%\t 96.667%\t    0.000\t        1\t[output_int8]:3
"""


def stamped(stamp):
    return lambda log: "".join(f"{stamp}{line}\n" for line in log.splitlines())


TERMINALS = {
    "plain": str,
    "minicom": stamped("[2026-03-01 12:00:01.123] "),
    "arduino": stamped("12:00:01.123 -> "),
    "colours": lambda log: "".join(f"\x1b[0;32m{line}\x1b[0m\r\n" for line in log.splitlines()),
    "doubled line ends": lambda log: stamped("[12:00:01]")(log).replace("\n", "\r\r\n"),
    "spaces for tabs": lambda log: log.expandtabs(),
    "three runs": lambda log: log * 3,
}


def network(channels, kernel, side):
    b = nv.GraphBuilder(f"net{channels}")
    x = b.quantise(b.input((1, side, side, 8), "float32"), "int8")
    return b.build(b.dequantise(b.conv2d(b.conv2d(x, channels, kernel), 8)))


@pytest.fixture(scope="module")
def result():
    return nv.compile(network(32, 3, 24), "grove-vision-ai-v2")


def measured(measurement):
    return {figure.name: figure.measured for figure in measurement.figures}


@pytest.mark.parametrize("terminal", TERMINALS.values(), ids=TERMINALS)
def test_counters_as_terminals_save_them(result, terminal):
    wanted = {"NPU cycles": 40000, "SRAM beats read": 1200, "external beats read": 300}
    for log in KIT, OLDER_KIT, KIT_STATISTICS, EXECUTORCH, NEWER_EXECUTORCH:
        measurement = measure(result, terminal(log))
        assert measured(measurement) == wanted
        assert measurement.figures[0].estimated == result.npu_cycles


@pytest.mark.parametrize("terminal", TERMINALS.values(), ids=TERMINALS)
def test_operators_as_terminals_save_them(result, terminal):
    for log in PROFILER, PROFILER_CSV, RESAVED_CSV, PROFILER_BY_TAG, BENCHMARK:
        measurement = measure(result, terminal(log))
        rows = [(row.type, row.operators, row.measured_seconds) for row in measurement.operators]
        assert rows == [("QUANTIZE", (0,), 0.0025), ("NPU", (1, 2), 0.012), ("DEQUANTIZE", (3,), 0.0005)]
        assert measured(measurement) == {"latency": pytest.approx(0.015)}
        estimate = sum(row.estimated_seconds for row in measurement.operators) + result.target.call_seconds
        assert estimate == pytest.approx(result.latency_seconds)


def test_the_tick_rate_is_inferred_assumed_or_given(result):
    assert "tick" not in " ".join(measure(result, PROFILER).notes)
    assert "400 MHz" in measure(result, PROFILER_CSV).notes[0]
    assert measured(measure(result, PROFILER_CSV, ticks_per_second=1e6)) == {"latency": pytest.approx(6)}


def test_operators_that_do_not_pair_are_shown_by_type(result):
    log = PROFILER.replace("DEQUANTIZE", "TRANSPOSE") + "ethos-u took 1000 ticks (1 ms).\n"
    rows = {row.type: row for row in measure(result, log).operators}
    assert rows["NPU"].measured_seconds == pytest.approx(0.013)
    assert (rows["TRANSPOSE"].estimated_seconds, rows["DEQUANTIZE"].measured_seconds) == (None, None)
    assert "no time for DEQUANTIZE" in measure(result, log).notes[-1]


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        (" 12.5 MS", {"latency": 0.0125}),
        ("50fps", {"latency": 0.02}),
        ("413,814 cycles", {"NPU cycles": 413814}),
        ("1.5M Cycles", {"NPU cycles": 1.5e6}),
        ("Average inference timings in us: Warmup: 900, Init: 50, no stats: 700.5", {"latency": 700.5e-6}),
    ],
)
def test_typed_figures(result, typed, wanted):
    assert measured(measure(result, typed)) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("Hello\nworld", "evaluation kit, ExecuTorch's .* MicroProfiler or LiteRT's benchmark_model"),
        ("absent.log", "no time and no file"),
        (12, "could be seconds or cycles"),
        ("0 cycles", "is zero"),
        ("ethos-u took 0 ticks (0 ms).", "GetCurrentTimeTicks"),
        (KIT + KIT.replace("40000", "900000"), "Keep only the lines"),
    ],
    ids=range(6),
)
def test_refusals(result, typed, message):
    with pytest.raises(nv.NpuvizError, match=message):
        measure(result, typed)


def test_a_fit_recovers_a_slower_board_and_predicts_another_model(tmp_path):
    board = nv.target("alif-e7-hp")
    real = nv.target(board, external_speed=0.5, partition_us=200, cpu_speed=0.5)
    *known, other = (network(*sizes) for sizes in ((8, 1, 4), (200, 5, 4), (16, 1, 48), (96, 3, 8)))
    first, *others = (
        measure(nv.compile(model, board), f"{nv.compile(model, real).latency_seconds * 1e3:f} ms")
        for model in known
    )
    fit = first.fit(*others)
    wanted, predicted = (nv.compile(other, target) for target in (real, fit.target))
    assert nv.compile(other, board).latency_seconds < 0.6 * wanted.latency_seconds
    assert predicted.latency_seconds == pytest.approx(wanted.latency_seconds, rel=0.1)
    assert "fitted to 3 measurements" in " ".join(predicted.notes)

    fit.save(tmp_path / "mine.ini")
    again = nv.compile(other, tmp_path / "mine.ini")
    assert (again.latency_seconds, again.budget_bytes) == (predicted.latency_seconds, predicted.budget_bytes)
    assert (again.target.name, again.target.accuracy) == ("mine", "fitted to 3 measurements")


def test_one_measurement_is_met(result):
    fit = measure(result, f"{result.npu_cycles * 1.6:.0f} cycles").fit()
    assert fit.figures[0].after_seconds == pytest.approx(fit.figures[0].measured_seconds, rel=0.03)
    assert not fit.constants.keys() & {"cpu_speed", "call_us", "partition_us"}


def test_fits_that_are_refused(result):
    with pytest.raises(nv.NpuvizError, match="too far apart"):
        measure(result, "12 s").fit()
    with pytest.raises(nv.NpuvizError, match="for one target"):
        measure(result, "2ms").fit(measure(result.recompiled(target="imx93"), "2ms"))
    with pytest.raises(nv.NpuvizError, match="Only an Ethos-U"):
        measure(result.recompiled(target="neon"), "2ms").fit()


def test_the_command(result, tmp_path, capsys):
    model, log, board = (tmp_path / name for name in ("m.tflite", "serial.log", "board.ini"))
    result.model.save(model)
    log.write_bytes(TERMINALS["colours"](KIT).encode("utf-8-sig") + b"\xff\xfe")
    words = ["measure", model, log, model, "0.4", "ms", "--target", "ethos-u55-128", "--json"]
    assert main([*map(str, words), "--save", str(board)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [each["figures"][0]["measured"] for each in report["measurements"]] == [40000, 0.0004]
    assert nv.target(board).cost.constants.compute_speed == report["fit"]["constants"]["compute_speed"]
    assert main(["measure", str(model), "1ms", "--target", str(board), "--save", str(board)]) == 2
    assert "would overwrite" in capsys.readouterr().err


def test_a_file_for_another_npu_gets_no_estimate_and_says_why():
    built = nv.compile("ds_cnn", "ethos-u55-256").build(verify=False)
    measurement = measure(nv.compile(built, "alif-e7-he"), "ethos-u took 1200 ticks (1 ms).")
    assert [row.estimated_seconds for row in measurement.operators] == [None]
    assert "is for ethos-u55-256" in str(measurement)


def test_a_point_that_may_separate_thousands_is_refused(result):
    with pytest.raises(nv.NpuvizError, match="thousands"):
        measure(result, "413.814 cycles")
    assert measure(result, "413.814 kcycles").figures[0].measured == pytest.approx(413_814)
