"""Placement in a file that a vendor's compiler has already partitioned."""

from npuviz.compiler.ir import Graph, Precompiled
from npuviz.compiler.partition.placement import Placement
from npuviz.compiler.targets.ruling import Level, Reason, Ruling
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError


def place_precompiled(
    graph: Graph, compiled: Precompiled, target: Target, pinned: frozenset[int]
) -> Placement:
    """Compiled code is on the NPU that it was compiled for, and everything else is on the CPU."""
    if clash := pinned.intersection(compiled.operators):
        raise NpuvizError(
            f"Operator {min(clash)} is code that {compiled.compiler} compiled for an NPU, so cpu= cannot "
            "move it. Load the model as it was before it was compiled."
        )
    code = {node for node in graph.nodes if set(node.sources).intersection(compiled.operators)}
    accepted = Ruling(warnings=tuple(filter(None, [why_it_does_not_run(compiled, target)])))
    left = Reason(
        "precompiled",
        f"{compiled.compiler} left it on the CPU when it compiled this file.",
        "outside the compiled code",
        "inside the compiled code",
        "Load the model as it was before it was compiled, to see what would move it.",
    )
    # The rules are about TFLite's operators, and know nothing of ExecuTorch's kernels.
    judge = target.rules.judge if compiled.kernels is None else lambda node: Ruling(Level.UNSUPPORTED)
    placement = Placement(graph, {node: accepted if node in code else judge(node) for node in graph.nodes})
    placement.keep_on_cpu([node for node in graph.nodes if node not in code], left)
    return placement


def why_it_does_not_run(compiled: Precompiled, target: Target) -> str | None:
    """None if the target has the NPU that the file is for."""
    if not compiled.operators or (compiled.npu and compiled.npu == target.npu):
        return None
    own = target.name if target.npu in (None, target.name) else f"{target.name}, which has an {target.npu}"
    if compiled.npu:
        return f"This file is compiled for {compiled.npu}, so it does not run on {own}."
    backends = ", ".join(name for name in compiled.kernels or () if "::" not in name)
    return f"This file is compiled for {backends or 'an Edge TPU'}, so it does not run on {own}."
