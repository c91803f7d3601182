"""Whether advice makes detectors fit the real Vela, and how long it takes with Vela's runs."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import npuviz as nv
from benchmarks.common import SHARED
from benchmarks.detectors import anchor_based, anchor_free, pose, single_shot
from npuviz.text.units import KIB, format_bytes

_TARGET = "ethos-u55-128"
_LIMIT_SECONDS = 30
_PIECES_READ = 3


def cases() -> Iterator[tuple[nv.Model, int]]:
    """Models, each with a budget in KiB that Vela's result misses."""
    detector = nv.example("detector")
    yield from [(detector, 768), (detector, 512)]
    for build, budget in ((anchor_based, 512), (anchor_free, 384), (single_shot, 384), (pose, 256)):
        yield build(), budget
    for name in ("movenet_lightning", "deeplabv3_dm05", "traffic_ssd"):
        yield nv.load(SHARED / "models" / f"{name}.tflite"), 512


def vela_bytes(model: nv.Model, flags: tuple[str, ...]) -> int:
    """From the saved file, and apart from npuviz's own way of running Vela."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.tflite")
        command = [sys.executable, "-m", "ethosu.vela", "model.tflite", *nv.target(_TARGET).vela_args, *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        summary = next(Path(folder).glob("output/*_summary_*.csv")).read_text().splitlines()
    return round(float(next(csv.DictReader(summary))["sram_memory_used"]) * KIB)


def clocks() -> tuple[float, float]:
    """Wall time, and the CPU time of this process and its children."""
    return time.perf_counter(), sum(os.times()[:4])


def main() -> int:
    print(f"{'model':<26}operators  budget  Vela before  Vela after  wall s  CPU s  Vela runs' worth  advice")
    met = True
    for model, budget in cases():
        start = clocks()
        before = vela_bytes(model, ("--arena-cache-size", str(budget * KIB)))
        middle = clocks()
        advice = nv.advise(model, _TARGET, budget * KIB)
        wall, cpu = (now - then for now, then in zip(clocks(), middle, strict=True))
        pieces = [each for each in advice[:_PIECES_READ] if not each.needs_other_hardware]
        sizes = ((vela_bytes(each.model, each.vela_args), each.title) for each in pieces)
        after, title = next((pair for pair in sizes if pair[0] <= budget * KIB), (None, "NONE FITS"))
        met &= after is not None and before > budget * KIB and wall < _LIMIT_SECONDS
        print(
            f"{model.name:<26}{len(model.operators):>9}{budget:>7}K{format_bytes(before):>13}"
            f"{format_bytes(after):>12}{wall:>8.1f}{cpu:>7.1f}{cpu / (middle[1] - start[1]):>18.1f}  {title}",
            flush=True,
        )
    print(f"One of the first {_PIECES_READ} fits, within {_LIMIT_SECONDS} s: {'met' if met else 'NOT met'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
