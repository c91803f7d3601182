"""A comparison as users hold it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from npuviz.analysis.commands import target_label
from npuviz.analysis.comparison.differences import (
    ComparedOperator,
    compared_operators,
    explain,
    layer_name,
    scheduler,
)
from npuviz.analysis.figures import caveats, figures_of
from npuviz.analysis.phrases import ESTIMATES, distinct, fit_text, latency_text
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Result, Table, display
from npuviz.results.table import plain
from npuviz.text.tables import Grid, page_html, page_text
from npuviz.text.units import format_bytes, format_seconds

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_OPERATORS_SHOWN = 10


@frozen(eq=False, repr=False)
class Comparison:
    names: tuple[str, ...]
    results: tuple[Result, ...]

    @cached_property
    def operators(self) -> Table[ComparedOperator]:
        """A row per layer, matched across the models; the largest difference in time first."""
        return Table(compared_operators(self.results))

    @cached_property
    def explanation(self) -> tuple[str, ...]:
        """A paragraph for each result after the first, against the first."""
        return tuple(explain([f"'{name}'" for name in self.names], self.results, self.operators))

    @property
    def notes(self) -> tuple[str, ...]:
        """How far the figures can be trusted."""
        return (
            ESTIMATES,
            *dict.fromkeys(note for each in self.results for note in caveats(each)),
        )

    def to_dict(self) -> dict[str, Any]:
        results = [
            {"name": name, "model": result.model.name, "target": result.target.name}
            | {"budget_bytes": result.budget_bytes, **plain(figures_of(result))}
            for name, result in zip(self.names, self.results, strict=True)
        ]
        return {
            "results": results,
            "explanation": list(self.explanation),
            "notes": list(self.notes),
            "operators": self.operators.to_dicts(),
        }

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The time of the operators that differ most, side by side."""
        return display.figure("comparison", self, ax)

    def __repr__(self) -> str:
        return page_text(self._page())

    def _repr_html_(self) -> str:
        return page_html(self._page())

    def _page(self) -> Iterator[str | Grid]:
        columns, right = [_totals(result) for result in self.results], range(1, len(self.names) + 1)
        shown = [key for key in columns[0] if any(column[key] for column in columns)]
        yield Grid(
            ["", *self.names], [[key, *(each[key] or "-" for each in columns)] for key in shown], right
        )
        yield from self.explanation
        if differing := [layer for layer in self.operators[:_OPERATORS_SHOWN] if layer.difference_seconds]:
            rows = [[layer_name(layer), *_times(layer)] for layer in differing]
            yield Grid(["largest differences", *self.names], rows, right)
        yield " ".join(self.notes)


def compare(
    *results: Result | Iterable[Result] | Mapping[str, Result], names: Sequence[str] | None = None
) -> Comparison:
    """Two or more results side by side: several exports of a model, or one model on several chips.

    Give them one by one, as a list, or as a dict by name. Names default to what sets them apart.
    """
    given: Any = results[0] if len(results) == 1 and isinstance(results[0], Iterable) else results
    if isinstance(given, Mapping):
        given, names = given.values(), names or list(given)
    listed: list[Any] = [given] if isinstance(given, str | bytes) else list(given)
    for each in listed:
        if not isinstance(each, Result):
            raise NpuvizError(f"compare takes the results of nv.compile, not a {type(each).__name__}.")
    if len(listed) < 2:
        raise NpuvizError(f"compare needs at least two results, and was given {len(listed)}.")
    if names is not None and (isinstance(names, str) or len(names) != len(listed)):
        raise NpuvizError(f"Give a list of {len(listed)} names, one for each result.")
    return Comparison(tuple(distinct(map(str, names or _names(listed)))), tuple(listed))


def _names(results: Sequence[Result]) -> list[str]:
    traits = [
        [result.model.name.removesuffix(".tflite") for result in results],
        [target_label(result.target) for result in results],
        [format_bytes(result.budget_bytes) if result.budget_bytes else "no limit" for result in results],
        [result.optimise for result in results],
    ]
    chosen: list[list[str]] = []
    for trait in traits:
        if len(set(zip(*chosen, trait, strict=True))) > max(len(set(zip(*chosen, strict=True))), 1):
            chosen.append(trait)
    return [", ".join(words) for words in zip(*(chosen or traits[:1]), strict=True)]


def _totals(result: Result) -> dict[str, str]:
    """Empty where there is nothing to say, so that such a row can be left out."""
    figures = figures_of(result)
    # Of a file that is already compiled, only the figure of its own compiler is known.
    whose = scheduler(result)
    own = {"npuviz": (None, None), "Vela": (figures.vela_fits, figures.vela_sram_bytes)}
    own[whose] = result.fits, result.sram_bytes
    others = {"DRAM": result.dram_bytes, "flash": result.flash_bytes}
    return {
        "budget": format_bytes(result.budget_bytes) if result.budget_bytes else "",
        **_sram("npuviz", *own["npuviz"], result.budget_bytes),
        **_sram("Vela", *own["Vela"], result.budget_bytes),
        **{key: "" if size == 0 else format_bytes(size) for key, size in others.items()},
        "latency": latency_text(result.latency_seconds, result.latency_is_partial),
        "CPU operators": f"{figures.cpu_operators} of {len(result.operators)}",
    }


def _sram(whose: str, fits: bool | None, size: int | None, budget: int | None) -> dict[str, str]:
    return {
        f"{whose}'s schedule fits": fit_text(fits) if budget and size is not None else "",
        f"{whose}'s SRAM": "" if size is None else format_bytes(size),
    }


def _times(layer: ComparedOperator) -> Iterator[str]:
    for placement, seconds in zip(layer.placements, layer.seconds, strict=True):
        yield "absent" if placement is None else f"{format_seconds(seconds)} {placement.upper()}"
