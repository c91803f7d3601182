"""What the user asked for."""

from collections.abc import Iterable
from typing import Any

from npuviz.compiler.targets import Target, get_target
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.text.units import parse_latency, parse_size

Size = int | float | str | None
Pins = int | str | Iterable[int | str]


@frozen
class Request:
    """The arguments of `compile` after the model. None means not set, so that the default can change.

    A budget of 384 KiB that the user typed stays with the request on every target. One that is only
    the target's default does not.
    """

    target: Target
    sram: int | None = None
    optimise: str | None = None
    cpu: tuple[int | str, ...] = ()
    quantise: str | None = None
    skip_passes: tuple[str, ...] = ()
    flash: int | None = None
    max_latency: float | None = None
    max_cpu_operators: int | None = None

    @property
    def goal(self) -> str:
        return self.optimise or "performance"

    @property
    def budget(self) -> int | None:
        return self.target.memory.default_budget if self.sram is None else self.sram

    @property
    def sram_limit(self) -> int | None:
        """A budget cannot give a chip more SRAM than it has."""
        return min(filter(None, (self.budget, self.target.memory.capacity)), default=None)

    @property
    def flash_limit(self) -> int | None:
        return self.flash or (self.target.board.flash_bytes if self.target.board else None)

    @property
    def arguments(self) -> dict[str, Any]:
        """As keywords for `compile`."""
        return dict(vars(self))


def make_request(
    target: Target | str,
    sram: Size = None,
    optimise: str | None = None,
    cpu: Pins | None = (),
    quantise: str | None = None,
    skip_passes: Iterable[str] = (),
    flash: Size = None,
    max_latency: float | str | None = None,
    max_cpu_operators: int | str | None = None,
) -> Request:
    """From values as users type them."""
    return Request(
        optimise=None if optimise is None else parse_goal(optimise),
        sram=None if sram is None else parse_size(sram),
        target=get_target(target),
        cpu=_as_tuple(() if cpu is None else cpu),
        quantise=quantise,
        skip_passes=tuple(sorted(skip_passes)),
        flash=None if flash is None else parse_size(flash),
        max_latency=None if max_latency is None else parse_latency(max_latency),
        max_cpu_operators=None if max_cpu_operators is None else _parse_count(max_cpu_operators),
    )


def parse_goal(optimise: str) -> str:
    return choose("goal", optimise, ("performance", "size"))


def _parse_count(count: int | str) -> int:
    text = str(count).strip()
    if not (text.isdecimal() and len(text) < 10):
        raise NpuvizError(f"Cannot read {count!r} as a number of operators. Give a whole number, 0 or more.")
    return int(text)


def _as_tuple(pins: Pins) -> tuple[int | str, ...]:
    return tuple(pins) if isinstance(pins, Iterable) and not isinstance(pins, str) else (pins,)
