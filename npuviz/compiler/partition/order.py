"""Orders nodes into the fewest alternating runs of NPU and CPU work.

With two devices the greedy order is the best: run everything that is ready on one device, then
switch. So only the device to start with is a choice. Stage 0 is always the NPU's and stage 1 the
CPU's, and so on in turn; an order that starts on the CPU leaves stage 0 empty.
"""

from collections.abc import Sequence

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops import Opaque

_CONTROL_FLOW = ("CALL", "IF", "WHILE")


def dependencies(graph: Graph) -> list[list[int]]:
    """For each node, the positions of the earlier nodes that it must follow."""
    last_toucher: dict[Tensor, int] = {}
    last_effect: list[int] = []
    result = []
    for position, node in enumerate(graph.nodes):
        inputs = node.runtime_inputs
        earlier = [last_toucher[tensor] for tensor in inputs if tensor in last_toucher]
        if _has_side_effects(node):
            earlier += last_effect
            last_effect = [position]
        # State changes in place, so even its readers keep their order.
        last_toucher.update((tensor, position) for tensor in inputs if tensor.stateful)
        last_toucher.update((tensor, position) for tensor in node.outputs)
        result.append(earlier)
    return result


def _has_side_effects(node: Node) -> bool:
    """A standard operator that npuviz cannot compute is still pure, unless it handles state or control."""
    op = node.op
    if not isinstance(op, Opaque) or op.custom or op.name in _CONTROL_FLOW or not node.outputs:
        return op.has_side_effects
    handles_state = any(tensor.stateful or tensor.dtype == "resource" for tensor in node.runtime_inputs)
    return handles_state or "RANDOM" in op.name or op.name == "MULTINOMIAL"


def earliest_stages(follows: Sequence[Sequence[int]], on_cpu: Sequence[bool]) -> list[int]:
    """Each node's stage: the fewest NPU stages, then the fewest in all, then the file's first device."""
    starts = (1, 0) if on_cpu and on_cpu[0] else (0, 1)
    return min((_stages_from(start, follows, on_cpu) for start in starts), key=_hand_overs)


def _stages_from(start: int, follows: Sequence[Sequence[int]], on_cpu: Sequence[bool]) -> list[int]:
    stages: list[int] = []
    for earlier, cpu in zip(follows, on_cpu, strict=True):
        ready = max((stages[position] for position in earlier), default=start)
        stages.append(ready + (ready + cpu) % 2)
    return stages


def _hand_overs(stages: Sequence[int]) -> tuple[int, int]:
    used = set(stages)
    return sum(stage % 2 == 0 for stage in used), len(used)


def latest_stages(follows: Sequence[Sequence[int]], earliest: Sequence[int]) -> list[int]:
    """How long each node could wait without adding a stage."""
    latest = [max(earliest, default=0)] * len(earliest)
    for position in reversed(range(len(earliest))):
        latest[position] -= (latest[position] - earliest[position]) % 2
        for earlier in follows[position]:
            latest[earlier] = min(latest[earlier], latest[position])
    return latest
