"""Short labels for names, shapes, counts and lists of operators."""

from collections.abc import Iterable
from itertools import groupby

from npuviz.text.escaping import TIMES, one_line


def short_name(name: str | None, limit: int = 32) -> str:
    """The telling end of a tensor's name, on one line.

    Converters join the names of fused operators with ";" and their scopes with "/":
    "model/block_1/Relu6;model/block_1/add;model/Conv2D" gives "block_1/Relu6" at a limit of 16.
    """
    first = next((part for part in (name or "").split(";") if part.strip()), name or "")
    label = one_line(first).strip()
    if len(label) <= limit:
        return label
    # Whole scopes read better than a cut through one, unless they leave too little to go by.
    scopes = label[-limit - 1 :].partition("/")[2]
    return scopes if len(scopes) >= limit // 2 else "…" + label[1 - limit :]


def shape_label(shape: Iterable[int]) -> str:
    return TIMES.join(map(str, shape)) or "scalar"


def operators_label(indices: Iterable[int], limit: int = 4) -> str:
    """Operators as runs, such as "#0-5, #9", of which at most `limit` are listed."""
    numbered = enumerate(sorted(set(indices)))
    runs = [[index for _, index in run] for _, run in groupby(numbered, lambda pair: pair[1] - pair[0])]
    labels = [f"#{run[0]}" if len(run) == 1 else f"#{run[0]}-{run[-1]}" for run in runs]
    return ", ".join(labels[:limit]) + (", …" if len(labels) > limit else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
