"""A latency to meet, as users type it."""

import math
import re
from numbers import Real

from npuviz.errors import NpuvizError

_TYPED = re.compile(r"([0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})\s*(s|ms|us|μs|fps|hz)")
_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6}


def parse_latency(latency: float | str) -> float:
    """Seconds from 0.02, "20 ms" or "50fps". Text needs a unit: "20" is seldom meant as seconds."""
    seconds = 0.0
    if isinstance(latency, Real) and not isinstance(latency, bool):
        seconds = float(latency)
    elif (match := _TYPED.fullmatch(str(latency).strip().casefold())) and (number := float(match[1])):
        seconds = number * _SECONDS[match[2]] if match[2] in _SECONDS else 1 / number
    if not 0 < seconds < math.inf:
        raise NpuvizError(
            f"Cannot read {latency!r} as a latency. Give a time or a rate, such as 20ms or 30fps."
        )
    return seconds
