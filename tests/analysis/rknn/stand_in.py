"""Takes the place of the `rknn.api` module. It checks its calls, and then does what RKNN_STAND_IN says."""

import json
import os
import time
from pathlib import Path

import numpy as np


class RKNN:
    def __init__(self, verbose):
        assert verbose
        self._calls = {}

    def config(self, **options):
        self._calls["config"] = options

    def load_onnx(self, model, **options):
        self._calls["load"] = {"head": Path(model).read_bytes()[:1].hex(), **options}
        return 0

    def load_tflite(self, model):
        self._calls["load"] = {"head": Path(model).read_bytes()[4:8].decode()}
        return 0

    def build(self, do_quantization, dataset):
        assert do_quantization == bool(dataset)
        names = Path(dataset).read_text().split() if dataset else []
        self._calls["samples"] = [np.load(name).shape for name in names]
        folder = Path(os.environ["RKNN_STAND_IN"])
        (folder / "calls.json").write_text(json.dumps({**self._calls, "folder": os.getcwd()}))
        Path("litter.onnx").touch()
        script = (folder / "script").read_text()
        if script == "abort":
            os.abort()
        if script == "hang":
            time.sleep(60)
        if script == "raise":
            raise ValueError("Traceback (most recent call last):\n  File 'somewhere'\nKeyError: 'Det'")
        print(script)
        return -1 if script.removeprefix("\x1b[1;31m").startswith("E") else 0

    def release(self):
        pass
