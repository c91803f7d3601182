"""RKNN-Toolkit2's figures beside npuviz's, as plain text for the report and the explorer."""

from collections.abc import Iterator

from npuviz.results import Result
from npuviz.results.records import RknnFigures, RknnOperator
from npuviz.text.labels import counted, operators_label, short_name
from npuviz.text.units import format_bytes, format_cycles, format_seconds

_LABEL = "RKNN"
_UNKNOWN = "-"
_MOST_ROWS = 10


def rknn_facts(result: Result) -> list[tuple[str, str]]:
    """Labelled lines; none if the toolkit was not asked."""
    if result.rknn is None:
        return []
    texts = [result.rknn.error] if result.rknn.error else _sentences(result, result.rknn)
    return [(_LABEL, " ".join(texts))]


def rknn_of_operator(result: Result, index: int) -> str | None:
    if not (result.rknn and result.rknn.operators):
        return None
    operator = result.rknn.operators[index]
    if not operator.layers and result.rknn.cpu_operators is None:
        return "It has no layer in this part of RKNN-Toolkit2's table."
    if not operator.layers:
        return "RKNN-Toolkit2 gives it no layer: it is fused, folded or removed."
    figures = [
        *([f"an estimated {format_cycles(operator.cycles)}"] if operator.cycles else []),
        *([f"a measured {format_seconds(operator.seconds)}"] if operator.seconds is not None else []),
        *([f"{format_bytes(operator.traffic_bytes)} of traffic"] if operator.traffic_bytes else []),
    ]
    return "; ".join([f"RKNN-Toolkit2: {_layers(operator)}", *figures]) + "."


def rknn_rows(result: Result) -> list[tuple[str, ...]]:
    """A header, the operators that the two place differently, and then the toolkit's slowest."""
    if not (result.rknn and result.rknn.operators):
        return []
    differing, theirs = set(_differing(result, result.rknn)), result.rknn.operators
    listed = sorted(
        (each for each in theirs if each.layers),
        key=lambda each: (each.index not in differing, -(each.seconds or 0), -(each.cycles or 0)),
    )
    is_timed = any(each.seconds is not None for each in theirs)
    rows: list[tuple[str, ...]] = [
        ("", "", "npuviz", "", "toolkit", "measured" if is_timed else "estimate", "traffic")
    ]
    for each in listed[:_MOST_ROWS]:
        own = result.operators[each.index]
        if is_timed:
            times = [
                _UNKNOWN if time is None else format_seconds(time) for time in (own.seconds, each.seconds)
            ]
        else:
            times = [
                format_cycles(cycles) if cycles else _UNKNOWN for cycles in (own.npu_cycles, each.cycles)
            ]
        traffic = _UNKNOWN if each.traffic_bytes is None else format_bytes(each.traffic_bytes)
        places = own.placement.upper(), (each.placement or "none").upper()
        rows.append(
            (f"#{own.index}", short_name(own.type, 20), places[0], times[0], places[1], times[1], traffic)
        )
    return rows


def _sentences(result: Result, figures: RknnFigures) -> Iterator[str]:
    toolkit = " ".join(filter(None, ("RKNN-Toolkit2", figures.version)))
    yield f"From {figures.log}, taken to be for {result.target.name}." if figures.log else f"From {toolkit}."
    if figures.cpu_operators is not None:
        on_cpu = f"{operators_label(figures.cpu_operators)} off the NPU" if figures.cpu_operators else ""
        differing = _differing(result, figures)
        agreement = f"npuviz differs on {operators_label(differing)}" if differing else "npuviz agrees"
        yield f"It runs {on_cpu or 'every operator on the NPU'}; {agreement}."
    elif figures.operators:
        yield "Rows are missing from its table, so it cannot show that the model loads."
    added = [each.index for each in figures.operators if each.cpu_layers and each.placement in (None, "npu")]
    if added:
        yield f"It adds CPU layers that change the layout or type, at {operators_label(added)}."
    if figures.internal_bytes is not None and figures.weight_bytes is not None:
        yield (
            f"It needs {format_bytes(figures.internal_bytes)} for tensors and "
            f"{format_bytes(figures.weight_bytes)} for weights "
            f"(npuviz: {format_bytes(result.dram_bytes)} in all)."
        )
    if figures.latency_seconds is not None:
        yield (
            f"Measured: {format_seconds(figures.latency_seconds)} "
            f"(npuviz estimates {format_seconds(result.latency_seconds)})."
        )
    elif figures.npu_cycles:
        yield (
            f"It estimates {format_cycles(figures.npu_cycles)}, for little but the convolutions "
            f"(npuviz: {format_cycles(result.npu_cycles)})."
        )
    if figures.unmatched_layers:
        yield f"No operator was found for {counted(len(figures.unmatched_layers), 'layer')}."


def _differing(result: Result, figures: RknnFigures) -> list[int]:
    pairs = zip(result.support.operators, figures.operators, strict=False)
    return [own.index for own, theirs in pairs if theirs.placement not in (None, own.placement)]


def _layers(operator: RknnOperator) -> str:
    off_npu = dict.fromkeys(operator.cpu_layers)
    on_npu = dict.fromkeys(
        each for each in operator.layers if operator.layers.count(each) > operator.cpu_layers.count(each)
    )
    other = "GPU" if operator.placement == "gpu" else "CPU"
    return ", ".join(
        f"{' + '.join(types)} on the {device}"
        for types, device in ((on_npu, "NPU"), (off_npu, other))
        if types
    )
