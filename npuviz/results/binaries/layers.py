"""Recovered layers in the user's terms: a type, shapes, and a graph in which each is an operator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace

from npuviz.backends.ethos_u.recovery.buffers import merged
from npuviz.backends.ethos_u.recovery.layers import Occupant, Portion, StreamLayer
from npuviz.backends.ethos_u.recovery.tracing import Trace
from npuviz.compiler import ops
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Graph, Node, Shape, SourceOperator, Tensor
from npuviz.compiler.stripes import Region
from npuviz.compiler.targets.ethos_u.operation import (
    ACROSS_DEPTH,
    IN_ORDER,
    POOLS,
    Operation,
    OperationKind as Kind,
)
from npuviz.frozen import frozen

_TYPES = {
    Kind.CONVOLUTION: "CONV_2D",
    Kind.DEPTHWISE: "DEPTHWISE_CONV_2D",
    Kind.MAX_POOL: "MAX_POOL_2D",
    Kind.AVERAGE_POOL: "AVERAGE_POOL_2D",
    Kind.MIN: "MINIMUM",
    Kind.MAX: "MAXIMUM",
    Kind.CLZ: "COUNT_LEADING_ZEROS",
    Kind.SHR: "SHIFT_RIGHT",
    Kind.SHL: "SHIFT_LEFT",
    Kind.MATMUL: "BATCH_MATMUL",
}
_WORK: dict[Kind, ops.base.WorkKind] = {
    **dict.fromkeys(POOLS, "pool"),
    Kind.CONVOLUTION: "convolution",
    Kind.DEPTHWISE: "depthwise",
    Kind.MATMUL: "matrix",
}


@frozen
class LayerOp(ops.Op):
    """What the inspector shows of a layer. It cannot be computed: only its stream can."""

    name: str = field(repr=False)
    stripes: int
    weight_bytes: int
    kernel_size: tuple[int, int] | None = None
    stride: tuple[int, int] | None = None
    dilation: tuple[int, int] | None = None
    fused: tuple[str, ...] | None = None
    per_output: ops.Work | None = field(default=None, repr=False)

    @property
    def type(self) -> str:
        return self.name

    def work(self, node: Node) -> ops.Work | None:
        return self.per_output


def layer_op(layer: StreamLayer) -> LayerOp:
    stripes = len({portion.corner[:2] for portion in layer.portions})
    weight_bytes = sum(end - start for start, end in merged(layer.weights))
    if not layer.chain:
        return LayerOp("COPY", stripes, weight_bytes)
    first = layer.chain[0]
    kind, window = first.arithmetic.kind, first.arithmetic.window
    name, fused = _type(first, layer.shape), [_type(operation, layer.shape) for operation in layer.chain[1:]]
    if name != "LOOKUP" and first.arithmetic.table is not None:
        fused.insert(0, "LOOKUP")
    depth = first.ifm.shape[2] if kind in ACROSS_DEPTH else 1
    upscale = (2, 2) if window.upscale == "zeros" else (1, 1)
    has_window = kind in _WORK and (first.weights or window.size != (1, 1) or window.stride != (1, 1))
    work = (
        ops.Work(_WORK[kind], window.size, window.stride, window.dilation, depth, upscale)
        if kind in _WORK
        else None
    )
    if not has_window:
        return LayerOp(
            name,
            stripes,
            weight_bytes,
            fused=tuple(fused) or None,
            per_output=work if kind in ACROSS_DEPTH else None,
        )
    dilation = None if window.dilation == (1, 1) else window.dilation
    return LayerOp(
        name, stripes, weight_bytes, window.size, window.stride, dilation, tuple(fused) or None, work
    )


def _type(operation: Operation, shape: Shape) -> str:
    """The hardware has few kinds of operation. A pool over one pixel does whatever else is needed."""
    arithmetic = operation.arithmetic
    kind, is_pointwise = arithmetic.kind, arithmetic.window.size == (1, 1)
    if kind is Kind.CONVOLUTION and is_pointwise and shape[:2] == (1, 1):
        return "FULLY_CONNECTED"
    if kind is Kind.CONVOLUTION and arithmetic.window.upscale == "zeros":
        return "TRANSPOSE_CONV"
    if kind in (Kind.AVERAGE_POOL, Kind.SUM_POOL, Kind.MAX_POOL, Kind.NULL_POOL) and is_pointwise:
        if arithmetic.table is not None or arithmetic.function:
            return "LOOKUP"
        if arithmetic.window.upscale:
            return "RESIZE_NEAREST"
        scale, strides = arithmetic.scale, operation.ofm.strides
        if operation.scales or (scale and scale.multiplier != 1 << scale.shift):
            return "RESCALE"
        is_turned = not operation.ofm.bricks and min(operation.ofm.shape[:2]) > 1 and strides[0] < strides[1]
        return "TRANSPOSE" if is_turned or arithmetic.transpose != IN_ORDER else "COPY"
    return _TYPES.get(kind, kind.name)


def output_shape(layer: StreamLayer) -> Shape:
    return (1, *layer.shape)


def input_region(layer: StreamLayer, portion: Portion, port: int = 0) -> Region:
    """What one of a layer's operations reads of an input, of which the first starts at the corner."""
    if portion.operation is None:
        return (
            range(1),
            *(range(start, start + size) for start, size in zip(portion.corner, portion.shape, strict=True)),
        )
    operation, first = portion.operation, layer.chain[0].arithmetic
    window, (row, column, channel) = operation.arithmetic.window, portion.corner
    shape, factor = operation.inputs[port].shape, 2 if window.upscale else 1
    corner = (
        (row * window.stride[0] - first.window.padding.top + window.padding.top) // factor,
        (column * window.stride[1] - first.window.padding.left + window.padding.left) // factor,
        0 if first.kind in ACROSS_DEPTH else channel,
    )
    starts = (
        0 if size == 1 < own else max(start, 0)
        for start, size, own in zip(corner, shape, portion.shape, strict=True)
    )
    return (range(1), *(range(start, start + size) for start, size in zip(starts, shape, strict=True)))


