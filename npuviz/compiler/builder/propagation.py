"""Quantisation, passed both ways through the operators that have none of their own."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Quantisation, Tensor
from npuviz.errors import NpuvizError

QUANTISED_TYPES = ("int8", "uint8", "int16")
_SELECTIONS = (ops.Maximum, ops.Minimum, ops.ReduceMax, ops.ReduceMin)


def keeps_quantisation(op: ops.Op) -> bool:
    """The operator only moves or selects stored values."""
    return op.carries_quantisation or isinstance(op, _SELECTIONS)


def tied_inputs(node: Node) -> tuple[Tensor, ...]:
    """The inputs that share their quantisation with the node's outputs."""
    if not (keeps_quantisation(node.op) and node.output.dtype in QUANTISED_TYPES):
        return ()
    return tuple(tensor for tensor in node.inputs if tensor and tensor.dtype == node.output.dtype)


def propagate_quantisation(graph: Graph) -> Graph:
    """The graph with unknown quantisations filled in from producers, and failing that from consumers.

    A known quantisation never changes. A tensor that would need two is an error that names it.
    """
    propagation = _Propagation(graph)
    # An operator waits for all the tensors on one side. Only when nothing else moves will some do.
    while propagation.sweep(patient=True) or propagation.sweep(patient=False):
        pass
    found = {tensor: replace(tensor, quantisation=value) for tensor, value in propagation.found.items()}
    return graph.substituted(found) if found else graph


class _Propagation:
    def __init__(self, graph: Graph) -> None:
        self.found: dict[Tensor, Quantisation] = {}
        self._links = [(inputs, node.outputs) for node in graph.nodes if (inputs := tied_inputs(node))]

    def sweep(self, patient: bool) -> bool:
        """Goes forwards and then backwards once, and tells whether it learnt anything."""
        before = len(self.found)
        self._links = [link for link in self._links if not all(map(self._known, link[0] + link[1]))]
        for inputs, outputs in self._links:
            offers = self._offers(inputs, patient)
            # A concatenation of unlike inputs may yet learn its own quantisation from a consumer.
            if offers and (len(offers) == 1 or not patient):
                self._assign([tensor for tensor in outputs if not self._known(tensor)], offers)
        open_inputs = {tensor for inputs, _ in self._links for tensor in inputs if not self._known(tensor)}
        for inputs, outputs in reversed(self._links):
            if offers := self._offers(outputs, patient):
                self._assign([tensor for tensor in inputs if tensor in open_inputs], offers)
        return len(self.found) > before

    def _known(self, tensor: Tensor) -> Quantisation | None:
        return tensor.quantisation or self.found.get(tensor)

    def _offers(self, tensors: Sequence[Tensor], patient: bool) -> list[Quantisation]:
        offers = dict.fromkeys(map(self._known, tensors))
        if patient and None in offers:
            return []
        # Per-channel scales do not survive a change of shape.
        return [offer for offer in offers if offer and not offer.per_channel]

    def _assign(self, tensors: Sequence[Tensor], offers: Sequence[Quantisation]) -> None:
        for tensor in tensors:
            held = self.found.setdefault(tensor, offers[0])
            if other := next((offer for offer in offers if offer != held), None):
                raise NpuvizError(
                    f"Tensor {tensor.name!r} would need both {_describe(held)} and {_describe(other)}. "
                    "Give its neighbours one quantisation, or put a QUANTIZE between them."
                )


def _describe(quantisation: Quantisation) -> str:
    return f"scale {quantisation.scale:.8g}, zero point {quantisation.zero_point}"
