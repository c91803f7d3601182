"""Running a result on the simulated hardware."""

from typing import TYPE_CHECKING

from npuviz.compiler.ir import Array, Quantisation, Tensor
from npuviz.compiler.ops.arithmetic.encoding import real_values
from npuviz.compiler.pixels import PixelRange
from npuviz.compiler.program.timeline import Timeline
from npuviz.compiler.simulator.custom import Functions
from npuviz.compiler.simulator.debug import Debug
from npuviz.compiler.simulator.inputs import Inputs, one_sample
from npuviz.errors import choose
from npuviz.frozen import frozen
from npuviz.results.display import Summarised
from npuviz.results.model import Path
from npuviz.results.schedules import Keep
from npuviz.text.progress import Counted, counting

if TYPE_CHECKING:
    from npuviz.results.result import Result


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
    _input_notes: tuple[str, ...] = ()

    @property
    def quantisation(self) -> dict[str, Quantisation | None]:
        """The scale and zero point of each kept tensor and output, by name; None where it has none."""
        return {name: self._tensor(name).quantisation for name in self._values}

    def real(self, name: str) -> Array:
        """A kept tensor or an output as the real numbers that it stands for."""
        name = name if name in self._values else choose("kept tensor or output", name, self._values)
        return real_values(self._values[name], self._tensor(name))

    @property
    def timeline(self) -> Timeline:
        return self.result.timeline

    @property
    def npu_cycles(self) -> int:
        return self.timeline.npu_cycles

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.result.notes, *self._input_notes, *self.result.execution.assumptions)

    @property
    def _values(self) -> dict[str, Array]:
        outputs = zip(self.result.support.graph.outputs, self.outputs, strict=True)
        return self.tensors | {tensor.name: values for tensor, values in outputs if values is not None}

    def _tensor(self, name: str) -> Tensor:
        """One that a pass made, such as a variable's state, is not in the file."""
        graphs = (self.result.support.graph, *(record.after for record in self.result.passes))
        return next(graph.tensors[name] for graph in graphs if name in graph.tensors)


class Simulator:
    """Runs a result again and again, keeping the model's state (variables, LSTM cells) in between."""

    def __init__(
        self, result: "Result", custom: Functions | None = None, stop_at_custom: bool = False
    ) -> None:
        self._result = result
        self._runner = result.execution.runner(custom or {}, stop_at_custom)

    def reset(self) -> None:
        """Return the state to its first values."""
        self._runner.reset()

    def run(
        self,
        inputs: Inputs = None,
        *,
        keep: Keep = (),
        check: bool = False,
        quantise: bool = False,
        pixel_range: PixelRange = None,
        seed: int = 0,
        progress: bool | Counted = True,
        debug_dir: Path | None = None,
        dump_memory: bool = False,
        dump_initial_sram: bool = False,
    ) -> Run:
        """Run the command stream once. docs/simulator.md describes the arguments."""
        debug = Debug(debug_dir, dump_memory, dump_initial_sram)
        keep = keep if isinstance(keep, bool | str) else tuple(keep)
        self._runner.check_size(keep)
        arrays, _, notes = one_sample(self._result.support.graph, inputs, quantise, seed, pixel_range)
        with counting(progress, "Simulating") as report:
            return Run(self._result, arrays, *self._runner.run(arrays, keep, check, debug, report), notes)
