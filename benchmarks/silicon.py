"""Estimated times beside those published for boards, and bus beats beside the NPU's counters.

The rows are those of the shared reference/silicon.csv, and more in published.csv. Files that may not be
copied are looked for in the folder that NPUVIZ_FETCHED names, under their vendors' names.
"""

import csv
import os
import re
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

import npuviz as nv
from benchmarks.common import SHARED, read_csv
from npuviz.analysis.measurements import fitting
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants

_VENDORS_NAMES = {
    "face_detection.tflite": "face_detection_ptq.tflite",
    "iris_landmark.tflite": "iris_landmark_ptq.tflite",
    "selfie_segmenter.tflite": "selfie_segmenter_int8.tflite",
}
UNFITTED = {name: getattr(EthosUConstants(), name) for name in fitting.CONSTANTS}

# Milliseconds on one thread. The i.MX 93's are from the READMEs that give its NPU's times. The EK-RA8P1's
# are from renesas/ruhmi-model-zoo c4e393c, whose files are Renesas's own exports of these networks.
CPU_MILLISECONDS = {
    "imx93": {
        "models/mlperf_ad01.tflite": 0.152,
        "models/mlperf_kws.tflite": 0.44,
        "models/mlperf_resnet8.tflite": 1.65,
        "models/mlperf_vww.tflite": 1.97,
        "models/mobilenet_v1_025_128_uint8.tflite": 3.63,
        "models/mobilenet_v2_224_int8.tflite": 62.51,
        "models/movenet_lightning.tflite": 70.5,
        "face_detection_ptq.tflite": 10.312,
        "face_landmark_ptq.tflite": 48.95,
        "iris_landmark_ptq.tflite": 42.433,
        "pose_detection_quant.tflite": 104.24,
        "pose_landmark_lite_quant.tflite": 116.42,
        "selfie_segmenter_int8.tflite": 42.62,
        "selfie_segmenter_landscape_int8.tflite": 23.0,
    },
    "ek-ra8p1": {
        "models/mlperf_ad01.tflite": 0.226,
        "models/mlperf_kws.tflite": 1,
        "models/mlperf_resnet8.tflite": 12,
        "models/mlperf_vww.tflite": 6,
    },
}


class Row(NamedTuple):
    path: Path
    target: nv.Target
    measurement: str
    beats: tuple[int, ...]
    is_shared: bool

    @property
    def label(self) -> str:
        return f"{'*' if self.is_shared else ' '} {self.target.name:14}{self.path.name[:42]:44}"


def located(file: str) -> Path | None:
    name = Path(file).name
    fetched = Path(os.environ.get("NPUVIZ_FETCHED", SHARED)) / _VENDORS_NAMES.get(name, name)
    path = next((path for path in (SHARED / file, fetched) if path.exists()), None)
    if path is None:
        print(f"  {name} is absent, so its row is left out")
    return path


def rows() -> list[Row]:
    shared = read_csv("reference/silicon.csv")
    with Path(__file__).with_name("published.csv").open(newline="", encoding="utf-8") as file:
        more = list(csv.DictReader(file))
    return [
        Row(
            path,
            nv.target(row["board"], npu=row["npu"]),
            f"{row['milliseconds']} ms" if row["milliseconds"] else f"{row['npu_cycles']} cycles",
            tuple(map(int, re.findall(r"AXI\d (?:read|write) (\d+)", row["covers"]))),
            row in shared,
        )
        for row in (*shared, *more)
        if (path := located(row["file"]))
    ]


def observation(row: Row) -> fitting.Observation:
    result = nv.compile(row.path, row.target)
    return fitting.observations(nv.measure(result, row.measurement))[0]


def is_fitted(target: nv.Target) -> bool:
    return any(getattr(target.cost.constants, name) != value for name, value in UNFITTED.items())


def left_out(board: nv.Target, observed: list[fitting.Observation]) -> list[float]:
    """Each row's ratio, with the constants fitted afresh to the board's other rows."""
    unfitted, linear = nv.target(board, **UNFITTED), fitting.linearised(board, observed)
    measured, ratios = np.array([each.seconds for each in observed]), []
    print(f"{board.name}, fitted to all {len(observed)} rows: {fitting.solved(unfitted, linear, measured)}")
    for index, each in enumerate(observed):
        others = np.arange(len(observed)) != index
        rest = linear._replace(estimates=linear.estimates[others], slopes=linear.slopes[others])
        target = nv.target(unfitted, **fitting.solved(unfitted, rest, measured[others]))
        ratios.append(each.estimate(each.result.recompiled(target=target)) / each.seconds)
    return ratios