def input_shape(layer: StreamLayer) -> Shape:
    """As far as it is read: a stride may leave out the last row or column."""
    _, *sizes = output_shape(layer)
    on_edge = {
        next(p for p in reversed(layer.portions) if p.corner[axis] + p.shape[axis] == size)
        for axis, size in enumerate(sizes)
    }
    regions = [input_region(layer, portion) for portion in on_edge]
    return tuple(max(region[axis].stop for region in regions) for axis in range(4))


class LayerGraph:
    """A compiled file's graph with each stream opened up. Operator i is layer i."""

    def __init__(self, graph: Graph, trace: Trace, source_tensors: Mapping[StreamLayer, Tensor]) -> None:
        self._file, self._trace = graph, trace
        self._tensors: dict[Occupant, Tensor] = {}
        names = Names([*graph.tensors, *(tensor.name for tensor in source_tensors.values())])
        taken = {tensor.name for tensor in graph.inputs}
        for layer in trace.layers:
            if layer.node:
                self._tensors.update(zip(layer.outputs, layer.node.outputs, strict=True))
                continue
            own = Tensor("", output_shape(layer), layer.chain[-1].ofm.dtype if layer.chain else "uint8")
            known = [graph.tensors[name] for name in layer.outputs[0].names]
            if (source := source_tensors.get(layer)) and source.name not in graph.tensors:
                known.append(source)
            whole = (t for t in known if t.nbytes == own.nbytes and not (t.stateful or t.name in taken))
            parts = (f"{tensor.name}/part" for tensor in known if tensor in graph.outputs)
            tensor = next(whole, None) or replace(own, name=names.fresh(next(parts, f"layer_{layer.index}")))
            taken.add(tensor.name)
            self._tensors[layer.outputs[0]] = tensor

    def output(self, layer: StreamLayer) -> Tensor:
        return self._tensors[layer.outputs[0]]

    def tensors(self, parts: Iterable[Occupant]) -> list[Tensor]:
        """The tensors that hold these contents, or that the runtime copied them from."""
        found: list[Tensor] = []
        for contents in parts:
            if contents.copy_of:
                found += self.tensors(contents.copy_of)
            elif contents in self._tensors:
                found.append(self._tensors[contents])
            else:
                found += (self._file.tensors[name] for name in contents.names[:1])
        return list(dict.fromkeys(found))

    def graph(self, described: Sequence[LayerOp | None]) -> Graph:
        nodes = tuple(self._node(layer, op) for layer, op in zip(self._trace.layers, described, strict=True))
        assert self._file.precompiled is not None
        in_streams = tuple(layer.index for layer in self._trace.layers if not layer.node)
        return replace(
            self._file,
            nodes=nodes,
            outputs=tuple(self.tensors(each for parts in self._trace.results.values() for each in parts)),
            operators=tuple(
                SourceOperator(node.type, node.output.name if node.outputs else None) for node in nodes
            ),
            precompiled=replace(self._file.precompiled, operators=in_streams),
        )

    def _node(self, layer: StreamLayer, op: LayerOp | None) -> Node:
        inputs = self.tensors(layer.inputs)
        if layer.node is None:
            assert op is not None
            return Node(op, tuple(inputs), (self.output(layer),), (layer.index,))
        if set(inputs) == set(layer.node.runtime_inputs):
            return replace(layer.node, sources=(layer.index,))
        # It reads a tensor that several layers wrote, so it gets their parts in place of its own ports.
        constants = [tensor for tensor in layer.node.inputs if tensor and tensor.is_constant]
        opaque = layer.node.op if isinstance(layer.node.op, ops.Opaque) else ops.Opaque(layer.node.type)
        return Node(opaque, (*inputs, *constants), layer.node.outputs, (layer.index,))
