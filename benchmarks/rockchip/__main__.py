"""Placement and memory against RKNN-Toolkit2, whose Python NPUVIZ_RKNN_PYTHON names.

    python -m benchmarks.rockchip cases --seeds 100 104 --cache FOLDER
    python -m benchmarks.rockchip models --cache FOLDER [MORE_MODELS...]

The toolkit's logs are kept in the cache, so a second run needs no toolkit and takes seconds.
"""

import argparse
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

import onnx

import npuviz as nv
from benchmarks.common import SHARED
from benchmarks.rockchip import cases
from npuviz.analysis.rknn.log import complaint_in, read_log
from npuviz.analysis.rknn.runner import DRIVER, figures_of, write_job

CHIPS = ("rk3588", "rk3566", "rk3576", "rv1106")
TARGET = 0.9
_ZOO = Path(onnx.__file__).parent / "backend/test/data/light"
MODELS = (
    *(SHARED / f"models/{name}.tflite" for name in ("mcunet_detection", "micro_speech", "mlperf_resnet8")),
    *(
        SHARED / f"models/mobilenet_{name}.tflite"
        for name in ("v1_075_192_uint8", "v2_224_int8", "v2_from_pytorch")
    ),
    *(SHARED / f"vendors/{name}.tflite" for name in ("ad_medium", "kws_micronet")),
    _ZOO / "light_shufflenet.onnx",
)


class Trial(NamedTuple):
    name: str
    result: nv.Result
    folder: Path


def _trial(name: str, model: nv.Model, chip: str, in_float: bool, cache: Path) -> Trial:
    """A float model is built in float16 if `in_float` and the chip has that, and else in int8."""
    quantise = None if in_float and chip not in ("rv1103", "rv1106") else "int8"
    return Trial(
        name, nv.compile(model, chip, quantise=quantise), cache / f"{name}-{chip}-{quantise or 'as_is'}"
    )


def _build(trials: list[Trial]) -> None:
    missing = [trial for trial in trials if not (trial.folder / "build.log").exists()]
    if not missing:
        return
    if not (python := os.environ.get("NPUVIZ_RKNN_PYTHON")):
        sys.exit("Set NPUVIZ_RKNN_PYTHON to the Python that has RKNN-Toolkit2.")
    for trial in missing:
        trial.folder.mkdir(parents=True, exist_ok=True)
        write_job(trial.result, trial.folder)
    subprocess.run(
        [python, Path(__file__).with_name("batch.py"), DRIVER],
        input="\n".join(str(trial.folder) for trial in missing),
        text=True,
        check=True,
        env=os.environ | {"PYTHONPATH": "", "OMP_NUM_THREADS": "1"},
    )


def _score(trials: list[Trial], verbose: bool) -> bool:
    """A model agrees if each operator with a layer is on the same device, and both or neither use the CPU."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    memory = defaultdict(list)
    for name, result, folder in trials:
        chip, text = result.target.name, (folder / "build.log").read_text(errors="replace")
        count, log = counts[chip], read_log(text)
        if log.internal_bytes is None or log.weight_bytes is None:
            count["not built"] += 1
            print(f"  {folder.name}: the toolkit failed: {complaint_in(text)}")
            continue
        figures, ours = figures_of(result, log), [each.placement for each in result.operators]
        placed = [each for each in figures.operators if each.placement]
        wrong = [each.index for each in placed if each.placement != ours[each.index]]
        agrees = not wrong and ("cpu" in ours) == bool(figures.cpu_operators)
        count.update(
            built=1,
            agree=agrees,
            strict=("cpu" in ours) == any(layer.device == "cpu" for layer in log.layers),
            loads=figures.loads == (not result.support.load_failures),
            operators=len(placed),
            right=len(placed) - len(wrong),
        )
        memory[chip].append(result.dram_bytes / (log.internal_bytes + log.weight_bytes))
        if verbose or not agrees:
            differing = ", ".join(f"#{at} {result.operators[at].type} ({ours[at]} here)" for at in wrong[:4])
            print(f"  {name} on {chip}: {len(placed) - len(wrong)} of {len(placed)} agree. {differing}")
    print("chip    built  not  whole model  operators  any CPU layer  loads  DRAM ratio")
    for chip, count in counts.items():
        shares = (count["agree"], count["strict"], count["loads"])
        whole, strict, loads = (share / count["built"] for share in shares)
        print(
            f"{chip:8}{count['built']:5}{count['not built']:5}{whole:13.1%}"
            f"{count['right'] / count['operators']:11.1%}{strict:15.1%}{loads:7.0%}"
            f"{median(memory[chip]):12.2f}"
        )
    measure = ("right", "operators") if verbose else ("agree", "built")
    return all(count[measure[0]] >= TARGET * count[measure[1]] for count in counts.values())


def _main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("cases", "models"))
    parser.add_argument("more", nargs="*", type=Path, help="more models")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 104), metavar=("FIRST", "END"))
    parser.add_argument("--chips", nargs="+", default=CHIPS)
    arguments = parser.parse_intermixed_args()
    if arguments.part == "cases":
        drawn = ((kind, seed) for seed in range(*arguments.seeds) for kind in cases.KINDS)
        models = {
            f"{kind}-{seed}": nv.load(cases.draw(kind, seed).SerializeToString()) for kind, seed in drawn
        }
    else:
        models = {path.stem: nv.load(path) for path in (*MODELS, *arguments.more)}
    trials = [
        _trial(
            name, model, chip, arguments.part == "models" or (at + turn) % 2 == 0, arguments.cache.resolve()
        )
        for at, (name, model) in enumerate(models.items())
        for turn, chip in enumerate(arguments.chips)
    ]
    _build(trials)
    return _score(trials, verbose=arguments.part == "models")


if __name__ == "__main__":
    sys.exit(not _main())
