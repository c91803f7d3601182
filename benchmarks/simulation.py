"""The time to simulate MobileNetV2 on one thread, as a ratio to LiteRT's reference kernels."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # Read when NumPy is imported.

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

import npuviz as nv
from benchmarks.common import SHARED
from tests.litert import random_inputs, reference_interpreter

_MODEL = SHARED / "models/mobilenet_v2_224_int8.tflite"
_ROUNDS = 7
_SCHEDULES = {"fastest": ("performance", 1.0), "smallest": ("size", 2.0)}
"""The goal that picks each, and the most that its ratio may be."""


def _cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> int:
    model = nv.load(_MODEL)
    inputs = random_inputs(model.graph)
    interpreter = reference_interpreter(_MODEL.read_bytes(), keep_tensors=False)
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], inputs[0])
    print("Median CPU seconds. Every run decodes the weights and prepares the kernels afresh.")
    print("A result's first run also emits its commands.")
    missed = False
    for name, (goal, most) in _SCHEDULES.items():
        result = nv.compile(model, "ethos-u55-128", optimise=goal)
        runs = {
            "LiteRT": interpreter.invoke,
            "first": lambda result=result: replace(result).simulate(inputs, progress=False),
            "later": partial(result.simulate, inputs, progress=False),
            "checked": partial(result.simulate, inputs, progress=False, check=True),
        }
        # Taking turns lets a change in the machine's load fall on all alike.
        rounds = [{what: _cpu_seconds(run) for what, run in runs.items()} for _ in range(_ROUNDS)]
        seconds = {what: median(each[what] for each in rounds) for what in runs}
        print(f"{name}: {len(result.commands):,} commands")
        for what, taken in seconds.items():
            limit = f" (at most {most:.0f}x)" if what == "first" else ""
            print(f"  {what:<9}{taken:.3f}  {taken / seconds['LiteRT']:.2f}x{limit}")
        missed |= seconds["first"] > most * seconds["LiteRT"]
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