def summarise(title: str, ratios: list[float]) -> bool:
    errors = [abs(ratio - 1) for ratio in ratios]
    over = sum(error > 0.35 for error in errors)
    print(
        f"{title}: {len(ratios)} rows, median error {median(errors):.1%}, {over} over 35%, "
        f"ratios {min(ratios):.2f} to {max(ratios):.2f}"
    )
    return median(errors) <= 0.12 and not over


def against_boards() -> bool:
    print(
        "Estimate over published time: as shipped, and with the row left out of the fit. * is a shared row."
    )
    by_board, shipped, predicted = defaultdict(list), {}, {}
    for row in rows():
        by_board[row.target.name].append(row)
    for name, own in by_board.items():
        observed = list(map(observation, own))
        ratios = [each.estimate(each.result) / each.seconds for each in observed]
        unseen = left_out(own[0].target, observed) if is_fitted(own[0].target) else ratios
        for row, each, ratio, alone in zip(own, observed, ratios, unseen, strict=True):
            print(f"{row.label}{each.seconds * 1e3:9.3f} ms{ratio:6.2f}{alone:6.2f}", flush=True)
            shipped[row], predicted[row] = ratio, alone
        summarise(f"{name}, left out", unseen)
    summarise("All, as shipped", list(shipped.values()))
    summarise("All, left out", list(predicted.values()))
    summarise("Shared, as shipped", [ratio for row, ratio in shipped.items() if row.is_shared])
    title = "Shared, left out (target: median 12%, none over 35%)"
    return summarise(title, [ratio for row, ratio in predicted.items() if row.is_shared])


def vela_against_boards() -> bool:
    """The peer: Vela's cycles with each board's configuration, on the shared rows that have a source file."""
    ratios = []
    for row in rows():
        if row.is_shared and not (seen := observation(row)).result.precompiled:
            ratios.append(nv.with_vela(seen.result).vela.npu_cycles / row.target.clock_hz / seen.seconds)
            print(f"{row.label}{ratios[-1]:6.2f}", flush=True)
    summarise("Vela", ratios)
    return True


def against_counters() -> bool:
    """The file that ran where it is shared, or else what Vela makes of the source today."""
    print("Estimate over counter: NPU cycles, then beats AXI0 read, AXI0 written and AXI1 read")
    for row in rows():
        if row.beats:
            theirs = row.path.with_name(f"{row.path.stem}_vela.tflite")
            ran = theirs.exists() and nv.load(theirs).compiled_for == row.target.npu
            result = nv.compile(theirs if ran else row.path, row.target)
            result = result if result.precompiled else nv.with_vela(result).vela.result
            moved = [
                sum(getattr(layer, way).get(memory, 0) for layer in result.layers)
                for way, memory in (
                    ("read_bytes", "sram"),
                    ("written_bytes", "sram"),
                    ("read_bytes", "flash"),
                )
            ]
            beat = row.target.cost.accelerator.port_bytes
            ratios = [result.npu_cycles / int(row.measurement.split()[0])]
            ratios += [nbytes / beat / count for nbytes, count in zip(moved, row.beats, strict=True)]
            print(row.label + "".join(f"{ratio:6.2f}" for ratio in ratios), flush=True)
    return True


def against_cpus() -> bool:
    """The rates were chosen with these in view, so this is no independent check."""
    print("Whole models on a board's CPU: estimate over published time")
    for board, published in CPU_MILLISECONDS.items():
        host, ratios = nv.target(board, cpu_speed=1).host, []
        for file, milliseconds in published.items():
            if path := located(file):
                seconds = sum(host.seconds(node) or 0 for node in nv.load(path).graph.nodes)
                ratios.append(seconds * 1e3 / milliseconds)
                print(f"  {board:14}{path.name:44}{milliseconds:9.3f} ms{ratios[-1]:6.2f}")
        summarise(host.name, ratios)
    return True
