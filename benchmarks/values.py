"""`quantisation_error` on one image, as a ratio to the time of LiteRT's reference kernels: at most 4."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Read when NumPy is imported.

import sys
import time

import numpy as np

import npuviz as nv
from benchmarks.common import SHARED
from tests.litert import reference_interpreter

_MODELS = ("models/mobilenet_v2_224_int8", "models/mobilenet_v2_from_pytorch")
_REPEATS = 3
_MOST = 4


def least_seconds(work):
    """Processor time, so that threads count in full and other programs count little."""
    times = []
    for _ in range(_REPEATS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main():
    ratios = []
    pixels = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    print("| Model | npuviz (s) | LiteRT (s) | Ratio |\n|---|--:|--:|--:|")
    for name in _MODELS:
        path = SHARED / f"{name}.tflite"
        ours = least_seconds(lambda path=path: nv.quantisation_error(path, pixels, progress=False))
        theirs = least_seconds(reference_interpreter(path.read_bytes(), keep_tensors=False).invoke)
        ratios.append(ours / theirs)
        print(f"| {path.stem} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |")
    return int(max(ratios) > _MOST)


if __name__ == "__main__":
    sys.exit(main())
