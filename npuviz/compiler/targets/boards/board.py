"""What a board adds to the description of its NPU."""

from collections.abc import Mapping

from npuviz.compiler.targets.memory import MemoryName
from npuviz.frozen import frozen


@frozen(eq=False, kw_only=True)
class Board:
    """The values in force, with the user's options applied. A limit that is not known is None."""

    name: str
    description: str
    npus: tuple[str, ...]
    """The accelerators that it comes with."""
    arena_bytes: int | None
    """The SRAM that the firmware leaves to the model, for tensors and the runtime's bookkeeping.

    It holds the weights too if they lie in SRAM. It is only the NPU's cache if tensors lie in DRAM.
    """
    flash_bytes: int | None
    """The room for the model's file."""
    dram_bytes: int | None
    """The room for tensors and weights together, where they lie in DRAM."""
    weights: MemoryName
    """Where the NPU reads the weights from."""
    vela_version: str | None
    """The version that the vendor pins."""
    sources: Mapping[str, str]
    """By option: where its value was published."""
    assumed: Mapping[str, str]
    """By option, or under "placement": what is taken for granted, as a sentence without its full stop."""


def is_pinned(version: str, pinned: str) -> bool:
    """A pin may leave out the last numbers: 5.2 covers 5.2.0."""
    return f"{version}.".startswith(f"{pinned}.")
