"""Built files beside Vela's `--optimise Size` on ethos-u55-128: arena, file size, cycles and compile time.

For the cycles, npuviz is given Vela's own arena, and both files are timed from their command streams.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import npuviz as nv
from benchmarks.common import PROGRAMS, SHARED, geometric_mean, quantised_models
from benchmarks.sram import LARGE, TARGET, vela_sizes

REPEATS = 3


def processor_seconds(*command: object) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    subprocess.run([str(word) for word in command], capture_output=True, check=False)
    return used() - before


def ratios(path: Path, target: str, folder: Path) -> dict[str, float]:
    size, output = ("--optimise", "Size"), folder / "built.tflite"
    vela = PROGRAMS / "vela", path, *nv.target(target).vela_args, *size, "--output-dir", folder
    build = PROGRAMS / "npuviz", "build", path, "--target", target, *size, "--no-verify", "--output", output
    turns = [(processor_seconds(*vela), processor_seconds(*build)) for _ in range(REPEATS)]
    vela_seconds, own_seconds = map(min, zip(*turns, strict=True))
    vela_file = folder / f"{path.stem}_vela.tflite"
    theirs, smallest = nv.compile(vela_file, target), nv.compile(output, target)
    planned = nv.compile(path, target, optimise="size")
    within = planned.with_optimise("performance").with_sram(max(theirs.sram_bytes, planned.sram_bytes))
    return {
        "arena": smallest.sram_bytes / theirs.sram_bytes,
        "file": output.stat().st_size / vela_file.stat().st_size,
        "cycles": nv.compile(within.build(verify=False), target).npu_cycles / theirs.npu_cycles,
        "smallest": smallest.npu_cycles / theirs.npu_cycles,
        "time": own_seconds / vela_seconds,
        "flash_bytes": planned.flash_bytes / output.stat().st_size,
        "npu_cycles": planned.npu_cycles / smallest.npu_cycles,
    }


def show(name: str, row: dict[str, float]) -> None:
    print(f"{name:32}" + "".join(f"{value:12.3f}" for value in row.values()), flush=True)


def main() -> None:
    vela, rows = vela_sizes(), []
    print("The last two columns are the plan's figures against the built file's. `smallest` is its cycles.")
    with tempfile.TemporaryDirectory() as folder:
        for path in quantised_models():
            if vela[path.stem] > LARGE and (len(sys.argv) == 1 or path.stem in sys.argv):
                rows.append(ratios(path, TARGET, Path(folder)))
                if len(rows) == 1:
                    print(" " * 32 + "".join(f"{name:>12}" for name in rows[0]))
                show(path.stem, rows[-1])
        show("geometric mean", {key: geometric_mean(row[key] for row in rows) for key in rows[0]})
        show("largest", {key: max(row[key] for row in rows) for key in rows[0]})
        yolo = SHARED / "vendors/yolov8n_coco_192.tflite"
        show("yolov8n_coco_192, ethos-u55-64", ratios(yolo, "ethos-u55-64", Path(folder)))


if __name__ == "__main__":
    main()
