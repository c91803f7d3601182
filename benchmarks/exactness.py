"""Simulated schedules against LiteRT's reference kernels: every shared case and model, on every family."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

import npuviz as nv
from benchmarks.common import SHARED, quantised_models
from npuviz.compiler.ir import Array, Graph
from npuviz.compiler.ops.running import run_node
from npuviz.compiler.targets.ethos_u.lowering import rounding_tolerance
from npuviz.compiler.targets.ethos_u.lowering.primitives import HardwareOp
from tests.litert import agrees, random_inputs, reference_tensors

TARGETS = ("ethos-u55-128", "ethos-u65-256", "ethos-u85-256", "ethos-n78", "rk3588")
NO_REFERENCE = "resize_bilinear_035"
"""LiteRT reads past its input in this case."""
FLOAT32_SHARE, FLOAT16_SHARE = 1e-4, 0.04
"""Of a tensor's largest value. Rockchip runs hybrid layers in float16 too, where LiteRT rounds to 8 bits."""

Trial = tuple[nv.Model, list[Array], dict[str, Array]]
"""A model, its inputs, and the tensors that LiteRT computes from them."""


def whole_file(path: Path) -> Trial:
    model = nv.load(path)
    inputs = random_inputs(model.graph)
    reference = reference_tensors(path.read_bytes(), inputs)
    return model, inputs, {name: values for name, values in reference.items() if NO_REFERENCE not in name}


def single_cases(path: Path) -> Iterator[Trial]:
    """Each operator of the file as a model of its own, so that it alone decides the schedule."""
    model, inputs, reference = whole_file(path)
    fed = dict(zip(model.inputs, inputs, strict=True))
    for node in model.graph.nodes:
        if node.output.name in reference:
            sources = tuple(dict.fromkeys(node.runtime_inputs))
            graph = Graph(node.output.name, (node,), sources, node.outputs).renumbered()
            expected = {tensor.name: reference[tensor.name] for tensor in node.outputs}
            yield nv.Model(graph), [fed[tensor] for tensor in sources], expected


def differences(result: nv.Result, run: nv.Run, reference: dict[str, Array]) -> list[str]:
    """The tensors that differ from LiteRT's by more than the hardware's declared roundings.

    A rounding changes what later operators read. Those are compared with their reference kernel on the
    values that they really read.
    """
    halved = any(tensor.dtype == "float16" for node in result.support.graph.nodes for tensor in node.outputs)
    share = FLOAT16_SHARE if halved else FLOAT32_SHARE
    compared = (name for name in run.tensors if name in reference)
    wrong = [name for name in compared if not agrees(run.tensors[name], reference[name], share)]
    if not (wrong and result.target.npu):
        return wrong
    graph, unexplained = result.passes[-1].after, []
    for name in wrong:
        node = graph.producer(graph.tensors[name]).node
        expected = reference[name]
        if any(tensor.name in wrong for tensor in node.runtime_inputs):
            fed = dict(zip(graph.inputs, run.inputs, strict=True))
            inputs = [
                tensor and run.tensors.get(tensor.name, fed.get(tensor, tensor.data))
                for tensor in node.inputs
            ]
            expected = run_node(node, inputs)[node.outputs.index(graph.tensors[name])]
        error = np.abs(run.tensors[name].astype(np.float64) - expected).max()
        steps = result.target.lower(node) if node.device == "npu" else ()
        is_lowered = any(isinstance(step.op, HardwareOp) for step in steps)
        if not error <= (rounding_tolerance(node) if is_lowered else 0):
            unexplained.append(name)
    return unexplained


def compare(trial: Trial, targets: Sequence[str]) -> tuple[Counter[str], list[str]]:
    """Counts and faults, over the smallest, a middle and the fastest schedule on each target."""
    model, inputs, reference = trial
    counts, faults = Counter[str](), []
    for target in targets:
        compiled = nv.compile(model, target)
        last = len(compiled.frontier) - 1
        expected = reference.keys() & compiled.passes[-1].after.tensors.keys()
        for point in sorted({0, last // 2, last}):
            where = f"{model.name} on {target}, point {point}"
            try:
                run = compiled.at_point(point).simulate(
                    inputs, keep=True, check=True, stop_at_custom=True, progress=False
                )
            except nv.NpuvizError as error:
                faults.append(f"{where}: {error}")
                continue
            wrong = [*(expected - run.tensors.keys()), *differences(compiled, run, reference)]
            faults += [f"{where}: {name} differs" for name in sorted(wrong)]
            counts.update(schedules=1, tensors=len(expected))
    return counts, faults


def _report(title: str, trials: Iterable[Trial]) -> int:
    totals = Counter(models=0, schedules=0, tensors=0, faults=0)
    for trial in trials:
        counts, faults = compare(trial, TARGETS)
        totals.update(counts, models=1, faults=len(faults))
        for fault in faults[:3]:
            print(f"  {fault}")
    print(f"{title}: " + ", ".join(f"{count:,} {what}" for what, count in totals.items()), flush=True)
    return totals["faults"]


def main() -> int:
    models, files = quantised_models(), sorted(SHARED.glob("operators/*.tflite"))
    floats = [SHARED / f"models/{name}.tflite" for name in ("mlperf_resnet8_float", "mlperf_kws_hybrid")]
    faults = [
        _report("Single cases", (case for path in files for case in single_cases(path))),
        _report("Files of cases", map(whole_file, files)),
        _report("Quantised models", map(whole_file, models)),
        _report("Float and hybrid models", map(whole_file, floats)),
    ]
    return int(any(faults))


if __name__ == "__main__":
    sys.exit(main())
