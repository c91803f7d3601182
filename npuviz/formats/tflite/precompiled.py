"""Recognising files that Vela or the Edge TPU compiler has already compiled."""

from collections.abc import Sequence

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Precompiled

VELA_OPERATOR = ops.Opaque("ethos-u", custom=True)
_EDGE_TPU_OPERATOR = ops.Opaque("edgetpu-custom-op", custom=True)
# Vela's operator reads a command stream, the weights, the arena and a fast arena, and then the data.
_WEIGHTS_PORT, _ARENA_PORT = 1, 2


def find_precompiled(nodes: Sequence[Node]) -> Precompiled | None:
    if compiled := [node for node in nodes if node.op == VELA_OPERATOR]:
        arenas = {tensor for node in compiled if (tensor := node.optional_input(_ARENA_PORT))}
        weights = {tensor for node in compiled if (tensor := node.optional_input(_WEIGHTS_PORT))}
        return Precompiled(
            "Vela",
            tuple(node.sources[0] for node in compiled),
            arena_bytes=max((tensor.nbytes for tensor in arenas), default=None),
            weight_bytes=sum(tensor.nbytes for tensor in weights) if weights else None,
        )
    if compiled := [node for node in nodes if node.op == _EDGE_TPU_OPERATOR]:
        return Precompiled("Edge TPU compiler", tuple(node.sources[0] for node in compiled))
    return None


def precompiled_note(graph: Graph, precompiled: Precompiled) -> str:
    remaining = [node.type for node in graph.nodes if node.sources[0] not in precompiled.operators]
    facts = [f"{len(precompiled.operators)} compiled NPU operator{'s' * (len(precompiled.operators) != 1)}"]
    if precompiled.arena_bytes is not None:
        facts.append(f"an arena of {precompiled.arena_bytes:,} bytes")
    if precompiled.weight_bytes is not None:
        facts.append(f"{precompiled.weight_bytes:,} bytes of weights")
    kinds = ", ".join(dict.fromkeys(remaining))
    facts.append(f"{len(remaining)} left on the CPU ({kinds})" if remaining else "nothing left on the CPU")
    compiler = precompiled.compiler if precompiled.compiler == "Vela" else f"the {precompiled.compiler}"
    return (
        f"This file was already compiled by {compiler}: {', '.join(facts)}. "
        "For layers, cycles or another target, load the original model from before that step."
    )
