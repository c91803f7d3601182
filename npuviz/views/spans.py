"""When each step of a schedule runs."""

import numpy as np

from npuviz.compiler.program.timeline import Timeline


def step_spans(timeline: Timeline) -> dict[int, tuple[int, int]]:
    """The first and last cycle of each step that has a bar.

    A step starts when the one before has ended, and so has the hand-over to it, if there is one.
    """
    ends = np.full(timeline.step.max(initial=-1) + 1, -1)
    np.maximum.at(ends, timeline.step, timeline.end)
    hand_overs = timeline.command < 0
    handed_at = dict(zip(timeline.step[hand_overs].tolist(), timeline.end[hand_overs].tolist(), strict=True))
    spans, start = {}, 0
    for step, end in enumerate(ends.tolist()):
        if end >= 0:
            start = max(start, handed_at.get(step, 0))
            spans[step] = (start, max(start, end))
            start = max(start, end)
    return spans
