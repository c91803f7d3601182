"""When each command runs."""

from npuviz.compiler.ir import Array
from npuviz.frozen import frozen

LANES = ("MAC", "Post-processing", "DMA", "CPU")


@frozen(eq=False)
class Timeline:
    """Bars, as parallel arrays in order of command. Times are in cycles of the NPU's clock."""

    lane: Array
    """An index into `LANES`."""
    start: Array
    end: Array
    busy: Array
    """The cycles of the bar in which its engine works; for the rest it waits for memory or another engine."""
    operator: Array
    """The source operator; -1 for a hand-over."""
    step: Array
    command: Array
    """An index into the command stream; -1 for a hand-over."""
    unknown: Array
    """True for a CPU operator whose time is unknown, and whose bar therefore has no length."""
    clock_hz: float
    npu_cycles: int
    total_cycles: int
