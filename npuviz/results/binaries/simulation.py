"""`simulate` on a compiled file: the runner, with the layers' outputs to be kept by name."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from npuviz.backends.ethos_u.recovery.buffers import step_ends
from npuviz.backends.ethos_u.recovery.layers import Portion, StreamLayer
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ir.limits import MAX_SIMULATION_BYTES
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.debug import Debug
from npuviz.compiler.targets.ethos_u.operation import Instruction
from npuviz.errors import NpuvizError, choose
from npuviz.results.binaries.layers import output_shape
from npuviz.results.binaries.recovery import Recovery
from npuviz.results.binaries.running import FileRunner, RunMemories
from npuviz.results.schedules import Computed, Execution, Keep
from npuviz.text.progress import Counted
from npuviz.text.units import GIB, format_bytes


class StreamRunner:
    def __init__(
        self,
        execution: Execution,
        recovery: Recovery,
        operators: Sequence[tuple[int, ...]],
        custom: Functions,
        stop_at_custom: bool,
    ) -> None:
        self._execution, self._recovery = execution, recovery
        self._runner = runner = FileRunner(recovery.graph, custom, stop_at_custom)
        own = runner.graph.tensors.values()
        self._in_file = {
            t.name: t for t in own if t.name in recovery.compiled.tensors and t not in runner.missing
        }
        written = {
            recovery.layer_graph.output(each).name: each for each in recovery.trace.layers if each.chain
        }
        self._in_streams = {
            name: layer
            for name, layer in written.items()
            if name not in runner.graph.tensors and layer.operator not in runner.skipped
        }
        stops = {node.sources[0] for node in runner.stops}
        self._stopped_at = tuple(
            operators[each.index][0] for each in recovery.trace.layers if each.operator in stops
        )

    def reset(self) -> None:
        self._runner.reset()

    def check_size(self, keep: Keep) -> None:
        tensors, layers = self._kept(keep)
        kept = (*tensors, *map(self._recovery.layer_graph.output, layers.values()))
        total = sum(self._runner.sizes.values()) + sum(tensor.nbytes for tensor in kept)
        if total > MAX_SIMULATION_BYTES:
            raise NpuvizError(
                f"This run would hold {format_bytes(total)} of tensors; "
                f"a simulation's limit is {MAX_SIMULATION_BYTES // GIB} GiB."
            )

    def run(
        self, inputs: Sequence[Array], keep: Keep, check: bool, debug: Debug, progress: Counted
    ) -> Computed:
        runner, recovery = self._runner, self._recovery
        tensors, layers = self._kept(keep)
        inner = {
            name: np.zeros(output_shape(each), each.chain[-1].ofm.dtype) for name, each in layers.items()
        }
        portions = {p.moment: (inner[name], p) for name, each in layers.items() for p in each.portions}
        machine = runner.new_machine()
        watcher = _Watcher(recovery, portions, machine, debug, progress)
        if debug.folder is not None:
            debug.before_run(self._execution.commands, watcher.memories())
        values = runner.run(
            dict(zip(runner.graph.inputs, inputs, strict=True)), tensors, check, watcher.watch, machine
        )
        progress(len(recovery.trace.actions), len(recovery.trace.actions))
        for name, layer in layers.items():
            tensor = recovery.layer_graph.output(layer)
            inner[name] = inner[name].reshape(-1).view(tensor.numpy_dtype).reshape(tensor.shape)
        return Computed(
            outputs=[values.get(tensor) for tensor in runner.graph.outputs],
            tensors={tensor.name: values[tensor] for tensor in tensors} | inner,
            arena_bytes=recovery.memory_bytes("sram"),
            stopped_at=self._stopped_at,
        )

    def _kept(self, keep: Keep) -> tuple[list[Tensor], dict[str, StreamLayer]]:
        known = [*self._in_file, *self._in_streams]
        if isinstance(keep, bool):
            names = known if keep else []
        else:
            typed = [keep] if isinstance(keep, str) else keep
            names = [name if name in known else choose("tensor", name, known) for name in typed]
        names += [tensor.name for node in self._runner.stops for tensor in node.runtime_inputs]
        return (
            [self._in_file[name] for name in dict.fromkeys(names) if name in self._in_file],
            {name: self._in_streams[name] for name in names if name in self._in_streams},
        )


class _Watcher:
    """Follows a run moment by moment."""

    def __init__(
        self,
        recovery: Recovery,
        portions: Mapping[int, tuple[Array, Portion]],
        machine: RunMemories,
        debug: Debug,
        progress: Counted,
    ) -> None:
        self._recovery, self._portions, self._machine = recovery, portions, machine
        self._debug, self._progress = debug, progress
        self._operators, self._moment = recovery.trace.operators, -1
        ends = [*step_ends(recovery.steps), len(self._operators) - 1]
        self._step_ending = {moment: step for step, moment in enumerate(ends)} if debug.dump_memory else {}

    def watch(self, operator: int, action: Instruction | Node, values: Array | None) -> None:
        self._moment += 1
        if self._operators[self._moment] != operator:  # Those between were skipped.
            self._moment = bisect_left(self._operators, operator)
        if values is not None and self._moment in self._portions:
            array, (_, corner, shape, _) = self._portions[self._moment]
            array[0][tuple(slice(at, at + size) for at, size in zip(corner, shape, strict=True))] = values
        if self._moment in self._step_ending:
            is_last = self._moment == len(self._operators) - 1
            self._debug.after_step(self._step_ending[self._moment], self.memories(), is_last)
        self._progress(self._moment + 1, len(self._operators))

    def memories(self) -> dict[str, Array]:
        areas: dict[str, list[Array]] = {"sram": [np.zeros(0, np.uint8)]}
        for area, array in self._machine.memories.items():
            areas.setdefault(self._recovery.places[area][0], []).append(array)
        return {name: np.concatenate(arrays) for name, arrays in areas.items()}
