"""Agreement with the installed Vela on newly drawn single-operator cases.

python -m benchmarks.fresh_verdicts [FIRST_SEED [COUNT]]
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from ethosu.vela import vela

import npuviz as nv
from benchmarks.fresh_cases import fresh_case
from benchmarks.verdicts import Answer, report, vela_words
from npuviz.formats import tflite_bytes

_TARGETS = ("ethos-u55-128", "ethos-u85-256")
_TIMEOUT_SECONDS = 30


def _compile_quietly(path: Path, target: str) -> None:
    silence = os.open(os.devnull, os.O_WRONLY)
    for stream in (1, 2):
        os.dup2(silence, stream)
    sys.exit(vela.main([str(path), "--accelerator-config", target, "--output-dir", str(path.parent)]))


def real_vela_words(model: bytes, target: str) -> str:
    """Whether Vela puts all of the model on the "npu", some on the "cpu", or ends in an "error"."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.tflite")
        path.write_bytes(model)
        # A fork spares each case Vela's start-up, and contains its crashes.
        run = multiprocessing.get_context("fork").Process(target=_compile_quietly, args=(path, target))
        run.start()
        run.join(_TIMEOUT_SECONDS)
        failed = run.exitcode != 0
        run.kill()
        if failed:
            return "error"
        compiled = nv.load(path.with_name("case_vela.tflite"))
    return "npu" if all(operator.type == "CUSTOM" for operator in compiled.operators) else "cpu"


def _answer(seed: int, target: str) -> Answer:
    model = tflite_bytes(fresh_case(seed))
    (operator,) = nv.check(model, target).operators
    return Answer(f"seed {seed} ({operator.type})", real_vela_words(model, target), vela_words(operator))


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare verdicts with the installed Vela's on new cases.")
    parser.add_argument("first_seed", type=int, nargs="?", default=300_000)
    parser.add_argument("count", type=int, nargs="?", default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    met = [report(target, [_answer(seed, target) for seed in seeds]) for target in _TARGETS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
