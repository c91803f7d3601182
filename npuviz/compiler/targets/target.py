"""A target is a description: rules, lowering, memories and a cost model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Protocol

from npuviz.compiler.ir import Node, Tensor
from npuviz.compiler.ops import Conv2D
from npuviz.compiler.targets.accuracy import UNCHECKED
from npuviz.compiler.targets.boards.board import Board
from npuviz.compiler.targets.cost import CostModel
from npuviz.compiler.targets.memory import MemorySystem
from npuviz.compiler.targets.ruling import Ruling
from npuviz.compiler.targets.runtime import VENDOR_RUNTIME, Runtime
from npuviz.frozen import frozen

ALL_SPLITS = frozenset({"", "H", "W", "C", "HW", "HC"})


class Judge(Protocol):
    def judge(self, node: Node) -> Ruling: ...


class Host(Protocol):
    """The processor that runs what the NPU does not."""

    @property
    def name(self) -> str: ...

    @property
    def clock_hz(self) -> float: ...

    @property
    def speed(self) -> float: ...

    @property
    def is_microcontroller(self) -> bool: ...

    def seconds(self, node: Node) -> float | None:
        """An order-of-magnitude estimate; None when the operator's work is unknown."""


def is_plain(node: Node) -> bool:
    """False for a convolution in groups or by Winograd's method, which few devices have."""
    grouped = isinstance(node.op, Conv2D) and node.op.groups(node) > 1
    return not grouped and getattr(node.op, "method", "auto") != "winograd"


def interpreter_runs(node: Node) -> bool:
    """An interpreter such as TFLite Micro runs the file's operators one by one, each in its own way."""
    return len(node.sources) <= 1 and getattr(node.op, "method", "auto") == "auto"


def headline(macs_per_cycle: int, clock_hz: float) -> str:
    return f"{macs_per_cycle} MACs per cycle at {clock_hz / 1e6:g} MHz"


def unchanged(tensor: Tensor) -> Tensor:
    return tensor


@frozen
class SearchSpace:
    """What the planner may try."""

    splits: frozenset[str] = ALL_SPLITS
    """The sets of axes along which an output may be cut; "" is an output computed in one go."""
    cascades: bool = True


@frozen(eq=False, kw_only=True)
class Target:
    name: str
    description: str
    rules: Judge
    lower: Callable[[Node], Sequence[Node]]
    """A supported node as this target's primitives, in run order."""
    memory: MemorySystem
    cost: CostModel
    clock_hz: float
    host: Host
    has_npu: bool = True
    npu: str | None = None
    """The name by which a compiled file says that it is for this NPU; None where npuviz reads none."""
    runtime: Runtime = VENDOR_RUNTIME
    per_channel_weights: bool = True
    is_primitive: Callable[[Node], bool] = is_plain
    """A supported node needs no rewriting by the passes."""
    shares_storage: bool = True
    """It can work in place and on views."""
    native: Callable[[Tensor], Tensor] = unchanged
    """A tensor in the type and layout that the vendor's driver is given."""
    call_seconds: float = 0.0
    """The runtime's own work, once for each inference."""
    handover_seconds: float = 0.0
    """Starting one NPU partition and getting its results back."""
    weighs_islands: bool = False
    """An island that costs more to hand over than it saves stays on the CPU."""
    weights_in_sram: bool = False
    """The weights, though counted as flash, lie in the same SRAM as the tensors: a budget must hold both."""
    board: Board | None = None
    file: str | None = None
    """The user's board file that it was read from. It takes the place of the name in `nv.target`."""
    search: SearchSpace = field(default_factory=SearchSpace)
    parameters: Mapping[str, object] = field(default_factory=dict)
    """The options that it was made with, defaults included."""
    choices: Mapping[str, tuple] = field(default_factory=dict)
    """The values that an option may take, given the others."""
    notes: tuple[str, ...] = ()
    """What a reader of any result on this target should know."""
    toolchain: str = ""
    """The vendor's software, and its version, that the rules follow."""
    accuracy: str = UNCHECKED
    """One short clause for users on how far to trust the times, with the reference and the error."""
    vela_args: tuple[str, ...] | None = None
    """The flags that give Vela this configuration; None where Vela does not apply."""
    vela_config: str | None = None
    """The system and memory mode as one clean .ini, for Vela to read in place of any `--config` files."""

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self.parameters.items() if value is not None)
        return f"Target({self.name!r}{options})"
