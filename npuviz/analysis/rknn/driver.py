"""Builds one model with RKNN-Toolkit2, through its documented calls, and lets it print its log.

The toolkit's own Python runs this file, in a folder that holds the model and `job.json`. That Python
has no npuviz, and may be as old as 3.6.
"""

import json
import sys
from typing import Any

import numpy as np


def _calibration_list(inputs: Any) -> str:
    """One random sample. It gives the toolkit ranges to quantise with; placement does not depend on them."""
    generator = np.random.RandomState(0)
    names = []
    for number, entry in enumerate(inputs):
        high = 1 if entry["dtype"].startswith("float") else 2
        names.append(f"sample_{number}.npy")
        np.save(names[-1], generator.uniform(0, high, entry["shape"]).astype(entry["dtype"]))
    with open("samples.txt", "w") as listing:
        listing.write(" ".join(names) + "\n")
    return "samples.txt"


def build() -> int:
    """The toolkit's status: 0 when it built the model."""
    from rknn.api import RKNN

    with open("job.json") as file:
        job = json.load(file)
    toolkit = RKNN(verbose=True)
    toolkit.config(target_platform=job["platform"], **job["config"])
    load = toolkit.load_tflite if job["model"] == "model.tflite" else toolkit.load_onnx
    dataset = _calibration_list(job["calibrate"]) if job["calibrate"] else None
    status = load(job["model"], **job["load"]) or toolkit.build(
        do_quantization=bool(dataset), dataset=dataset
    )
    toolkit.release()
    return int(status or 0)


if __name__ == "__main__":
    sys.exit(1 if build() else 0)
