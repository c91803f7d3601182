"""A recovered program with its operands, for users to read."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.backends.ethos_u.recovery.accesses import dma_spans
from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ir.graph import Extent
from npuviz.compiler.program.commands import Action, Operand, Program, Site
from npuviz.compiler.program.layout import LINEAR
from npuviz.compiler.stripes import Region, whole
from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH
from npuviz.compiler.targets.ethos_u.operation import SHRAM, AddressRange, Dma, FeatureMap, Operation
from npuviz.results.binaries.layers import input_region
from npuviz.results.binaries.recovery import Recovery

Operands = tuple[Operand, ...]


def list_commands(recovery: Recovery, operators: Sequence[tuple[int, ...]]) -> Program:
    """An operand's address is that of the part which the command touches."""
    timing, lister = recovery.timing, _Lister(recovery)
    assert timing is not None
    actions: dict[Action, Action] = {}
    commands = []
    for command, moment in zip(timing.commands, timing.moments, strict=True):
        if command.action not in actions:
            layer = recovery.trace.owners[moment]
            op = (layer.node or recovery.described[layer.index]) if layer else None
            sources = operators[layer.index] if layer else ()
            actions[command.action] = replace(command.action, type=op.type if op else "LOAD", sources=sources)
        reads, writes = lister.operands(moment)
        commands.append(command._replace(action=actions[command.action], reads=reads, writes=writes))
    return Program(tuple(commands), {name: recovery.memory_bytes(name) for name in ("sram", "dram", "flash")})


class _Lister:
    def __init__(self, recovery: Recovery) -> None:
        self._recovery, self._trace = recovery, recovery.trace
        self._regions = {code.operator: code.regions for code in recovery.compiled.code}
        self._portions = {
            portion.moment: portion for layer in self._trace.layers for portion in layer.portions
        }

    def operands(self, moment: int) -> tuple[Operands, Operands]:
        action = self._trace.actions[moment]
        if isinstance(action, Node):
            return self._whole(action.runtime_inputs), self._whole(action.outputs)
        if isinstance(action, Dma):
            source, destination = dma_spans(action)
            return self._bytes("bytes", [source], moment), self._bytes("bytes", [destination], moment)
        assert isinstance(action, Operation)
        layer, graph = self._trace.owners[moment], self._recovery.layer_graph
        assert layer is not None
        portion, inputs = self._portions.get(moment), graph.tensors(layer.inputs)
        in_memory = [(port, each) for port, each in enumerate(action.inputs) if not each.chained]
        is_first = portion is not None and portion.operation is action
        reads = [
            self._operand(
                inputs[port].name
                if len(inputs) == len(in_memory) > port and is_first
                else f"IFM{'2' * port}",
                each,
                input_region(layer, portion, port) if portion and is_first else whole((1, *each.shape)),
                moment,
            )
            for port, each in in_memory
        ]
        writes = []
        if portion:
            spans = (range(at, at + size) for at, size in zip(portion.corner, portion.shape, strict=True))
            writes.append(self._operand(graph.output(layer).name, action.ofm, (range(1), *spans), moment))
        return (*reads, *self._bytes("weights", action.weights, moment)), tuple(writes)

    def _whole(self, tensors: Sequence[Tensor]) -> Operands:
        places = self._recovery.compiled.tensors
        return tuple(
            Operand(each, whole(each.shape), self._site(places[each.name], 0, each.shape), (0,) * each.rank)
            for each in tensors
            if each.name in places
        )

    def _bytes(self, name: str, spans: Sequence[AddressRange], moment: int) -> Operands:
        regions = self._regions[self._trace.operators[moment]]
        return tuple(
            Operand(
                Tensor(name, (size,), "uint8"),
                (range(size),),
                self._site(regions[region], address, (size,)),
                (0,),
            )
            for region, address, size in spans
            if size and region != SHRAM
        )

    def _operand(self, name: str, feature_map: FeatureMap, region: Region, moment: int) -> Operand:
        extent, shape = (
            self._regions[self._trace.operators[moment]][feature_map.region],
            (1, *feature_map.shape),
        )
        site = self._site(extent, feature_map.address, shape)
        site = site._replace(brick=(1, 1, BRICK_DEPTH) if feature_map.bricks else LINEAR)
        tensor = Tensor(name, tuple(span.stop for span in region), feature_map.dtype)
        return Operand(tensor, region, site, tuple(-span.start for span in region))

    def _site(self, extent: Extent, address: int, shape: tuple[int, ...]) -> Site:
        memory, base = self._recovery.places[extent.area]
        return Site(memory, base + extent.offset + address, shape)
