"""Where the time goes, by operator type, and which layers of a compiled file are one softmax."""

from collections import defaultdict
from typing import NamedTuple

from npuviz.results import Result


class TypeTime(NamedTuple):
    type: str
    placement: str
    operators: int
    seconds: float


def time_by_type(result: Result) -> list[TypeTime]:
    """Slowest first. The layers of a softmax count as one operator. An unknown time is left out."""
    firsts = {index: layers[0] for layers in softmaxes(result) for index in layers}
    times: dict[tuple[str, str], dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for operator in result.operators:
        if operator.seconds:
            type = "SOFTMAX" if operator.index in firsts else operator.type
            times[type, operator.placement][firsts.get(operator.index, operator.index)] += operator.seconds
    totals = (TypeTime(*kind, len(each), sum(each.values())) for kind, each in times.items())
    return sorted(totals, key=lambda total: -total.seconds)


def softmaxes(result: Result) -> list[range]:
    """A compiler turns a softmax into about thirty layers, and the file no longer says so.

    They begin with the maximum of each row, count the leading zeros of a sum in order to divide by it,
    and end when a tensor larger than those maxima is no longer in 32 bits.
    """
    nodes, found = result.support.graph.nodes, []
    start, has_divided, previous = None, False, None
    for operator in result.support.operators:
        if operator.type == "MAX_POOL_2D":
            start, has_divided = operator.index, False
        elif (previous, operator.type) == ("DEPTH_SUM", "COUNT_LEADING_ZEROS"):
            has_divided = start is not None
        elif start is not None and has_divided:
            output, maximum = nodes[operator.index].outputs[0], nodes[start].outputs[0]
            if output.dtype != "int32" and output.size > maximum.size:
                found.append(range(start, operator.index + 1))
                start, has_divided = None, False
        previous = operator.type
    return found
