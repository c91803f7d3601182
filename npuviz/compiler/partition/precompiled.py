"""Placement in a file that a vendor's compiler has already partitioned."""

from npuviz.compiler.ir import Graph, Precompiled
from npuviz.compiler.partition.placement import Placement
from npuviz.compiler.targets.target import Target
from npuviz.compiler.targets.verdict import Reason, Verdict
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
    accepted = Verdict(warnings=_mismatch(compiled, target))
    placement = Placement(
        graph, {node: accepted if node in code else target.rules.judge(node) for node in graph.nodes}
    )
    left = Reason(
        "precompiled",
        f"{compiled.compiler} left it on the CPU when it compiled this file.",
        "outside the compiled code",
        "inside the compiled code",
        "Load the model as it was before it was compiled, to see what would move it.",
    )
    placement.keep_on_cpu([node for node in graph.nodes if node not in code], left)
    return placement


def _mismatch(compiled: Precompiled, target: Target) -> tuple[str, ...]:
    if compiled.compiler == "Vela" and target.npu:
        return ("This compiled code runs only on the Ethos-U configuration that Vela was given.",)
    return (f"{compiled.compiler} compiled this code for another NPU; it does not run on {target.name}.",)
