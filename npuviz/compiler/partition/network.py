"""One network per partition, in the primitives of the device that runs it."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Device, Graph, Node, Tensor, View
from npuviz.compiler.ops import Concatenation
from npuviz.compiler.targets.target import Target, unchanged
from npuviz.frozen import frozen


@frozen(eq=False, repr=False)
class Network:
    partition: int
    device: Device
    nodes: tuple[Node, ...]
    """In run order."""
    inputs: tuple[Tensor, ...]
    """The model's inputs in the model's order, then tensors of earlier partitions as first read."""
    outputs: tuple[Tensor, ...]
    """The model's outputs in the model's order, then tensors for later partitions. Each appears once."""
    constants: tuple[Tensor, ...]
    input_order: tuple[int | None, ...]
    """For each input, its position among the model's; None if another partition makes it."""
    output_order: tuple[tuple[int, ...], ...]
    """For each output, its positions among the model's: none, one, or several where it is repeated."""
    views: Mapping[Tensor, View]
    """Temporaries that are written straight into the concatenation that a lowering joins them with."""
    _native: Callable[[Tensor], Tensor]

    @cached_property
    def operation_ids(self) -> Mapping[Tensor | Node, int]:
        """Inputs, constants and nodes, numbered in that order as a vendor's network numbers them."""
        operations: tuple[Tensor | Node, ...] = (*self.inputs, *self.constants, *self.nodes)
        return {operation: number for number, operation in enumerate(operations)}

    @cached_property
    def native_tensors(self) -> Mapping[str, Tensor]:
        """Every tensor by name, in the type and layout that the device's driver is given."""
        used = (tensor for node in self.nodes for tensor in (*node.inputs, *node.outputs) if tensor)
        return {tensor.name: self._native(tensor) for tensor in dict.fromkeys(used)}

    def __repr__(self) -> str:
        return f"<Network {self.partition} on the {self.device.upper()}: {len(self.nodes)} operations>"


def build_networks(graph: Graph, target: Target) -> tuple[Network, ...]:
    """`graph` has its nodes in run order, each with its partition and device."""
    names = Names(graph.tensors)
    input_positions = {tensor: position for position, tensor in enumerate(graph.inputs)}
    output_positions: dict[Tensor, tuple[int, ...]] = {}
    for position, tensor in enumerate(graph.outputs):
        output_positions[tensor] = (*output_positions.get(tensor, ()), position)

    networks = []
    for (partition, device), group in itertools.groupby(graph.nodes, lambda n: (n.partition, n.device)):
        assert partition is not None and device is not None, "the graph is not partitioned"
        nodes = sources = tuple(group)
        if device == "npu":
            nodes = tuple(step for node in sources for step in _lowered(node, graph, target, names))
        made = {tensor: None for node in nodes for tensor in node.outputs}
        read = {tensor: None for node in nodes for tensor in node.inputs if tensor and tensor not in made}
        inputs = [tensor for tensor in read if not (tensor.is_constant or tensor.stateful)]
        inputs.sort(key=lambda tensor: input_positions.get(tensor, len(graph.inputs)))
        outputs = [t for t in made if t in output_positions or _is_read_elsewhere(t, partition, graph)]
        outputs.sort(key=lambda tensor: output_positions.get(tensor, (len(graph.outputs),)))
        networks.append(
            Network(
                partition,
                device,
                nodes,
                tuple(inputs),
                tuple(outputs),
                constants=tuple(tensor for tensor in read if tensor.is_constant),
                input_order=tuple(map(input_positions.get, inputs)),
                output_order=tuple(output_positions.get(tensor, ()) for tensor in outputs),
                views=dict(_joined_temporaries(nodes, graph)),
                _native=target.native if device == "npu" else unchanged,
            )
        )
    return tuple(networks)


def _joined_temporaries(nodes: Sequence[Node], graph: Graph) -> Iterator[tuple[Tensor, View]]:
    for node in nodes:
        if isinstance(node.op, Concatenation) and not any(
            part and part.name in graph.tensors for part in node.inputs
        ):
            for port, box in enumerate(node.op.boxes(node)):
                yield node.input(port), View(node.output, tuple(span.start for span in box))


def _is_read_elsewhere(tensor: Tensor, partition: int, graph: Graph) -> bool:
    return any(reader.partition != partition for reader, _ in graph.consumers(tensor))


def _lowered(node: Node, graph: Graph, target: Target, names: Names) -> Sequence[Node]:
    views = [graph.views.get(tensor) for tensor in node.outputs]
    if node.inputs and views and all(view and view.parent is node.inputs[0] for view in views):
        # A split whose parts are views of its input moves nothing.
        return [node]
    return list(_uniquely_named(target.lower(node), node, names))


def _uniquely_named(steps: Sequence[Node], source: Node, names: Names) -> Iterator[Node]:
    renamed: dict[Tensor, Tensor] = {}
    for step in steps:
        for tensor in step.outputs:
            if tensor not in source.outputs and (name := names.fresh(tensor.name)) != tensor.name:
                renamed[tensor] = replace(tensor, name=name)
        yield step.substituted(renamed) if renamed else step
