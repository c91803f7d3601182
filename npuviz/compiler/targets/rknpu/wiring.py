"""How the file's own operators are connected, whatever nodes they were read as."""

from collections.abc import Iterator

from npuviz.compiler.ir import Graph
from npuviz.compiler.ir.graph import Signature
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.operator_types import folded

RESHAPING = frozenset({"reshape", "flatten", "squeeze", "unsqueeze", "expanddims"})
MOVEMENTS = RESHAPING | {"transpose"}
"""Folded type names, of ONNX and of TFLite."""
_CONVERSIONS = ("quantize", "dequantize")


class Wiring:
    """Operators go by their index. None stands for the model's edge, and has the type ""."""

    def __init__(self, graph: Graph) -> None:
        self.is_onnx = bool(graph.signatures)
        self.signatures = dict(enumerate(graph.signatures)) or dict(_signatures_of_nodes(graph))
        self._types = [folded(operator.type) for operator in graph.operators]
        outputs = {tensor.name for tensor in graph.outputs}
        self._last = {index for index, operator in enumerate(graph.operators) if operator.output in outputs}
        self._readers: dict[int, list[int]] = {}
        for index, signature in self.signatures.items():
            for producer in signature.producers:
                if producer is not None and self._types[index] != "shape":
                    self._readers.setdefault(producer, []).append(index)

    def type(self, index: int | None) -> str:
        """Folded, so that ONNX's Reshape and TFLite's RESHAPE are the same."""
        return "" if index is None else self._types[index]

    def before(self, index: int) -> int | None:
        """The operator that gives it its first computed input."""
        return next((each for each in self.signatures[index].producers if each is not None), None)

    def after(self, index: int) -> int | None:
        return next(iter(self._readers.get(index, ())), None)

    def is_last(self, index: int | None) -> bool:
        """It gives an output of the model, at most through a change of type."""
        if index is None:
            return False
        after = self.after(index)
        return index in self._last or (self.type(after) in _CONVERSIONS and after in self._last)

    def is_constant(self, index: int) -> bool:
        """No other operator needs it at run time."""
        return index not in self._readers and index not in self._last


def _signatures_of_nodes(graph: Graph) -> Iterator[tuple[int, Signature]]:
    for node in graph.nodes:
        if node.outputs:
            ports = [tensor and graph.producer(tensor) for tensor in node.inputs]
            order = measures.integers(node, 1) if node.type == "TRANSPOSE" else None
            producers = [port.node.sources[0] if port else None for port in ports]
            signature = Signature(
                name="",
                inputs=tuple(tensor.shape if tensor else None for tensor in node.inputs),
                constant_ports=(),
                output=node.output.shape,
                attributes={"perm": tuple(order)} if order else {},
                producers=tuple(producers),
            )
            # An operator that became several nodes has the inputs of the first.
            if node.sources[0] not in producers:
                yield node.sources[0], signature
