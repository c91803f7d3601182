"""The `npuviz` program: `cli.main`, in a process that is tuned for one short job."""

import gc
import os
import signal
import sys

from npuviz.cli import main
from npuviz.cli.output import TERMINATED

_ALLOCATIONS_BETWEEN_COLLECTIONS = 1_000_000


def run() -> None:
    # Threads only slow down the small matrices of a stripe, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Nearly all that a compile allocates lives to the end, so looking for garbage is time lost.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # An exception, so that `finally` blocks stop subprocesses and remove unfinished files.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    code = main()
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    run()
