"""`npuviz report` with the whole frontier against one Vela compile, as whole processes taking turns."""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import npuviz as nv
from benchmarks.common import PROGRAMS, SHARED, geometric_mean, quantised_models

REPEATS = 3


def seconds(command: list) -> float:
    start = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True)
    # 1 is the verdict on a model that TFLite Micro cannot load.
    assert finished.returncode in (0, 1) and "Traceback" not in finished.stderr, finished.stderr
    return time.perf_counter() - start


def race(model: Path, target: nv.Target, folder: str) -> tuple[float, float]:
    report = [PROGRAMS / "npuviz", "report", model, "--target", target.name]
    vela = [PROGRAMS / "vela", model, *target.vela_args, "--output-dir", folder]
    ours, theirs = zip(*((seconds(report), seconds(vela)) for _ in range(REPEATS)), strict=True)
    return min(ours), min(theirs)


def main(target_name: str = "ethos-u55-128") -> None:
    target, ratios = nv.target(target_name), []
    print(f"{'model':28}{'npuviz':>8}{'Vela':>8}  ratio")
    with tempfile.TemporaryDirectory() as folder:
        for model in quantised_models():
            ours, theirs = race(model, target, folder)
            ratios.append(ours / theirs)
            print(f"{model.stem:28}{ours:7.2f}s{theirs:7.2f}s  {ratios[-1]:.2f}", flush=True)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")

    result = nv.compile(SHARED / "models/mobilenet_v2_224_int8.tflite", target)
    for what, work in {"": lambda picked: picked, " and every table": nv.Result.to_dict}.items():
        slowest = max(
            timeit.timeit(lambda size=point.sram_bytes, work=work: work(result.with_sram(size)), number=1)
            for point in result.frontier
        )
        print(f"MobileNetV2, with_sram{what}: at most {slowest * 1000:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
