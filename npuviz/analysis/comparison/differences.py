"""Each layer's time in every result, and sentences that say where two results part."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from npuviz.analysis.comparison.alignment import aligned
from npuviz.analysis.phrases import peak_text
from npuviz.frozen import frozen
from npuviz.results import Result
from npuviz.text.labels import counted
from npuviz.text.units import format_bytes, format_seconds

_MOST_NAMED = 3
_SHARE_WORTH_NAMING = 0.05


@frozen
class ComparedOperator:
    """One layer, with an entry per result. A result that lacks it has no index, and spends nothing on it."""

    type: str
    output: str | None
    indices: tuple[int | None, ...]
    placements: tuple[str | None, ...]
    seconds: tuple[float | None, ...]
    """None is unknown."""
    sram_bytes: tuple[int | None, ...]
    """The most bytes live while it runs."""
    difference_seconds: float
    """Its longest known time less its shortest."""


def compared_operators(results: Sequence[Result]) -> list[ComparedOperator]:
    """The largest difference first."""
    layers, results = [], [result.by_layer if result.precompiled else result for result in results]
    for indices in aligned([result.model.graph for result in results]):
        pairs = zip(results, indices, strict=True)
        rows = [None if index is None else result.operators[index] for result, index in pairs]
        first, seconds = next(filter(None, rows)), tuple(row.seconds if row else 0.0 for row in rows)
        known = [each for each in seconds if each is not None]
        layers.append(
            ComparedOperator(
                type=first.type,
                output=first.output,
                indices=tuple(indices),
                placements=tuple(row.placement if row else None for row in rows),
                seconds=seconds,
                sram_bytes=tuple(row.sram_bytes if row else None for row in rows),
                difference_seconds=max(known, default=0.0) - min(known, default=0.0),
            )
        )
    return sorted(layers, key=lambda layer: -layer.difference_seconds)


def layer_name(layer: ComparedOperator) -> str:
    """With its index in each result, where they differ: "#3 / - / #5 CONV_2D" is absent from the second."""
    indices = ["-" if index is None else f"#{index}" for index in layer.indices]
    return f"{indices[0] if len(set(indices)) == 1 else ' / '.join(indices)} {layer.type}"


def scheduler(result: Result) -> str:
    """The compiler whose schedule the result's figures are."""
    compiled = result.execution.precompiled or result.precompiled
    return compiled.compiler if compiled else "npuviz"


def explain(
    names: Sequence[str], results: Sequence[Result], layers: Sequence[ComparedOperator]
) -> Iterator[str]:
    """A paragraph for each result after the first, against the first."""
    for column in range(1, len(results)):
        sentences = [
            *_time(names, results, layers, column),
            *_placement(names, layers, column),
            *_memory(names, results, column),
        ]
        yield " ".join(sentences)


def _time(
    names: Sequence[str], results: Sequence[Result], layers: Sequence[ComparedOperator], column: int
) -> Iterator[str]:
    before, after = results[0].latency_seconds, results[column].latency_seconds
    if before is None or after is None:
        yield f"The latency of {names[0 if before is None else column]} is unknown: it is already compiled."
        return
    gap = after - before
    change = f"{format_seconds(abs(gap))} {'more' if gap > 0 else 'less'} than" if gap else "as long as"
    yield f"{names[column]} takes {change} {names[0]}."
    if (whose := scheduler(results[column])) != scheduler(results[0]):
        yield f"That is {whose}'s schedule against {scheduler(results[0])}'s, both timed by npuviz."
    gaps = {layer: (layer.seconds[column] or 0) - (layer.seconds[0] or 0) for layer in layers}
    by_type: dict[str, float] = defaultdict(float)
    for layer, seconds in gaps.items():
        by_type[layer.type] += seconds
    moved = sum(map(abs, gaps.values()))
    parts = [*by_type.items(), ("hand-overs", gap - sum(gaps.values()))]
    if named := _largest(parts, max(moved, abs(gap))):
        yield f"By type: {named}."
    if named := _largest([(layer_name(layer), seconds) for layer, seconds in gaps.items()], 0, most=1):
        yield f"The largest single change: {named}."
    if results[0].latency_is_partial or results[column].latency_is_partial:
        yield "CPU operators whose time is unknown are left out."


def _largest(parts: Sequence[tuple[str, float]], whole: float, most: int = _MOST_NAMED) -> str:
    # Below a nanosecond it is rounding.
    worth = [part for part in parts if abs(part[1]) > max(whole * _SHARE_WORTH_NAMING, 1e-9)]
    largest = sorted(worth, key=lambda part: -abs(part[1]))[:most]
    return ", ".join(f"{name} {'+' * (seconds > 0)}{format_seconds(seconds)}" for name, seconds in largest)


def _placement(names: Sequence[str], layers: Sequence[ComparedOperator], column: int) -> Iterator[str]:
    wordings = {
        ("cpu", "npu"): f"On the NPU only in {names[column]}",
        ("npu", "cpu"): f"On the CPU only in {names[column]}",
        ("either", None): f"Only in {names[0]}",
        (None, "either"): f"Only in {names[column]}",
    }
    types: dict[tuple[str | None, str | None], Counter[str]] = {key: Counter() for key in wordings}
    for layer in layers:
        was, now = layer.placements[0], layer.placements[column]
        key = (was, now) if was and now else (was and "either", now and "either")
        if key in types:
            types[key][layer.type] += 1
    for key, counts in types.items():
        if counts:
            named = ", ".join(kind for kind, _ in counts.most_common(_MOST_NAMED))
            others = " and others" * (len(counts) > _MOST_NAMED)
            yield f"{wordings[key]}: {counted(counts.total(), 'operator')} ({named}{others})."


def _memory(names: Sequence[str], results: Sequence[Result], column: int) -> Iterator[str]:
    """Two compilers need different SRAM for one model, so two models are compared by one compiler."""
    pair = results[0], results[column]
    first, second = map(sram_by_compiler, pair)
    if pair[0].model is pair[1].model and scheduler(pair[0]) != scheduler(pair[1]):
        if gap := second[scheduler(pair[1])] - first[scheduler(pair[0])]:
            yield f"It uses {format_bytes(abs(gap))} {'more' if gap > 0 else 'less'} SRAM for the same model."
    elif (compiler := next((each for each in first if each in second), None)) is None:
        if first and second:
            yield (
                f"Their SRAM is not compared: one figure is {scheduler(pair[0])}'s and the other "
                f"{scheduler(pair[1])}'s."
            )
        if "Vela" in (*first, *second) and first and second:
            yield "nv.with_vela gives Vela's for a source model."
    elif gap := second[compiler] - first[compiler]:
        is_own = scheduler(pair[0]) == scheduler(pair[1])
        text = f"It uses {format_bytes(abs(gap))} {'more' if gap > 0 else 'less'} SRAM"
        peaks = [f"{place} in {names[each]}" for each in (0, column) if (place := peak_text(results[each]))]
        if not is_own:
            yield f"{text}, by {compiler}'s figures for both."
        else:
            yield f"{text}; the peak is at {' and at '.join(peaks)}." if peaks else f"{text}."


def sram_by_compiler(result: Result) -> dict[str, int]:
    sizes = {scheduler(result): result.sram_bytes}
    if result.vela and result.vela.sram_bytes:
        sizes["Vela"] = result.vela.sram_bytes
    return {compiler: size for compiler, size in sizes.items() if size is not None}
