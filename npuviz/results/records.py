"""The rows of a result's tables. Operators are always named by their index in the user's file."""

from collections.abc import Callable
from dataclasses import field
from typing import TYPE_CHECKING, ClassVar

from npuviz.compiler.ir import Device, Shape
from npuviz.compiler.stripes import Propagator, Region
from npuviz.compiler.targets.ruling import Reason
from npuviz.frozen import frozen

if TYPE_CHECKING:
    from npuviz.results.result import Result


@frozen
class FileOperator:
    index: int
    type: str
    output: str | None


@frozen
class Operator(FileOperator):
    supported: bool
    level: str
    """One of "supported", "estimate_only" or "unsupported"."""
    placement: Device
    partition: int
    reasons: tuple[Reason, ...]
    warnings: tuple[str, ...]
    root_cause: int | None
    """For an operator on the CPU, the one that put it there; often itself."""

    _SHOWN: ClassVar[tuple[str, ...]] = ("index", "type", "output", "placement", "partition", "reasons")


@frozen
class CostedOperator(Operator):
    """In a file that is already compiled, all these are None."""

    npu_cycles: int | None
    """Its share of the NPU's cycles."""
    seconds: float | None
    """On whichever device runs it. None when unknown."""
    macs: int | None
    mac_use: float | None
    """The fraction of the MAC units at work."""
    bound: str | None
    """What limits it: "mac", "post-processing", "sram", "dram", "flash", "overhead" or "cpu"."""
    block: Shape | None
    sram_bytes: int | None
    """The most bytes live while it runs."""
    cascade: int | None

    _SHOWN = ("index", "type", "output", "placement", "seconds", "sram_bytes", "reasons")


@frozen
class Partition:
    id: int
    device: Device
    operators: tuple[int, ...]


@frozen
class Cascade:
    """Parts that run stripe by stripe. A single part is listed when it is cut in height or width."""

    id: int
    operators: tuple[int, ...]
    stripe_shape: Shape
    """Of the last part's output."""
    stripes: int
    step: int
    buffering: str
    """One of "rolling" or "recompute"."""
    weights: str
    """One of "streamed", "single" or "double"."""
    overwrites_input: bool
    sram_bytes: int
    npu_cycles: int


@frozen
class Step:
    """A cascade, or one part that runs whole. Buffers live for a range of steps."""

    index: int
    device: Device
    operators: tuple[int, ...]
    live_bytes: int
    npu_cycles: int
    cascade: int | None


@frozen
class Buffer:
    tensors: tuple[str, ...]
    memory: str
    offset: int
    size: int
    first_step: int
    last_step: int
    kind: str
    """Input, output, tensor, temporary, state, rolling, staging, weights or constants, in lower case."""
    operators: tuple[int, ...]
    """Those that write it; for inputs, weights and constants, those that read it."""
    padding_bytes: int


@frozen
class Peak:
    """The step that needs the most SRAM."""

    step: int
    live_bytes: int
    operators: tuple[int, ...]
    buffers: tuple[Buffer, ...] = field(repr=False)
    """Largest first."""
    over_budget_bytes: int


@frozen
class FrontierPoint:
    sram_bytes: int
    npu_cycles: int
    latency_seconds: float
    dram_bytes: int


@frozen
class CascadeTensor:
    name: str
    shape: Shape
    role: str
    """One of "input", "rolling" or "output"."""
    rows_held: int
    """The height of its rolling buffer; its own height if it is stored whole."""
    size: int


@frozen
class CascadePart:
    type: str
    operators: tuple[int, ...]
    inputs: tuple[str, ...]
    output: str
    propagators: tuple[Propagator | None, ...]
    """One per entry of `inputs`; None for an input that is read whole."""
    inline: bool


@frozen
class Stripe:
    part: int
    """An index into `CascadeWalk.parts`."""
    writes: Region
    reads: tuple[Region, ...]
    """One per entry of the part's `inputs`."""


@frozen
class CascadeWalk:
    """One cascade, stripe by stripe in run order."""

    cascade: Cascade
    tensors: tuple[CascadeTensor, ...]
    parts: tuple[CascadePart, ...]
    stripes: tuple[Stripe, ...]


@frozen
class VelaFigures:
    """From a real run of Vela. A figure is None where Vela compiled nothing or did not finish."""

    version: str | None
    args: tuple[str, ...]
    sram_bytes: int | None
    npu_cycles: int | None
    fits: bool | None
    cpu_operators: tuple[int, ...] | None = None
    peak_operator: int | None = None
    error: str | None = None
    dram_bytes: int | None = None
    flash_bytes: int | None = None
    """The size of the file that it wrote, unless the weights lie in DRAM."""
    _schedule: "Callable[[], Result] | None" = field(default=None, compare=False, repr=False)

    @property
    def result(self) -> "Result | None":
        """Vela's own schedule, by the source model's operators. It is decoded when first asked for."""
        return self._schedule() if self._schedule else None


@frozen
class RknnOperator:
    """What RKNN-Toolkit2 made of one of the file's operators."""

    index: int
    placement: str | None
    """One of "npu", "cpu" or "gpu"; None where it has no layer, being fused, folded or removed."""
    layers: tuple[str, ...]
    """The types of its layers."""
    cpu_layers: tuple[str, ...]
    """Those off the NPU, with the reshapes and transposes that the toolkit added."""
    cycles: int | None
    seconds: float | None
    """Measured by `eval_perf`."""
    traffic_bytes: int | None


@frozen
class RknnFigures:
    """From a run of RKNN-Toolkit2, or from its saved log. A figure that the log lacks is None."""

    log: str | None
    """The name of the saved log; None for a run."""
    version: str | None = None
    internal_bytes: int | None = None
    weight_bytes: int | None = None
    npu_cycles: int | None = None
    latency_seconds: float | None = None
    cpu_operators: tuple[int, ...] | None = None
    loads: bool | None = None
    operators: tuple[RknnOperator, ...] = ()
    """One for each of the file's."""
    unmatched_layers: tuple[str, ...] = ()
    error: str | None = None
