"""Sizes as users type them, and figures as people read them."""

import math
import numbers
import re
from fractions import Fraction

from npuviz.errors import NpuvizError

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB

_UNIT_BYTES = {"": 1, "k": KIB, "m": MIB, "g": GIB}
_HEX_SIZE = re.compile(r"0x[0-9a-f]{1,16}")
_LATENCY = re.compile(r"([0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})\s*(s|ms|us|μs|fps|hz)")
_UNIT_SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6}
_DECIMAL_SIZE = re.compile(r"([0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})\s*(?:([kmg])(?:i?b)?|b|bytes)?")


def parse_size(size: int | float | str) -> int:
    """Bytes from `393216`, `"0x60000"` or `"384 KiB"`. K, KB and KiB all mean 1024, as on datasheets."""
    count = _byte_count(size)
    if count is None or count <= 0:
        raise NpuvizError(
            f"Cannot read {size!r} as a size. Give a positive, whole number of bytes, hex, "
            "or a number with a unit, such as 393216, 0x60000, 384KiB or 1.5M."
        )
    return count


def _byte_count(size: object) -> int | None:
    if isinstance(size, numbers.Real) and not isinstance(size, bool):
        return int(float(size)) if math.isfinite(size) else None
    text = str(size).strip().lower()
    if _HEX_SIZE.fullmatch(text):
        return int(text, 16)
    match = _DECIMAL_SIZE.fullmatch(text)
    # "384.000" with no unit may be 384 or 384 thousand.
    if match is None or (match[2] is None and "." in match[1]):
        return None
    return int(Fraction(match[1]) * _UNIT_BYTES[match[2] or ""])


def parse_latency(latency: float | str) -> float:
    """Seconds from 0.02, "20 ms" or "50fps". Text needs a unit: "20" is seldom meant as seconds."""
    seconds = 0.0
    if isinstance(latency, numbers.Real) and not isinstance(latency, bool):
        seconds = float(latency)
    elif (match := _LATENCY.fullmatch(str(latency).strip().casefold())) and (number := float(match[1])):
        seconds = number * _UNIT_SECONDS[match[2]] if match[2] in _UNIT_SECONDS else 1 / number
    if not 0 < seconds < math.inf:
        raise NpuvizError(
            f"Cannot read {latency!r} as a latency. Give a time or a rate, such as 20ms or 30fps."
        )
    return seconds


def format_bytes(count: int | None) -> str:
    if count is None:
        return "unknown"
    if abs(count) < KIB:
        return f"{count} B"
    if abs(count) < 2 * MIB:
        return f"{count / KIB:.1f}".removesuffix(".0") + " KiB"
    return f"{count / MIB:.2f}".rstrip("0").removesuffix(".") + " MiB"


def format_cycles(cycles: float | None) -> str:
    if cycles is None:
        return "unknown"
    if abs(cycles) < 10_000:
        return f"{cycles:,.0f} cycles"
    return f"{cycles / 1e3:.1f} k cycles" if abs(cycles) < 1e6 else f"{cycles / 1e6:.2f} M cycles"


def format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if abs(seconds) >= 0.9995:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if abs(seconds) >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
