"""When each step of a schedule runs."""

import numpy as np

from npuviz.compiler.simulator.timeline import Timeline


def step_spans(timeline: Timeline) -> dict[int, tuple[int, int]]:
    """The first and last cycle of each step that has a bar. A step starts when the one before has ended."""
    ends = np.full(timeline.step.max(initial=-1) + 1, -1)
    np.maximum.at(ends, timeline.step, timeline.end)
    spans, start = {}, 0
    for step, end in enumerate(ends.tolist()):
        if end >= 0:
            spans[step] = (start, max(start, end))
            start = max(start, end)
    return spans
