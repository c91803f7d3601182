"""Why a schedule needs the SRAM that it does, in sentences."""

from collections.abc import Sequence

from npuviz.results.records import Buffer, Operator, Peak
from npuviz.text.units import format_bytes

_BUFFERS_NAMED = 3
_NAME_LENGTH = 40
_KINDS = {
    "input": "the input",
    "output": "the output",
    "tensor": "the tensor",
    "temporary": "the temporary",
    "state": "the state",
    "rolling": "the rolling buffer of",
    "staging": "the staging buffer for",
    "weights": "the weight buffer for",
}


def explain(
    peak: Peak, sram_bytes: int, operators: Sequence[Operator], budget: int | None, is_smallest: bool
) -> tuple[str, ...]:
    sentences = []
    if peak.over_budget_bytes and budget is not None:
        which = "Even the smallest schedule" if is_smallest else "This schedule"
        sentences.append(
            f"{which} is {format_bytes(peak.over_budget_bytes)} over the budget of {format_bytes(budget)}."
        )
        sentences += [
            f"{_upper_first(_name(buffer))} is over the budget by itself."
            for buffer in peak.buffers
            if buffer.size > budget
        ]
    if peak.buffers:
        where = _where(peak, operators)
        sentences.append(f"The peak, {format_bytes(peak.live_bytes)}, is at {where}: {_list(peak.buffers)}.")
    if padding := sum(buffer.padding_bytes for buffer in peak.buffers):
        sentences.append(f"{format_bytes(padding)} of the peak is padding to whole bricks.")
    if gaps := sram_bytes - peak.live_bytes:
        sentences.append(f"Gaps that allocation leaves between buffers add {format_bytes(gaps)} to the peak.")
    return tuple(sentences)


def _where(peak: Peak, operators: Sequence[Operator]) -> str:
    first, last = (f"#{index} {operators[index].type}" for index in (peak.operators[0], peak.operators[-1]))
    return first if first == last else f"{first} to {last}"


def _list(buffers: Sequence[Buffer]) -> str:
    named, rest = buffers[:_BUFFERS_NAMED], buffers[_BUFFERS_NAMED:]
    more = [f"and {format_bytes(sum(buffer.size for buffer in rest))} in {len(rest)} more"] if rest else []
    return ", ".join([*map(_name, named), *more])


def _name(buffer: Buffer) -> str:
    name = buffer.tensors[0].split(";")[0]
    name = name if len(name) <= _NAME_LENGTH else "…" + name[-_NAME_LENGTH:]
    source = f" from #{buffer.operators[0]}" if buffer.operators and buffer.kind != "input" else ""
    return f"{_KINDS[buffer.kind]} {name!r} ({format_bytes(buffer.size)}{source})"


def _upper_first(text: str) -> str:
    return text[0].upper() + text[1:]
