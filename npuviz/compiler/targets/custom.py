"""A user's own NPU, from the figures on its datasheet."""

from collections.abc import Callable, Sequence

from npuviz.compiler.ir import Node
from npuviz.compiler.targets.cost import CostModel
from npuviz.compiler.targets.cpu.hosts import host_named
from npuviz.compiler.targets.lowering.common import lower_plainly
from npuviz.compiler.targets.memory import Memory, MemorySystem
from npuviz.compiler.targets.options import number
from npuviz.compiler.targets.roofline import Roofline
from npuviz.compiler.targets.target import Judge, Target, headline
from npuviz.errors import NpuvizError, choose
from npuviz.text.units import format_bytes, parse_size

_MACS_PER_OUTPUT_LANE = 32
_COMMAND_CYCLES = 100


def describe_npu(
    name: str,
    *,
    rules: Judge,
    macs_per_cycle: int,
    clock_mhz: float,
    sram: int | str | None = None,
    external: str = "flash",
    sram_bytes_per_cycle: float = 16,
    external_bytes_per_cycle: float = 2,
    channel_multiple: int = 1,
    host: str = "cortex-m55",
    cost: CostModel | None = None,
    lower: Callable[[Node], Sequence[Node]] = lower_plainly,
) -> Target:
    """A target that works wherever a built-in one does.

    With `external="flash"`, weights lie in flash and every tensor in SRAM. With `"dram"`, tensors
    spill there too. `channel_multiple` pads the channels in memory and in the MAC array.
    """
    if not isinstance(name, str) or not name.strip():
        raise NpuvizError(f"An NPU needs a name, not {name!r}.")
    if not hasattr(rules, "judge"):
        raise NpuvizError(f"rules must be a RuleSet, not {type(rules).__name__}.")
    if cost is not None and not all(hasattr(cost, part) for part in ("macs_per_cycle", "stripe", "transfer")):
        raise NpuvizError(f"cost must have macs_per_cycle, stripe and transfer, which {cost!r} has not.")
    if not callable(lower):
        raise NpuvizError(f"lower must be a function from a node to nodes, not {lower!r}.")
    macs = max(round(number("macs_per_cycle", macs_per_cycle)), 1)
    lanes = max(round(number("channel_multiple", channel_multiple)), 1)
    megahertz = number("clock_mhz", clock_mhz)
    near_rate = number("sram_bytes_per_cycle", sram_bytes_per_cycle)
    far_rate = number("external_bytes_per_cycle", external_bytes_per_cycle)
    spills = choose("external memory", external, ("flash", "dram")) == "dram"
    near, far = (
        Memory("sram", near_rate, near_rate),
        Memory("dram" if spills else "flash", far_rate, far_rate),
    )
    size = None if sram is None else parse_size(sram)
    return Target(
        name=name.strip(),
        description=headline(macs, megahertz * 1e6) + (f", {format_bytes(size)} of SRAM" if size else ""),
        rules=rules,
        lower=lower,
        memory=MemorySystem(near, far if spills else near, far, default_budget=size, brick=(1, 1, lanes)),
        cost=cost or Roofline(macs, max(macs / _MACS_PER_OUTPUT_LANE, 1), (1, lanes), _COMMAND_CYCLES),
        clock_hz=megahertz * 1e6,
        host=host_named(host),
        toolchain="your own rules",
    )
