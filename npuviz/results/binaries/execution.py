"""How a compiled file runs, as a result sees it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NoReturn

import numpy as np

from npuviz.backends.ethos_u.recovery.layers import StreamLayer
from npuviz.compiler.ir import Precompiled
from npuviz.compiler.partition.partitioner import Decision, Partitioning
from npuviz.compiler.pipeline import Checked
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.layout import live_totals
from npuviz.compiler.program.timeline import Timeline, time_commands
from npuviz.compiler.simulator.custom import Functions
from npuviz.errors import NpuvizError, numbered
from npuviz.frozen import frozen
from npuviz.results import costs, records
from npuviz.results.binaries.layers import input_shape, output_shape
from npuviz.results.binaries.memory_map import list_buffers
from npuviz.results.binaries.recovery import Recovery
from npuviz.results.binaries.timing import LayerTime
from npuviz.results.costs import bound_of
from npuviz.results.model import Model
from npuviz.results.schedules import Execution, Layer, Runner
from npuviz.results.support import Support
from npuviz.results.table import Table


def read_execution(support: Support) -> Execution:
    """For a file that is already compiled. Of a compiler with a closed format, only the file is known."""
    if not (support.precompiled and support.precompiled.code):
        return Execution(support)
    recovery = Recovery(support.model, support.target)
    numbering = [(layer.operator,) for layer in recovery.trace.layers]
    return StreamExecution(support, recovery, numbering)


@frozen(eq=False)
class StreamExecution(Execution):
    """One recovery can be shown by the file's operators, by its layers, or by a source model's operators."""

    recovery: Recovery
    numbering: Sequence[tuple[int, ...]]
    """For each layer, the operators of `support` that it works for. The first has its time."""

    @property
    def precompiled(self) -> Precompiled:
        return self.recovery.compiled

    # Figures

    @property
    def sram_bytes(self) -> int:
        return self.recovery.memory_bytes("sram")

    @property
    def dram_bytes(self) -> int:
        return self.recovery.memory_bytes("dram")

    @property
    def flash_bytes(self) -> int:
        return self.recovery.memory_bytes("flash")

    @property
    def npu_cycles(self) -> int | None:
        return self.recovery.timing.timeline.npu_cycles if self.recovery.timing else None

    @cached_property
    def host(self) -> costs.HostTime:
        target, seconds, unknown = self.support.target, defaultdict[int, float](float), []
        for layer in self.recovery.trace.layers:
            if layer.node and (own := target.host.seconds(layer.node)) is not None:
                seconds[self.numbering[layer.index][0]] += own
            elif layer.node:
                unknown.append(self.numbering[layer.index][0])
        overhead = len(self.recovery.compiled.code) * target.handover_seconds + target.call_seconds
        return costs.HostTime(sum(seconds.values()) + overhead, dict(seconds), tuple(unknown))

    # Tables

    @cached_property
    def layers(self) -> Table[Layer]:
        cascade_of = {layer: each.id for each in self.cascades for layer in self.recovery.steps[each.step]}
        return Table(
            self._layer(layer, cascade_of.get(layer))
            for layer in self.recovery.trace.layers
            if not layer.node
        )

    @cached_property
    def operators(self) -> Table[records.CostedOperator]:
        own: dict[int, list[StreamLayer]] = defaultdict(list)
        for layer in self.recovery.trace.layers:
            own[self.numbering[layer.index][0]].append(layer)
        steps: dict[int, list[records.Step]] = defaultdict(list)
        for step in self.steps:
            for index in step.operators:
                steps[index].append(step)
        return Table(self._operator(row, own[row.index], steps[row.index]) for row in self.support.operators)

    @cached_property
    def cascades(self) -> Table[records.Cascade]:
        steps = [step for step in self.steps if step.cascade is not None]
        return Table(self._cascade(number, step) for number, step in enumerate(steps))

    @cached_property
    def buffers(self) -> Table[records.Buffer]:
        return list_buffers(self.recovery, self._numbers)

    @cached_property
    def steps(self) -> Table[records.Step]:
        lives = (
            (each.size, each.first_step, each.last_step) for each in self.buffers if each.memory == "sram"
        )
        live = live_totals(lives, max(len(self.recovery.steps), 1))
        striped = [index for index, layers in enumerate(self.recovery.steps) if _is_cascade(layers)]
        cascade_of = {step: number for number, step in enumerate(striped)}
        return Table(
            records.Step(
                index=index,
                device="cpu" if layers[0].node else "npu",
                operators=self._numbers(layers),
                live_bytes=live[index],
                npu_cycles=self._cycles(layers),
                cascade=cascade_of.get(index),
            )
            for index, layers in enumerate(self.recovery.steps)
        )

    def walk(self, cascade: int) -> records.CascadeWalk:
        from npuviz.results.binaries.walks import walk_cascade

        return walk_cascade(self.recovery, numbered("cascade", cascade, self.cascades), self.numbering)

    # Commands and values

    @cached_property
    def commands(self) -> Program:
        from npuviz.results.binaries.listing import list_commands

        self._require_its_npu()
        return list_commands(self.recovery, self.numbering)

    @cached_property
    def timeline(self) -> Timeline:
        if self.recovery.timing is None:
            return time_commands((), self.support.target)
        timeline = self.recovery.timing.timeline
        numbers = np.array([*(operators[0] for operators in self.numbering), -1], np.int64)
        return replace(timeline, operator=numbers[timeline.operator])

    @cached_property
    def assumptions(self) -> tuple[str, ...]:
        from npuviz.results.binaries.running import FileRunner

        unchecked = ("On the U85, check=True follows the data, but does not check waits or blocks.",)
        is_u85 = "u85" in str(self.precompiled.npu)
        return FileRunner(self.recovery.graph, stop_at_custom=True).assumptions + unchecked * is_u85

    def runner(self, custom: Functions, stop_at_custom: bool) -> Runner:
        from npuviz.results.binaries.simulation import StreamRunner

        self._require_its_npu()
        return StreamRunner(self, self.recovery, self.numbering, custom, stop_at_custom)

    @cached_property
    def by_layer(self) -> Execution:
        recovery, layers = self.recovery, self.recovery.trace.layers
        if self.support.model.graph is not recovery.graph:
            return self
        decisions = [self.support.checked.partitioning.decisions[layer.operator] for layer in layers]
        graph = recovery.layer_graph.graph(recovery.described)
        nodes = (
            replace(node, partition=each.partition, device=each.placement)
            for node, each in zip(graph.nodes, decisions, strict=True)
        )
        placed = Partitioning(
            replace(graph, nodes=tuple(nodes)), tuple(map(_as_own_cause, enumerate(decisions)))
        )
        support = replace(self.support, model=Model(graph), cpu=(), checked=Checked(placed, ()))
        return StreamExecution(support, recovery, [(layer.index,) for layer in layers], remarks=self.remarks)

    def _require_its_npu(self) -> None:
        if self.recovery.obstacle:
            raise NpuvizError(f"{self.recovery.obstacle} Leave out the target, or give one with that NPU.")

    def _refuse(self) -> NoReturn:
        name = self.support.model.name
        raise NpuvizError(
            f"The schedule of {name} is compiled, so it cannot be changed. Plan the original model."
        )

    # Rows

    def _numbers(self, layers: Iterable[StreamLayer]) -> tuple[int, ...]:
        return tuple(sorted({index for layer in layers for index in self.numbering[layer.index]}))

    def _times(self, layers: Iterable[StreamLayer]) -> list[LayerTime]:
        timing = self.recovery.timing
        return [timing.layers[layer.index] for layer in layers] if timing else []

    def _cycles(self, layers: Iterable[StreamLayer]) -> int:
        return sum(time.cycles for time in self._times(layers))

    def _macs(self, layer: StreamLayer) -> int:
        if op := self.recovery.described[layer.index]:
            return round(op.per_output.macs * math.prod(layer.shape)) if op.per_output else 0
        assert layer.node is not None
        work = layer.node.op.work(layer.node) if layer.node.outputs else None
        return round(work.macs * layer.node.output.size) if work else 0

    def _layer(self, layer: StreamLayer, cascade: int | None) -> Layer:
        op, time = self.recovery.described[layer.index], next(iter(self._times([layer])), None)
        assert op is not None
        return Layer(
            index=layer.index,
            operator=self.numbering[layer.index][0],
            type=op.type,
            fused=op.fused or (),
            output=self.recovery.layer_graph.output(layer).name,
            input_shape=input_shape(layer),
            output_shape=output_shape(layer),
            dtype=layer.chain[-1].ofm.dtype if layer.chain else "uint8",
            kernel=op.kernel_size,
            stride=op.stride,
            weight_bytes=op.weight_bytes,
            macs=self._macs(layer),
            operations=len(layer.portions),
            stripes=op.stripes,
            cascade=cascade,
            npu_cycles=time.cycles if time else None,
            bound=_bound([time]) if time else None,
            read_bytes=dict(time.read_bytes) if time else None,
            written_bytes=dict(time.written_bytes) if time else None,
        )

    def _operator(
        self, row: records.Operator, layers: Sequence[StreamLayer], steps: Sequence[records.Step]
    ) -> records.CostedOperator:
        target, is_timed = self.support.target, self.recovery.timing is not None
        cycles, macs = self._cycles(layers), sum(map(self._macs, layers))
        slowest = max(
            (layer for layer in layers if layer.chain), key=lambda each: self._cycles([each]), default=None
        )
        seconds = cycles / target.clock_hz + self.host.by_operator.get(row.index, 0)
        cascades = {step.cascade for step in steps}
        return records.CostedOperator(
            **vars(row),
            npu_cycles=cycles if is_timed else None,
            seconds=seconds if is_timed and row.index not in self.host.unknown else None,
            macs=macs,
            mac_use=macs / (cycles * target.cost.macs_per_cycle) if cycles else None,
            bound="cpu" if row.placement == "cpu" else _bound(self._times(layers)),
            block=slowest.chain[0].block if slowest else None,
            sram_bytes=max((step.live_bytes for step in steps), default=0),
            cascade=cascades.pop() if len(cascades) == 1 else None,
        )

    def _cascade(self, number: int, step: records.Step) -> records.Cascade:
        layers = self.recovery.steps[step.index]
        last, loads = layers[-1], self._weight_buffers
        most = max(len(loads.get(layer, ())) for layer in layers)
        written = last.outputs[0]
        return records.Cascade(
            id=number,
            operators=step.operators,
            stripe_shape=(1, *last.portions[0].shape),
            stripes=len(last.portions),
            step=step.index,
            buffering="rolling",
            weights=("streamed", "single", "double")[min(most, 2)],
            overwrites_input=any(
                each.area == written.area and each.start < written.end and written.start < each.end
                for each in layers[0].inputs
            ),
            sram_bytes=step.live_bytes,
            npu_cycles=step.npu_cycles,
        )

    @cached_property
    def _weight_buffers(self) -> dict[StreamLayer, set[int]]:
        addresses = defaultdict(set)
        for contents in self.recovery.trace.contents:
            for reader in contents.readers if contents.kind == "weights" else ():
                addresses[reader].add(contents.start)
        return addresses


def _is_cascade(layers: Sequence[StreamLayer]) -> bool:
    """Several layers that alternate, or one that a rolling buffer or new weights cut into rows."""
    return len(layers) > 1 or (bool(layers[0].weights) and layers[0].portions[-1].corner[:2] != (0, 0))


def _as_own_cause(numbered_decision: tuple[int, Decision]) -> Decision:
    index, decision = numbered_decision
    return replace(decision, root_cause=index if decision.placement == "cpu" else None)


def _bound(times: Sequence[LayerTime]) -> str | None:
    return bound_of((time.busy for time in times), sum(time.cycles for time in times))
