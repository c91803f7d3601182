"""Placement and memory against RKNN-Toolkit2, whose Python NPUVIZ_RKNN_PYTHON names.

    python -m benchmarks.rockchip cases --cache FOLDER
    python -m benchmarks.rockchip models --cache FOLDER [MORE_MODELS...]

The toolkit's logs are kept in the cache, so a second run needs no toolkit and takes seconds.
The target is 90% on each chip: of whole cases, and of the operators of the public models. `scoring.py`
defines these measures and the stricter ones that are printed beside them.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import onnx

import npuviz as nv
from benchmarks.common import SHARED
from benchmarks.rockchip import cases, scoring
from npuviz.analysis.rknn.log import complaint_in, read_log
from npuviz.analysis.rknn.runner import DRIVER, write_job

CHIPS = ("rk3588", "rk3566", "rk3576", "rv1106")
TARGET = 0.9
_ZOO = Path(onnx.__file__).parent / "backend/test/data/light"
_TFLITE_MODELS = (
    *("deeplabv3_dm05", "mcunet_detection", "micro_speech", "mlperf_resnet8_float", "movenet_lightning"),
    *("mobilenet_v1_075_192_uint8", "mobilenet_v2_224_int8", "mobilenet_v2_from_pytorch", "mlperf_resnet8"),
)
MODELS = (
    SHARED / "models/ultraface_rfb_320.onnx",
    *(_ZOO / f"light_{name}.onnx" for name in ("shufflenet", "squeezenet")),
    *(SHARED / f"models/{name}.tflite" for name in _TFLITE_MODELS),
    *(SHARED / f"vendors/{name}.tflite" for name in ("ad_medium", "kws_micronet", "yolov8n_coco_192")),
)


class Trial(NamedTuple):
    result: nv.Result
    folder: Path


def _trial(name: str, model: nv.Model, chip: str, in_float: bool, cache: Path) -> Trial:
    """A float model is built in float16 if `in_float` and the chip has that, and else in int8."""
    quantise = None if in_float and chip not in ("rv1103", "rv1106") else "int8"
    return Trial(nv.compile(model, chip, quantise=quantise), cache / f"{name}-{chip}-{quantise or 'as_is'}")


def _build(trials: list[Trial]) -> None:
    missing = [trial for trial in trials if not (trial.folder / "build.log").exists()]
    if not missing:
        return
    if not (python := os.environ.get("NPUVIZ_RKNN_PYTHON")):
        sys.exit("Set NPUVIZ_RKNN_PYTHON to the Python that has RKNN-Toolkit2.")
    for trial in missing:
        trial.folder.mkdir(parents=True, exist_ok=True)
        write_job(trial.result, trial.folder)
    with tempfile.TemporaryDirectory() as litter:
        subprocess.run(
            [python, Path(__file__).with_name("batch.py"), DRIVER],
            input="\n".join(str(trial.folder) for trial in missing),
            text=True,
            check=True,
            env=os.environ | {"PYTHONPATH": "", "OMP_NUM_THREADS": "1", "TMPDIR": litter},
        )


def _score(trial: Trial, verbose: bool) -> scoring.Score | None:
    text = (trial.folder / "build.log").read_text(errors="replace")
    score = scoring.score(trial.result, read_log(text))
    if not score:
        print(f"  {trial.folder.name}: the toolkit failed: {complaint_in(text)}")
    elif verbose or not score.whole_model:
        print(
            f"  {trial.folder.name}: {score.agreeing} of {score.placed} agree, DRAM {score.dram_ratio:.2f}.",
            ", ".join(score.differing[:4]),
        )
    return score


def _main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("cases", "models"))
    parser.add_argument("more", nargs="*", type=Path, help="more models")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs=2, default=(600, 604), metavar=("FIRST", "END"))
    parser.add_argument("--chips", nargs="+", default=CHIPS)
    arguments = parser.parse_intermixed_args()
    is_public = arguments.part == "models"
    if is_public:
        models = {path.stem: nv.load(path) for path in (*MODELS, *arguments.more)}
    else:
        drawn = ((kind, seed) for seed in range(*arguments.seeds) for kind in cases.KINDS)
        models = {
            f"{kind}-{seed}": nv.load(cases.draw(kind, seed).SerializeToString()) for kind, seed in drawn
        }
    cache = arguments.cache.resolve()
    trials = {
        chip: [
            _trial(name, model, chip, is_public or random.Random(f"{name} {chip}").random() < 0.5, cache)
            for name, model in models.items()
        ]
        for chip in arguments.chips
    }
    _build([trial for of_chip in trials.values() for trial in of_chip])
    scores = {chip: [_score(trial, is_public) for trial in of_chip] for chip, of_chip in trials.items()}
    scoring.print_table(scores)
    share = scoring.share_of_operators if is_public else scoring.share_of_models
    return all(share([each for each in of_chip if each]) >= TARGET for of_chip in scores.values())


if __name__ == "__main__":
    sys.exit(not _main())
