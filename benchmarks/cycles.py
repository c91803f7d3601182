"""Estimated cycles beside the vendors' estimates, and estimated times beside boards.

Name the parts to run, or none for all: vela, fresh, silicon, silicon-vela, beats, cpu, ethos-n78
and rockchip.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import median

import npuviz as nv
from benchmarks import silicon
from benchmarks.common import SHARED, quantised_models, read_csv
from npuviz.examples import mobilenet_v1, mobilenet_v2

# Milliseconds at 224x224. MobileNetV2 and ResNet-50 are from the frames per second in the README of
# airockchip/rknn_model_zoo v2.3.2, and MobileNetV1 from Paddle-Lite v2.10's guide to Rockchip NPUs.
# That guide also has the times set beside neon's: those of one thread on the RK1808's CPU.
ROCKCHIP_MILLISECONDS = {
    "MobileNetV2": {"rk1808": 5.87, "rv1126": 3.10, "rk3566": 5.53, "rk3588": 2.22},
    "ResNet-50": {"rk1808": 27.0, "rv1126": 27.6, "rk3566": 26.4, "rk3588": 9.08, "neon": 1503},
    "MobileNetV1": {"rk1808": 6.98, "neon": 267},
}
# Examples with seeded weights, at input sizes that played no part in choosing the Ethos-U constants.
FRESH_EXAMPLES = (
    ("mobilenet_v1", 96),
    ("mobilenet_v2", 128),
    ("resnet8", 64),
    ("unet", 64),
    ("detector", 128),
)


def model_path(name: str) -> Path:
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


def against_fresh_vela() -> bool:
    """Every Ethos-U, beside a real run of Vela. There is no target to meet."""
    models = [nv.example(name, size) for name, size in FRESH_EXAMPLES]
    for npu in [name for name in nv.target_names() if name.startswith("ethos-u")]:
        print(f"{npu}: cycles of the fastest schedule, Vela's, ratio")
        ratios = []
        for model in models:
            result = nv.with_vela(nv.compile(model, npu))
            if result.vela.npu_cycles is None:
                sys.exit(f"Vela gave no figure for {model.name} on {npu}: {result.vela.error}")
            ratios.append(compare(model.name, result.npu_cycles, result.vela.npu_cycles))
        error = median(abs(ratio - 1) for ratio in ratios)
        print(f"{npu}: median error {error:.1%}, ratios {min(ratios):.2f} to {max(ratios):.2f}\n")
    return True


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


def resnet50(b, size):
    """The first version's layers. The second, which Rockchip timed, has the same convolutions."""
    x = b.conv2d(b.input((1, *size, 3)), 64, 7, stride=2, activation="relu")
    x = b.max_pool(x, 3, stride=2, padding="same")
    for filters, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and filters > 64 else 1
            y = b.conv2d(
                b.conv2d(x, filters, activation="relu"), filters, 3, stride=stride, activation="relu"
            )
            shortcut = x if block else b.conv2d(x, 4 * filters, stride=stride)
            x = b.add(shortcut, b.conv2d(y, 4 * filters), activation="relu")
    return b.conv2d(b.average_pool(x, 7), 1000)


def against_rockchip() -> bool:
    print("Rockchip: milliseconds, the published time, ratio")
    networks = {
        "MobileNetV2": mobilenet_v2.network,
        "ResNet-50": resnet50,
        "MobileNetV1": mobilenet_v1.network,
    }
    for name, by_chip in ROCKCHIP_MILLISECONDS.items():
        for chip, published in by_chip.items():
            # The first generation takes only per-tensor weights, which the builder gives to uint8.
            builder = nv.GraphBuilder(name, "int8" if nv.target(chip).per_channel_weights else "uint8")
            result = nv.compile(builder.build(networks[name](builder, (224, 224))), chip)
            compare(f"{name} on {chip}", result.latency_seconds * 1e3, published, digits=2)
    print()
    return True


PARTS = {
    "vela": against_vela,
    "fresh": against_fresh_vela,
    "ethos-n78": against_ethos_n,
    "silicon": silicon.against_boards,
    "silicon-vela": silicon.vela_against_boards,
    "beats": silicon.against_counters,
    "cpu": silicon.against_cpus,
    "rockchip": against_rockchip,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"Unknown part {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    outcomes = [PARTS[name]() for name in sys.argv[1:] or PARTS]
    sys.exit(not all(outcomes))
