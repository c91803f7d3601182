"""A graph of nodes in run order, and what its file holds if that is already compiled."""

from collections.abc import Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from npuviz.compiler.ir.node import Node
from npuviz.compiler.ir.tensor import Array, Tensor
from npuviz.frozen import frozen

if TYPE_CHECKING:
    import networkx as nx


class Port(NamedTuple):
    node: Node
    port: int


class SourceOperator(NamedTuple):
    """An operator as the user's file has it; its position in `Graph.operators` is its index."""

    type: str
    output: str | None


class Signature(NamedTuple):
    """An operator in the terms of an ONNX file, whose shapes and axes the nodes do not keep."""

    name: str
    inputs: tuple[tuple[int, ...] | None, ...]
    """Shapes by port; None where an input is absent."""
    constant_ports: tuple[int, ...]
    output: tuple[int, ...]
    attributes: Mapping[str, Any]
    """Numbers and words, with small constant inputs such as `axes` and `pads` under their names."""
    producers: tuple[int | None, ...] = ()
    """By port, the operator that computes the input; None for the model's inputs and for constants."""


class View(NamedTuple):
    """A tensor stored as the box of `parent` that starts at `start`."""

    parent: Tensor
    start: tuple[int, ...]


Area = Literal["constants", "arena", "fast"]
"""The runtime's memories. The fast one exists only where the arena is not in SRAM."""


class Extent(NamedTuple):
    """Consecutive bytes of one of the runtime's memories."""

    area: Area
    offset: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size


@frozen(eq=False)
class NpuCode:
    """One compiled operator: a command stream, and the memory that the runtime gives it."""

    operator: int
    payload: bytes = field(repr=False)
    constants: Array = field(repr=False)
    regions: Mapping[int, Extent]
    """What each base address of the stream points to. Region 0 is `constants`."""
    tensors: Mapping[str, Extent]
    """Where the stream has its inputs and outputs. The runtime copies any that it keeps elsewhere."""
    state: Extent | None = None
    """Bytes that the stream keeps from one run to the next, and that are no tensor of the file."""
    first_state: Array | None = field(default=None, repr=False)


@frozen
class Precompiled:
    """What can be read from a file that is already compiled."""

    compiler: str
    operators: tuple[int, ...]
    """The operators that hold compiled code."""
    arena_bytes: int | None = None
    weight_bytes: int | None = None
    npu: str | None = None
    """The target that the code is for; None if it is not for an Ethos-U."""
    fast_bytes: int | None = None
    """The size of the fast memory; None unless the file was compiled to have its arena outside SRAM."""
    options: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The system_config and memory_mode, where the file records them."""
    kernels: tuple[str, ...] | None = None
    """What the firmware must link, where the runtime is ExecuTorch and not TFLite Micro."""
    code: tuple[NpuCode, ...] = field(default=(), compare=False, repr=False)
    """The Ethos-U operators, in run order."""
    tensors: Mapping[str, Extent] = field(default_factory=dict, compare=False, repr=False)
    """Where the runtime keeps each of the file's tensors that is not a constant."""


@frozen(eq=False)
class Graph:
    name: str
    nodes: tuple[Node, ...]
    """Producers come before consumers, and operators with side effects are in the file's order."""
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[SourceOperator, ...] = ()
    """The file's own operators, which `Node.sources` index. Each is a source of at least one node."""
    signatures: tuple[Signature, ...] = ()
    """One for each of `operators`, for targets whose compiler reads ONNX itself. Other formats have none."""
    subgraphs: tuple["Graph", ...] = ()
    """The file's other graphs: subgraph number n is `subgraphs[n - 1]`."""
    views: Mapping[Tensor, View] = field(default_factory=dict)
    """Inputs of concatenations and outputs of splits that need no storage or copy of their own."""
    overwrites: Mapping[Tensor, Tensor] = field(default_factory=dict)
    """Outputs that may be written, element by element, over the given input."""
    precompiled: Precompiled | None = None
    notes: tuple[str, ...] = ()
    """Messages about the whole model, shown with every result."""
    origin: Any = field(default=None, repr=False)
    """What the file format needs to write it back. Only `formats` looks inside."""
    external_files: tuple[str, ...] = ()
    """The paths of other files from which its weights were read."""
    format: str = "built"
    """The name of its entry in the table of formats."""

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        used = (tensor for node in self.nodes for tensor in (*node.inputs, *node.outputs))
        return {tensor.name: tensor for tensor in (*self.inputs, *used, *self.outputs) if tensor is not None}

    @cached_property
    def _producers(self) -> dict[Tensor, Port]:
        return {tensor: Port(node, port) for node in self.nodes for port, tensor in enumerate(node.outputs)}

    @cached_property
    def _consumers(self) -> dict[Tensor, list[Port]]:
        consumers: dict[Tensor, list[Port]] = {}
        for node in self.nodes:
            for port, tensor in enumerate(node.inputs):
                if tensor is not None:
                    consumers.setdefault(tensor, []).append(Port(node, port))
        return consumers

    def producer(self, tensor: Tensor) -> Port | None:
        return self._producers.get(tensor)

    def consumers(self, tensor: Tensor) -> tuple[Port, ...]:
        return tuple(self._consumers.get(tensor, ()))

    def substituted(self, replacements: Mapping[Tensor, Tensor]) -> "Graph":
        """The graph with tensors swapped for others, everywhere that they appear."""

        def new(tensor: Tensor) -> Tensor:
            return replacements.get(tensor, tensor)

        return replace(
            self,
            nodes=tuple(node.substituted(replacements) for node in self.nodes),
            inputs=tuple(map(new, self.inputs)),
            outputs=tuple(map(new, self.outputs)),
            views={new(tensor): View(new(view.parent), view.start) for tensor, view in self.views.items()},
            overwrites={new(output): new(reused) for output, reused in self.overwrites.items()},
        )

    def renumbered(self) -> "Graph":
        """The graph as a file of its own, in which node i is operator i."""
        return replace(
            self,
            nodes=tuple(replace(node, sources=(index,)) for index, node in enumerate(self.nodes)),
            signatures=(),
            operators=tuple(
                SourceOperator(node.type, node.output.name if node.outputs else None) for node in self.nodes
            ),
        )

    def to_networkx(self) -> "nx.MultiDiGraph":
        """Nodes keyed by position, with an edge for every use of a computed tensor."""
        import networkx as nx  # Costs as much to import as a small model takes to compile.

        position = {node: index for index, node in enumerate(self.nodes)}
        graph = nx.MultiDiGraph(name=self.name)
        for node, index in position.items():
            graph.add_node(index, type=node.type, operators=node.sources)
            for port, tensor in enumerate(node.inputs):
                if tensor is not None and (producer := self.producer(tensor)):
                    graph.add_edge(
                        position[producer.node], index, tensor=tensor.name, shape=tensor.shape, port=port
                    )
        return graph
