"""The ways to colour a graph's operators, for the explorer and the figure alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from npuviz.results import Result, Support
from npuviz.text.units import format_bytes, format_cycles
from npuviz.views import palette

_CASCADES_NAMED = 3


class Colouring(NamedTuple):
    levels: list[int]
    """For each operator, an index into `colours`."""
    colours: list[str]
    keys: list[tuple[str, str | None, str | None]]
    """The legend: a label, its colour and the shape of its swatch."""
    ramp: dict[str, Any] | None = None
    """For a figure: its `colours`, and labels for the `low` and the `high` end."""

    def colour_of(self, operators: Iterable[int]) -> str:
        """Operators that are folded into one box take their highest level."""
        return self.colours[max(self.levels[index] for index in operators)]


def support_colourings(support: Support) -> dict[str, Colouring]:
    devices = {operator.partition: operator.placement for operator in support.operators}
    colours = [
        palette.partition_colour(devices.get(each, "cpu"), each)
        for each in range(max(devices, default=0) + 1)
    ]
    keys: list[tuple[str, str | None, str | None]] = [
        ("NPU", palette.NPU[0], "round"),
        ("CPU", palette.CPU[0], "square"),
        ("Hand-over", palette.CPU[0], "dashed"),
    ]
    return {"Partition": Colouring([operator.partition for operator in support.operators], colours, keys)}


def schedule_colourings(result: Result) -> dict[str, Colouring]:
    operators = result.operators
    return {
        "Cascade": _by_cascade(result),
        "Cycles": by_figure([each.npu_cycles for each in operators], format_cycles),
        "SRAM": by_figure([each.sram_bytes for each in operators], format_bytes),
        "MAC use": by_figure([each.mac_use for each in operators], "{:.0%}".format, top=1),
    }


def by_figure(
    values: Sequence[float | None], label: Callable[[Any], str], top: float | None = None
) -> Colouring:
    """From pale at zero to dark at `top`, which by default is the largest value."""
    top = top or max(filter(None, values), default=0)
    count = len(palette.SCALE)
    levels = [min(int(value / top * count), count - 1) + 1 if value else 0 for value in values]
    ramp = {"low": "Near 0", "high": f"Up to {label(top)}", "colours": palette.SCALE}
    return Colouring(
        levels, [palette.NEUTRAL, *palette.SCALE], [("None or unknown", palette.NEUTRAL, None)], ramp
    )


def _by_cascade(result: Result) -> Colouring:
    colours = [palette.category_colour(cascade.id) for cascade in result.cascades]
    keys: list[tuple[str, str | None, str | None]] = [
        (f"Cascade {number}", colour, None) for number, colour in enumerate(colours[:_CASCADES_NAMED])
    ]
    if len(colours) > _CASCADES_NAMED:
        keys.append((f"and {len(colours) - _CASCADES_NAMED} more", None, None))
    levels = [0 if each.cascade is None else each.cascade + 1 for each in result.operators]
    return Colouring(levels, [palette.NEUTRAL, *colours], [*keys, ("Runs whole", palette.NEUTRAL, None)])
