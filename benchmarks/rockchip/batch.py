"""Run by the toolkit's Python: builds the job in each folder named on standard input, and saves its log.

The toolkit takes seconds to import and aborts on some models, so it is imported once and each job is a fork.
"""

import gc
import importlib
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path

import rknn.api  # noqa: F401

_SECONDS_FOR_A_JOB = 1800

if __name__ == "__main__":
    build = runpy.run_path(sys.argv[1])["build"]
    folders = [Path(line) for line in sys.stdin.read().splitlines()]
    if any((folder / "model.tflite").exists() for folder in folders):
        importlib.import_module("tensorflow")
    gc.freeze()
    for folder in folders:
        given = set(folder.iterdir())
        if not (child := os.fork()):
            os.chdir(folder)
            log = os.open("partial.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1)
            os.dup2(log, 2)
            signal.alarm(_SECONDS_FOR_A_JOB)
            try:
                build()
            except BaseException:
                traceback.print_exc()
            sys.stdout.flush()
            os._exit(0)
        os.waitpid(child, 0)
        (folder / "partial.log").rename(folder / "build.log")
        for litter in set(folder.glob("*.onnx")) - given:
            litter.unlink()
