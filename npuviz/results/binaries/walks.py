"""A recovered cascade, stripe by stripe."""

from collections.abc import Sequence
from fractions import Fraction

from npuviz.backends.ethos_u.recovery.layers import Occupant, StreamLayer
from npuviz.compiler.ir import Shape
from npuviz.compiler.stripes import Propagator, Region, whole
from npuviz.compiler.stripes.propagator import AxisMap
from npuviz.compiler.targets.ethos_u.operation import ACROSS_DEPTH, RESIZES
from npuviz.results.binaries.layers import input_region, input_shape, output_shape
from npuviz.results.binaries.recovery import Recovery
from npuviz.results.records import Cascade, CascadePart, CascadeTensor, CascadeWalk, Stripe


def walk_cascade(recovery: Recovery, cascade: Cascade, operators: Sequence[tuple[int, ...]]) -> CascadeWalk:
    layers, graph = recovery.steps[cascade.step], recovery.layer_graph
    tensors: dict[str, CascadeTensor] = {}
    parts, stripes = [], []
    for number, layer in enumerate(layers):
        inputs = {each.name: contents for contents in layer.inputs for each in graph.tensors([contents])}
        for name, contents in inputs.items():
            if name not in tensors:
                shape = input_shape(layer)
                tensors[name] = CascadeTensor(name, shape, "input", shape[1], contents.end - contents.start)
        output = graph.output(layer).name
        tensors[output] = _written(output, layer, layers)
        described = recovery.described[layer.index]
        assert described is not None
        propagators = (_propagator(layer),) * len(inputs)
        parts.append(
            CascadePart(described.type, operators[layer.index], tuple(inputs), output, propagators, False)
        )
        for portion in layer.portions:
            writes = (
                range(1),
                *(range(at, at + size) for at, size in zip(portion.corner, portion.shape, strict=True)),
            )
            reads = tuple(_within(input_region(layer, portion), tensors[name].shape) for name in inputs)
            stripes.append((portion.moment, Stripe(number, writes, reads)))
    in_order = tuple(stripe for _, stripe in sorted(stripes, key=lambda pair: pair[0]))
    return CascadeWalk(cascade, tuple(tensors.values()), tuple(parts), in_order)


def rows_held(layer: StreamLayer) -> int:
    contents = layer.outputs[0]
    row_bytes = abs(layer.chain[-1].ofm.strides[0]) if layer.chain else 0
    height = layer.shape[0]
    return (
        min(-((contents.start - contents.end) // row_bytes), height)
        if layer.is_rolling and row_bytes
        else height
    )


def _written(name: str, layer: StreamLayer, cascade: Sequence[StreamLayer]) -> CascadeTensor:
    contents: Occupant = layer.outputs[0]
    is_inner = bool(contents.readers) and all(reader in cascade for reader in contents.readers)
    role = "rolling" if is_inner else "output"
    return CascadeTensor(name, output_shape(layer), role, rows_held(layer), contents.end - contents.start)


def _propagator(layer: StreamLayer) -> Propagator | None:
    if not layer.chain or layer.chain[0].arithmetic.kind in RESIZES:
        return None
    operation = layer.chain[0]
    window, factor = operation.arithmetic.window, 2 if operation.arithmetic.window.upscale else 1
    spatial = [
        AxisMap(axis, Fraction(stride, factor), Fraction(extent - stride, factor), -(before // factor))
        for axis, stride, extent, before in zip(
            (1, 2), window.stride, window.extent, (window.padding.top, window.padding.left), strict=True
        )
    ]
    depth = (
        AxisMap.all_of(operation.ifm.shape[2]) if operation.arithmetic.kind in ACROSS_DEPTH else AxisMap(3)
    )
    return Propagator.from_axes(4, [AxisMap(0), *spatial, depth])


def _within(region: Region, shape: Shape) -> Region:
    """A layer may see its input in another shape than the one that it was written in."""
    fits = all(span.stop <= size for span, size in zip(region, shape, strict=True))
    return region if fits else whole(shape)
