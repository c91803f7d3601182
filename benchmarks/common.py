"""What the benchmarks share: the public models, and the vendors' recorded answers."""

import csv
import os
import sys
from pathlib import Path
from statistics import geometric_mean

__all__ = ["PROGRAMS", "SHARED", "geometric_mean", "quantised_models", "read_csv"]

SHARED = Path(os.environ.get("NPUVIZ_SHARED", Path(__file__).resolve().parents[2] / "shared")).resolve()
PROGRAMS = Path(sys.executable).parent

_NOT_QUANTISED = {"mlperf_resnet8_float", "mlperf_kws_hybrid"}
_PRECOMPILED = {"person_detect_vela", "mobilenet_v1_edgetpu"}


def quantised_models() -> list[Path]:
    """The TFLite models that an NPU's compiler would be given."""
    paths = sorted(SHARED.glob("models/*.tflite"))
    if not paths:
        raise SystemExit(f"No models in {SHARED}; set NPUVIZ_SHARED to their folder.")
    return [path for path in paths if path.stem not in _NOT_QUANTISED | _PRECOMPILED]


def read_csv(relative: str) -> list[dict[str, str]]:
    with (SHARED / relative).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
