"""Runs of one command stream, with the model's state kept from one to the next."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ir.limits import MAX_SIMULATION_BYTES
from npuviz.compiler.program.commands import Program
from npuviz.compiler.program.memories import Memories
from npuviz.compiler.simulator import custom
from npuviz.compiler.simulator.checking import CheckedMemories
from npuviz.compiler.simulator.debug import Debug
from npuviz.compiler.simulator.machine import Machine
from npuviz.compiler.simulator.recorder import Recorder
from npuviz.compiler.targets import backend_session
from npuviz.compiler.targets.target import Target
from npuviz.errors import NpuvizError
from npuviz.text.progress import Counted
from npuviz.text.units import GIB, format_bytes


class Outcome(NamedTuple):
    values: dict[Tensor, Array]
    """The outputs, the state and the kept tensors, as far as the run reached them."""
    arena_bytes: int


class Session:
    def __init__(
        self,
        program: Program,
        target: Target,
        functions: custom.Functions,
        stop_at_custom: bool,
    ) -> None:
        self.program = program
        self._target = target
        nodes = program.nodes
        supplied = custom.custom_kernels(nodes, functions)
        self.stops: list[Node] = [node for node, kernel in supplied.items() if kernel is None]
        if self.stops and not stop_at_custom:
            raise custom.refusal(self.stops[0])
        self._skipped, self.missing = custom.unreachable(nodes, self.stops)
        self._kernel_of = cache(lambda node: supplied.get(node) or node.op.kernel(node))
        self._state: dict[Tensor, Array] = {}

    def reset(self) -> None:
        self._state = {}

    def check_size(self, keep: Collection[Tensor]) -> None:
        total = sum(self.program.memory_bytes.values()) + sum(tensor.nbytes for tensor in keep)
        if total > MAX_SIMULATION_BYTES:
            raise NpuvizError(
                f"This run would hold {format_bytes(total)} of tensors; "
                f"a simulation's limit is {MAX_SIMULATION_BYTES // GIB} GiB."
            )

    def run(
        self,
        inputs: Mapping[Tensor, Array],
        keep: Collection[Tensor],
        check: bool,
        debug: Debug,
        progress: Counted,
    ) -> Outcome:
        """The state changes only when a run completes, so an interrupted one leaves no trace."""
        program, aliases = self.program, self.program.aliases
        recorder = Recorder(aliases, keep)
        state = {
            t: self._state[t] if t in self._state else ops.initial_state(t)
            for t in program.inputs
            if t.stateful
        }
        with backend_session(self._target) as backend, np.errstate(all="ignore"):
            arrays: dict[str, Array] = {
                name: backend.allocate(name, size) for name, size in program.memory_bytes.items()
            }
            memories = CheckedMemories(arrays, aliases) if check else Memories(arrays)
            machine = Machine(program, memories, self._kernel_of, recorder.record)
            machine.load({**state, **inputs})
            debug.before_run(program, arrays)
            self._execute(machine, arrays, debug, progress)
            backend.sync()
            values = machine.fetch([tensor for tensor in program.outputs if tensor not in self.missing])
            arena_bytes = len(arrays["sram"])
        self._state = {tensor: values[tensor] for tensor in state if tensor in values}
        return Outcome({tensor: recorder.values(tensor) for tensor in keep} | values, arena_bytes)

    def _execute(
        self, machine: Machine, arrays: Mapping[str, Array], debug: Debug, progress: Counted
    ) -> None:
        total = len(self.program)
        for index, command in enumerate(self.program):
            if command.engine == "dma" or command.action.node not in self._skipped:
                machine.execute(index)
            if index + 1 == total or self.program[index + 1].step != command.step:
                debug.after_step(command.step, arrays, is_last=index + 1 == total)
            progress(index + 1, total)
