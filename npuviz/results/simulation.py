"""Running a result on the simulated hardware."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from npuviz.compiler.ir import Array, Tensor
from npuviz.compiler.passes import removed_by
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.debug import Debug
from npuviz.compiler.simulator.inputs import Inputs, checked_inputs
from npuviz.compiler.simulator.session import Progress, Session
from npuviz.compiler.simulator.timeline import Timeline
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.results.display import Summarised
from npuviz.results.model import Path
from npuviz.results.progress import progress_reporter

if TYPE_CHECKING:
    from npuviz.results.result import Result

Keep = bool | str | Iterable[str]


@frozen(eq=False, repr=False)
class Run(Summarised):
    result: "Result"
    inputs: list[Array]
    outputs: list[Array | None]
    """In the model's order; None for one that lies beyond an operator in `stopped_at`."""
    tensors: dict[str, Array]
    """Those asked for with `keep`, and the inputs of the operators in `stopped_at`."""
    arena_bytes: int
    """The size of the array that served as SRAM."""
    stopped_at: tuple[int, ...]

    @property
    def timeline(self) -> Timeline:
        return self.result.timeline

    @property
    def npu_cycles(self) -> int:
        return self.timeline.npu_cycles

    @property
    def notes(self) -> tuple[str, ...]:
        return self.result.notes


class Simulator:
    """Runs a result again and again, keeping the model's state (variables, LSTM cells) in between."""

    def __init__(
        self, result: "Result", custom: Functions | None = None, stop_at_custom: bool = False
    ) -> None:
        self._result = result
        self._graph = result._compiled.graph
        self._chain = result._scheduled.chain
        self._session = Session(result.commands, self._chain, result.target, custom or {}, stop_at_custom)

    def reset(self) -> None:
        """Return the state to its first values."""
        self._session.reset()

    def run(
        self,
        inputs: Inputs = None,
        *,
        keep: Keep = (),
        check: bool = False,
        quantise: bool = False,
        seed: int = 0,
        progress: bool | Progress = True,
        debug_dir: Path | None = None,
        dump_memory: bool = False,
        dump_initial_sram: bool = False,
    ) -> Run:
        """Run the command stream once. docs/simulator.md describes the arguments."""
        graph, session = self._graph, self._session
        debug = Debug(debug_dir, dump_memory, dump_initial_sram)
        at_stops = [t for node in session.stops for t in node.runtime_inputs if self._is_recordable(t)]
        kept = [*self._kept(keep), *at_stops]
        session.check_size(kept)
        arrays = checked_inputs(graph.inputs, inputs, quantise, seed)
        constant_outputs = [tensor for tensor in graph.outputs if tensor.is_constant]
        with progress_reporter(progress, "Simulating") as report:
            values, arena_bytes = session.run(
                dict(zip(graph.inputs, arrays, strict=True)), kept + constant_outputs, check, debug, report
            )
        return Run(
            result=self._result,
            inputs=arrays,
            outputs=[values.get(tensor) for tensor in graph.outputs],
            tensors={tensor.name: values[tensor] for tensor in kept},
            arena_bytes=arena_bytes,
            stopped_at=tuple(node.sources[0] for node in session.stops),
        )

    def _kept(self, keep: Keep) -> list[Tensor]:
        if isinstance(keep, bool):
            own = self._result.support._graph.tensors
            return [
                t
                for name, t in self._graph.tensors.items()
                if keep and name in own and self._is_recordable(t)
            ]
        return [self._named(name) for name in ([keep] if isinstance(keep, str) else keep)]

    def _is_recordable(self, tensor: Tensor) -> bool:
        return tensor in self._chain.placements and tensor not in self._session.missing

    def _named(self, name: str) -> Tensor:
        known = self._result.support._graph.tensors | self._graph.tensors
        tensor = known[name if name in known else choose("tensor", name, known)]
        if tensor.is_constant or self._is_recordable(tensor):
            return tensor
        if removing := removed_by(self._result.passes, tensor.name):
            raise NpuvizError(
                f"The pass {removing} removed the tensor {tensor.name!r}. "
                f"Compile with skip_passes=[{removing!r}] to keep it."
            )
        cause = "the run stops before it" if tensor in self._session.missing else "no memory ever holds it"
        raise NpuvizError(f"The tensor {tensor.name!r} cannot be kept: {cause}.")
