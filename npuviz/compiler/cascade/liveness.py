"""How much is live at each moment."""

import itertools
from collections.abc import Iterable


def live_totals(lives: Iterable[tuple[int, int, int]], moments: int) -> list[int]:
    """Each life is a size, then the first and the last moment at which it counts."""
    changes = [0] * (moments + 1)
    for size, first, last in lives:
        changes[first] += size
        changes[last + 1] -= size
    return list(itertools.accumulate(changes[:-1]))
