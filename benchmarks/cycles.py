"""Estimated cycles beside the vendors' estimates, and estimated times beside boards.

Name the parts to run (vela, ethos-n78, silicon, rockchip), or none for all.
"""

import sys
from collections.abc import Iterable
from statistics import median

import npuviz as nv
from benchmarks.common import SHARED, quantised_models, read_csv

# MobileNetV2 at 224x224, from the frames per second in airockchip/rknn_model_zoo v2.3.2's README.
ROCKCHIP_MILLISECONDS = {"rk1808": 5.87, "rv1126": 3.10, "rk3566": 5.53, "rk3588": 2.22}


def model_path(name):
    return SHARED / "models" / f"{name}.tflite"


def compare(label: str, ours: float, theirs: float, digits: int = 0) -> float:
    print(f"  {label:58} {ours:14,.{digits}f} {theirs:14,.{digits}f} {ours / theirs:6.2f}", flush=True)
    return ours / theirs


def summarise(title: str, ratios: Iterable[float], median_limit: float, wide_limit: float | None) -> bool:
    errors = [abs(ratio - 1) for ratio in ratios]
    met = median(errors) <= median_limit
    text = f"median error {median(errors):.1%} (target {median_limit:.0%})"
    if wide_limit:
        within = sum(error <= wide_limit for error in errors)
        met = met and within * 5 >= len(errors) * 4
        text += f", {within} of {len(errors)} within {wide_limit:.0%} (target four in five)"
    print(f"{title}: {text}: {'met' if met else 'MISSED'}\n")
    return met


def against_vela() -> bool:
    names = {path.stem for path in quantised_models()}
    by_npu: dict[str, list[dict[str, str]]] = {}
    for row in read_csv("reference/vela-networks.csv"):
        if row["optimise"] == "Performance" and row["model"] in names and int(row["cycles"]):
            by_npu.setdefault(row["accelerator"], []).append(row)
    verdicts = []
    for npu, rows in by_npu.items():
        print(f"{npu}: cycles of the fastest schedule, Vela's, ratio")
        ratios = []
        for row in rows:
            target = nv.target(npu, system_config=row["system_config"], memory_mode=row["memory_mode"])
            cycles = nv.compile(model_path(row["model"]), target).npu_cycles
            ratios.append(compare(row["model"], cycles, int(row["cycles"])))
        verdicts.append(summarise(npu, ratios, 0.15, 0.35))
    return all(verdicts)


def against_ethos_n() -> bool:
    print("ethos-n78: cycles without compression, the support library's, ratio")
    ratios = []
    for row in read_csv("reference/ethos-n78-networks.csv"):
        target = nv.target(row["variant"], sram_size=row["sram_bytes"], intermediate_compression=False)
        operators = nv.compile(model_path(row["model"]), target).operators
        estimated = operators[int(row["first_index"]) : int(row["last_index"]) + 1]
        cycles = sum(operator.npu_cycles for operator in estimated)
        ratios.append(compare(f"{row['model']} {row['variant']}", cycles, int(row["total_cycles"])))
    return summarise("ethos-n78", ratios, 0.25, None)


def against_silicon() -> bool:
    print("ethos-u55-256, Sram_Only: milliseconds, a board's, ratio")
    target = nv.target("ethos-u55-256", memory_mode="Sram_Only")
    for row in read_csv("reference/silicon.csv"):
        assert target.clock_hz == float(row["clock_mhz"]) * 1e6
        seconds = nv.compile(model_path(row["model"]), target).latency_seconds
        compare(f"{row['model']} on {row['board']}", seconds * 1e3, float(row["milliseconds"]), digits=3)
    print()
    return True


def against_rockchip() -> bool:
    print("MobileNetV2: milliseconds, Rockchip's, ratio")
    for chip, published in ROCKCHIP_MILLISECONDS.items():
        # Quantising afresh gives each chip the weights that it takes: per tensor on the first generation.
        model = nv.example("mobilenet_v2", 224)
        compare(chip, nv.compile(model, chip, quantise="int8").latency_seconds * 1e3, published, digits=2)
    print()
    return True


PARTS = {
    "vela": against_vela,
    "ethos-n78": against_ethos_n,
    "silicon": against_silicon,
    "rockchip": against_rockchip,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"Unknown part {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    outcomes = [PARTS[name]() for name in sys.argv[1:] or PARTS]
    sys.exit(not all(outcomes))
