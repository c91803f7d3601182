"""The simulated hardware. It knows nothing but the command stream and its memories."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from npuviz.compiler.ir import Array, Node, Tensor
from npuviz.compiler.ops import Kernel
from npuviz.compiler.program.commands import Action, Command, Operand, Program
from npuviz.compiler.program.layout import takes_memory
from npuviz.compiler.program.memories import Memories
from npuviz.compiler.program.weights import WeightStream
from npuviz.compiler.simulator.checking import AccessFault
from npuviz.errors import NpuvizError

Watcher = Callable[[Operand, Array], None]


class Machine:
    def __init__(
        self,
        program: Program,
        memories: Memories,
        kernel_of: Callable[[Node], Kernel],
        on_write: Watcher,
    ) -> None:
        self._program = program
        self._memories = memories
        self._kernel_of = kernel_of
        self._on_write = on_write
        self._decoded: dict[tuple[WeightStream, range], tuple[bytes, dict[int, Array]]] = {}

    def load(self, values: Mapping[Tensor, Array]) -> None:
        """Put the constants, the inputs and the state in place."""
        for operand, constant in self._program.constants.items():
            stored = (
                constant.values
                if isinstance(constant, Tensor)
                else np.frombuffer(constant.encoded(), np.uint8)
            )
            self._memories.write(operand, stored)
        for tensor, operand in self._program.inputs.items():
            self._write(operand, values[tensor])

    def execute(self, index: int) -> None:
        command = self._program[index]
        try:
            if command.engine == "dma":
                self._memories.copy(command.reads[0], command.writes[0])
            elif command.writes or command.reads:
                self._compute(command)
        except AccessFault as fault:
            raise NpuvizError(f"Command {index} ({command.title}) {fault}.") from None

    def fetch(self, tensors: Collection[Tensor]) -> dict[Tensor, Array]:
        """Outputs and state, after the last command."""
        try:
            return {tensor: self._memories.read(self._program.outputs[tensor]).copy() for tensor in tensors}
        except AccessFault as fault:
            raise NpuvizError(f"After the last command, the application {fault}.") from None

    def _compute(self, command: Command) -> None:
        action, node = command.action, command.action.node
        assert node is not None
        region = command.writes[0].region if command.writes else ()
        results = self._kernel_of(node)(self._arguments(action, command.reads, region), region)
        if len(results) > len(command.writes):
            handles = {port for port, tensor in enumerate(node.outputs) if not takes_memory(tensor)}
            results = [values for port, values in enumerate(results) if port not in handles]
        for operand, values in zip(command.writes, results, strict=True):
            self._write(operand, values)

    def _arguments(
        self, action: Action, operands: Sequence[Operand], region: tuple[range, ...]
    ) -> list[Array | None]:
        arguments = list(action.parameters)
        for port, operand in zip(action.ports, operands, strict=False):
            arguments[port] = self._memories.read(operand)
        if action.weights:
            for port, values in self._weights(action.weights, operands[-1], region[-1]).items():
                arguments[port] = values
        return arguments

    def _weights(self, stream: WeightStream, operand: Operand, channels: range) -> dict[int, Array]:
        """Every stripe reads the bytes afresh; they are decoded again only if they have changed."""
        data = self._memories.read(operand).tobytes()
        if (stream, channels) not in self._decoded or self._decoded[stream, channels][0] != data:
            self._decoded[stream, channels] = data, stream.decode(data, channels)
        return self._decoded[stream, channels][1]

    def _write(self, operand: Operand, values: Array) -> None:
        self._on_write(operand, values)
        self._memories.write(operand, values)
