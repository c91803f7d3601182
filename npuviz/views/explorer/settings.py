"""How the user has set the views. The front end reports it, so that exports show what the screen does."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np

from npuviz.frozen import frozen
from npuviz.results import Result
from npuviz.views.buffers import step_edges
from npuviz.views.colouring import Colouring, schedule_colourings
from npuviz.views.explorer.common import Data, Subject

OF_ONE_MODEL = ("sight", "memory_span", "time_span", "cascade", "step", "values_span")
"""These go back to their defaults when another model is opened."""


@frozen
class ViewSettings:
    # Graph
    colouring: str = "Partition"
    fold: Data = field(default_factory=lambda: {"by": "partition", "everything": False, "toggled": []})
    sight: dict[str, float] | None = None
    """The left, top, right and bottom of what the user has zoomed or panned to, in the layout's pixels."""
    # Support
    compared: list[str] = field(default_factory=list)
    # Memory
    memory: str = "sram"
    memory_span: list[float] | None = None
    """The start and end of what is in sight, as shares of the axis."""
    # Timeline
    lanes: str = "Engine"
    time_span: list[float] | None = None
    # Stripes
    cascade: int | None = None
    step: int | None = None
    # Trade-off
    measure: str = "latency"
    overlaid: list[str] = field(default_factory=list)
    vela_extremes: bool = False
    # Values
    values_span: list[float] | None = None

    @property
    def is_folded(self) -> bool:
        return bool(self.fold["everything"] or self.fold["toggled"])

    def figure_options(
        self, view: str, subject: Subject, colourings: Mapping[str, Colouring]
    ) -> dict[str, Any]:
        """The options of `plot` that draw the view as it is set. `colourings` come from measured values."""
        if view == "values":
            span = _scaled(self.values_span, len(subject.operators))
            return {"window": span and (span[0] - 0.5, span[1] - 0.5)}
        if view == "graph" or not isinstance(subject, Result):
            return self._graph_options(subject, colourings)
        match view:
            case "memory":
                is_used = any(buffer.memory == self.memory for buffer in subject.buffers)
                edges = step_edges(subject.steps)
                span = _scaled(self.memory_span, edges[-1])
                steps = span and tuple(np.interp(span, edges, range(len(edges))).tolist())
                return {"memory": self.memory if is_used else "sram", "steps": steps}
            case "timeline":
                seconds = subject.timeline.total_cycles / subject.timeline.clock_hz
                return {"lanes": self.lanes, "seconds": _scaled(self.time_span, seconds)}
            case "stripes":
                is_there = self.cascade in range(len(subject.cascades))
                return {"cascade": self.cascade, "step": self.step} if is_there else {}
        return {"time": self.measure, "overlay": self.overlaid, "vela": self.vela_extremes}

    def _graph_options(self, subject: Subject, colourings: Mapping[str, Colouring]) -> dict[str, Any]:
        """As on screen, partitions stand in for a colouring that is no longer offered."""
        is_offered = isinstance(subject, Result) and self.colouring in schedule_colourings(subject)
        colour = colourings.get(self.colouring, self.colouring if is_offered else "Partition")
        window = self.sight and tuple(self.sight[side] for side in ("left", "top", "right", "bottom"))
        return {"colour": colour, "fold": self.fold if self.is_folded else None, "window": window}


def _scaled(shares: list[float] | None, total: float) -> tuple[float, float] | None:
    return None if shares is None else (shares[0] * total, shares[1] * total)
