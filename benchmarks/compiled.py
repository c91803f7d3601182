"""Compiled files against their originals and against Vela.

python -m benchmarks.compiled vendors [FOLDER]   every compiled file there, by default the shared ones
python -m benchmarks.compiled vela [FOLDER]      SRAM and cycles against Vela's; FOLDER keeps its output
python -m benchmarks.compiled speed              a report, a simulation and the explorer, each against a peer
"""

import csv
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import npuviz as nv
from benchmarks.common import SHARED, quantised_models, read_csv
from tests import litert

NPUS = ("ethos-u55-128", "ethos-u65-512", *(f"ethos-u85-{macs}" for macs in (128, 256, 512, 1024, 2048)))
VELA = (sys.executable, "-m", "ethosu.vela")
RUNS = REPEATS = 3


def vendors(folder: str | Path = SHARED / "vendors") -> None:
    originals = {row["file"]: row["original"] for row in read_csv("vendors/SOURCES.csv")}
    originals["kws_micronet_vela_u85.cpp"] = "kws_micronet.tflite"
    print(f"{'file':44}{'NPU':15}{'layers':>7}{'SRAM':>10}{'NPU cycles':>12}  values")
    for path in sorted(Path(folder).iterdir()):
        try:
            if path.suffix == ".csv" or not (model := nv.load(path)).precompiled:
                continue
            result = nv.compile(model)
            original = path.with_name(originals.get(path.name) or path.name.replace("_vela", ""))
            values = same_values(result, original if original != path and original.exists() else None)
        except nv.NpuvizError as error:
            print(f"{path.name[:43]:44}{error}")
            continue
        figures = f"{len(result.layers):7}{result.sram_bytes:10}{result.npu_cycles:12}"
        print(f"{path.name[:43]:44}{result.compiled_for:15}{figures}  {values}", flush=True)


def same_values(result: nv.Result, original: Path | None) -> str:
    simulator = result.simulator(stop_at_custom=True)
    if original is None:
        stops = simulator.run(check=True, progress=False).stopped_at
        return f"no original; {f'stops at {result.operators[stops[0]].type}' if stops else 'runs'}"
    graph = nv.load(original).graph
    inputs = [litert.random_inputs(graph, seed) for seed in range(RUNS)]
    agree = [
        litert.agrees(output, reference[tensor.name])
        for values, reference in zip(
            inputs, litert.reference_runs(original.read_bytes(), inputs), strict=True
        )
        for tensor, output in zip(
            graph.outputs, simulator.run(values, check=True, progress=False).outputs, strict=True
        )
    ]
    return f"{sum(agree)} of {len(agree)} outputs equal LiteRT's"


def compiled_by_vela(source: Path, npu: str, folder: Path) -> tuple[Path, dict[str, str]] | None:
    """The file and its summary; None where Vela stops."""
    output = folder / npu / f"{source.stem}_vela.tflite"
    if not output.exists():
        subprocess.run(
            [*VELA, source, "--accelerator-config", npu, "--output-dir", folder / npu], capture_output=True
        )
    if not output.exists():
        return None
    with next(output.parent.glob(f"{source.stem}_summary_*.csv")).open(encoding="utf-8") as file:
        return output, next(csv.DictReader(file))


def vela(folder: str | None = None) -> None:
    groups = {"models": quantised_models(), "operator files": sorted(SHARED.glob("operators/*.tflite"))}
    with tempfile.TemporaryDirectory() as spare:
        for group, sources in groups.items():
            for npu in NPUS:
                against_vela(group, sources, npu, Path(folder or spare))


def against_vela(group: str, sources: list[Path], npu: str, folder: Path) -> None:
    ratios, other_sram = {}, []
    for source in sources:
        compiled = compiled_by_vela(source, npu, folder)
        if compiled is None or not (model := nv.load(compiled[0])).precompiled:
            continue
        summary = compiled[1]
        system = {option: summary[option] for option in ("system_config", "memory_mode")}
        result = nv.compile(model, nv.target(npu, **system))
        ratios[source.stem] = result.npu_cycles / float(summary["cycles_total"])
        if result.sram_bytes != (velas := round(float(summary["sram_memory_used"]) * 1024)):
            other_sram.append(f"{source.stem} ({result.sram_bytes} for {velas})")
    error = statistics.median(abs(ratio - 1) for ratio in ratios.values())
    low, high = (
        f"{ratios[name]:.2f} ({name})" for name in (min(ratios, key=ratios.get), max(ratios, key=ratios.get))
    )
    print(f"{npu}, {len(ratios)} of {len(sources)} {group}: median cycle error {error:.1%}, {low} to {high}")
    print(f"  SRAM differs in: {', '.join(other_sram) or 'none'}", flush=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(title: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    own, peer = map(min, zip(*((seconds(ours), seconds(theirs)) for _ in range(REPEATS)), strict=True))
    print(f"{title}: {own:.2f} s against {peer:.2f} s, ratio {own / peer:.2f}", flush=True)


def speed() -> None:
    source, npu = SHARED / "models/mobilenet_v2_224_int8.tflite", NPUS[0]
    with tempfile.TemporaryDirectory() as folder:
        path, _ = compiled_by_vela(source, npu, Path(folder))
        report = [sys.executable, "-m", "npuviz", "report", path]
        compile_again = [*VELA, source, "--accelerator-config", npu, "--output-dir", folder]
        race(
            "A report on a compiled MobileNetV2, against Vela's compile",
            lambda: subprocess.run(report, check=True, capture_output=True),
            lambda: subprocess.run(compile_again, check=True, capture_output=True),
        )
        simulator, peer = (
            nv.compile(path).simulator(),
            litert.reference_interpreter(source.read_bytes(), False),
        )
        inputs = litert.random_inputs(nv.load(source).graph)
        peer.set_tensor(peer.get_input_details()[0]["index"], inputs[0])
        print(f"The first simulation: {seconds(lambda: simulator.run(inputs, progress=False)):.2f} s")
        race(
            "Later ones, against LiteRT's reference kernels",
            lambda: simulator.run(inputs, progress=False),
            peer.invoke,
        )

        path, _ = compiled_by_vela(SHARED / "models/deeplabv3_dm05.tflite", npu, Path(folder))
        page, start = Path(folder, "deeplab.html"), time.perf_counter()
        result = nv.compile(path)
        result.save_html(page)
        took, operations = time.perf_counter() - start, sum(layer.operations for layer in result.layers)
        print(f"DeepLab's {operations:,} operations as a page of {page.stat().st_size:,} bytes: {took:.1f} s")


if __name__ == "__main__":
    {"vendors": vendors, "vela": vela, "speed": speed}[sys.argv[1]](*sys.argv[2:])
