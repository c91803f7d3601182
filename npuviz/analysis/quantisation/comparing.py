"""One sample through the quantised network and through float, an operator at a time.

                     float inputs ──► twin ──► `expected`, which the user's reference replaces if it can
    quantised inputs ─┬─ dequantised ► twin ──► `alone`
                      └────────► reference kernel ──► `stored`

`stored` less the reference is the error so far. `stored` less `alone` is what this operator's own rounding
and clipping add. `expected` less the user's reference is what its rounded weights add.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from npuviz.analysis.quantisation.reference import Reference
from npuviz.analysis.quantisation.twin import Twin
from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.simulator.custom import unreachable
from npuviz.compiler.simulator.inputs import Sample


class Compared(NamedTuple):
    """One output of one operator. All but `stored` are real values."""

    node: Node
    tensor: Tensor
    stored: Array
    quantised: Array
    reference: Array
    alone: Array
    weight_error: Array | None


class _Held(NamedTuple):
    stored: Array
    quantised: Array
    reference: Array


def uncomputable(twin: Twin) -> set[Node]:
    """Operators that npuviz has no kernel for, and all that depend on them."""
    nodes = twin.graph.nodes
    return unreachable(nodes, {node for node in nodes if isinstance(node.op, ops.Opaque)})[0]


def compare_sample(twin: Twin, reference: Reference | None, sample: Sample) -> Iterator[Compared]:
    """From fresh state. A tensor is dropped after its last use."""
    graph, skipped = twin.graph, uncomputable(twin)
    held: dict[Tensor, _Held] = {}
    for tensor, stored, real in zip(graph.inputs, sample.stored, sample.real, strict=True):
        quantised = twin.real(tensor, stored)
        held[tensor] = _Held(stored, quantised, quantised if real is None else real)
    if reference:
        reference.run([held[tensor].reference for tensor in graph.inputs])
    uses = Counter(tensor for node in graph.nodes for tensor in node.runtime_inputs)
    for node in (node for node in graph.nodes if node not in skipped):
        inputs = [(held.get(tensor) or _first(twin, tensor)) if tensor else None for tensor in node.inputs]
        yield from _run(twin, reference, node, inputs, held)
        for tensor in node.runtime_inputs:
            uses[tensor] -= 1
            if not uses[tensor]:
                held.pop(tensor, None)


def _first(twin: Twin, tensor: Tensor) -> _Held:
    real = twin.first_value(tensor)
    return _Held(ops.initial_state(tensor), real, real)


def _run(
    twin: Twin,
    reference: Reference | None,
    node: Node,
    inputs: Sequence[_Held | None],
    held: dict[Tensor, _Held],
) -> Iterator[Compared]:
    results = zip(
        (*node.outputs, *map(node.input, node.op.state_ports)),
        ops.run_node(node, [each and each.stored for each in inputs]),
        twin.run(node, [each and each.reference for each in inputs]),
        twin.run(node, [each and each.quantised for each in inputs]),
        strict=True,
    )
    for tensor, stored, expected, alone in results:
        is_compared = tensor in node.outputs and twin.is_real(tensor) and tensor.size
        truth, weight_error = expected, None
        if reference and is_compared:
            has_weights = twin.has_quantised_constants(node)
            if (found := reference.values_for(node, tensor, expected)) is not None:
                truth, weight_error = found, expected - found if has_weights else None
        held[tensor] = _Held(stored, twin.real(tensor, stored), truth)
        if is_compared:
            yield Compared(node, tensor, *held[tensor], alone, weight_error)
