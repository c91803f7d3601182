"""Why a schedule needs the SRAM that it does, in operators and sizes."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from npuviz.compiler.targets.runtime import EXECUTORCH
from npuviz.results.records import Buffer
from npuviz.text.labels import counted
from npuviz.text.units import format_bytes

if TYPE_CHECKING:
    from npuviz.results.result import Result

Namer = Callable[[int], str]

_BUFFERS_NAMED = 3
_HOLDS = {
    "tensor": "the output of",
    "temporary": "a temporary of",
    "state": "the state of",
    "rolling": "the rolling buffer after",
    "staging": "a staging buffer of",
    "weights": "the weight buffer of",
    "constants": "the constants of",
}


def explain(result: "Result", is_layers: bool) -> Iterator[str]:
    peak, budget, operators = result.peak, result.sram_limit, result.support.operators
    if peak is None:
        return

    def name(index: int) -> str:
        return f"{'layer ' * is_layers}#{index} {operators[index].type}"

    if peak.over_budget_bytes and budget is not None:
        which = "Even the smallest schedule" if result.point == 0 else "This schedule"
        yield f"{which} is {format_bytes(peak.over_budget_bytes)} over the budget of {format_bytes(budget)}."
        for buffer in peak.buffers:
            if buffer.size > budget:
                yield f"By itself, {_content(buffer, name)} ({format_bytes(buffer.size)}) is over the budget."
    if peak.buffers:
        ends = dict.fromkeys(map(name, (*peak.operators[:1], *peak.operators[-1:])))
        where = " to ".join(ends) or "the start"
        yield f"The peak, {format_bytes(peak.live_bytes)}, is at {where}: {_listed(peak.buffers, name)}."
    if padding := sum(buffer.padding_bytes for buffer in peak.buffers):
        yield f"{format_bytes(padding)} of the peak is padding to whole bricks."
    gaps = (result.sram_bytes or 0) - peak.live_bytes
    if gaps > 0 and result.support.runtime is EXECUTORCH and not result.target.memory.spills:
        yield (
            f"Another {format_bytes(gaps)} is idle at the peak: ExecuTorch keeps its planned memory "
            "apart from the delegates' scratch."
        )
    elif gaps > 0:
        yield f"Gaps that allocation leaves between buffers add {format_bytes(gaps)} to the peak."


def _listed(buffers: Sequence[Buffer], name: Namer) -> str:
    named, rest = buffers[:_BUFFERS_NAMED], buffers[_BUFFERS_NAMED:]
    contents = [_content(buffer, name) for buffer in named]
    parts = [
        f"{format_bytes(buffer.size)} for {'another' if content == before else content}"
        for buffer, content, before in zip(named, contents, [None, *contents], strict=False)
    ]
    if rest:
        size = format_bytes(sum(buffer.size for buffer in rest))
        parts.append(f"and {size} in {counted(len(rest), 'other buffer')}")
    return ", ".join(parts)


def _content(buffer: Buffer, name: Namer) -> str:
    if buffer.kind in ("input", "output"):
        return f"the model's {buffer.kind}"
    if not buffer.operators:
        return f"a {buffer.kind} buffer"
    return f"{_HOLDS.get(buffer.kind, 'a buffer of')} {name(buffer.operators[0])}"
