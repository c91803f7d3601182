"""A schedule's buffers, memory by memory."""

from collections.abc import Sequence

from npuviz.results import Result
from npuviz.results.records import Buffer
from npuviz.text.labels import counted, operators_label, short_name
from npuviz.text.units import format_bytes
from npuviz.views import palette
from npuviz.views.buffers import MEMORY_LABELS, BufferContents, limit_name, memory_bytes, peak_of
from npuviz.views.explorer.common import Data
from npuviz.views.explorer.peaks import PeakComparison

# A budget further above the schedule than this would squash the picture, so it is only named.
_MOST_HEADROOM = 2
_MOST_ROWS = 100


def memories(result: Result, own: Result | None = None) -> list[Data]:
    """SRAM, then the other memories in use. A vendor's schedule is explained beside npuviz's `own`."""
    contents = BufferContents(result)
    others = [name for name in MEMORY_LABELS if name != "sram" and memory_bytes(result, name)]
    sram = _memory(result, "sram", contents) | _sram_marks(result)
    if own and result.peak:
        comparison = PeakComparison(result, own)
        sram["summary"] = comparison.summary()
        sram["largest"]["compared_with"] = "In npuviz's schedule"
        for row, buffer in zip(sram["largest"]["rows"], result.peak.buffers, strict=False):
            row["compared"] = comparison.remark(buffer)
    return [sram, *(_memory(result, name, contents) for name in others)]


def _memory(result: Result, name: str, contents: BufferContents) -> Data:
    size, label, peak = memory_bytes(result, name), MEMORY_LABELS[name], peak_of(result, name)
    buffers = [buffer for buffer in result.buffers if buffer.memory == name]
    if peak:
        largest: Sequence[Buffer] = peak.buffers
        where = f", while {operators_label(peak.operators)} run{'s' * (len(peak.operators) == 1)}"
        summary = f"The peak in {label} is {format_bytes(peak.live_bytes)}{where * bool(peak.operators)}."
    else:
        largest = sorted(buffers, key=lambda buffer: -buffer.size)
        summary = (
            f"{label} holds {format_bytes(size)} in {counted(len(buffers), 'block')}, for the whole run."
        )
    return {
        "name": name,
        "label": label,
        "size": size,
        "ceiling": max([size or 1, *(buffer.offset + buffer.size for buffer in buffers)]),
        "budget": None,
        "peak": peak and {"step": peak.step, "live_bytes": peak.live_bytes},
        "buffers": [_buffer(result, buffer, contents) for buffer in buffers],
        "summary": summary,
        "largest": {
            "title": "At the peak" if peak else "Largest first",
            "rows": [
                _buffer(result, buffer, contents, peak.step if peak else None)
                for buffer in largest[:_MOST_ROWS]
            ],
        },
    }


def _sram_marks(result: Result) -> Data:
    budget, size = result.sram_limit, result.sram_bytes or 1
    marks: Data = {"budget": budget, "budget_label": limit_name(result), "room": result.tensor_limit}
    marks["beside"] = "runtime and weights" if result.target.weights_in_sram else "runtime"
    if budget and size < budget <= _MOST_HEADROOM * size:
        marks["ceiling"] = budget
    return marks


def _buffer(result: Result, buffer: Buffer, contents: BufferContents, step: int | None = None) -> Data:
    """With `step`, it names only the tensors that have arrived by then."""
    writers = {result.support.operators[index].placement for index in buffer.operators}
    is_cpus = buffer.kind == "tensor" and writers == {"cpu"}
    copied = ("offset", "size", "first_step", "last_step", "padding_bytes", "operators")
    held = contents.of(buffer)
    held = [each for each in held if step is None or each.step <= step] or held[:1]
    return {field: getattr(buffer, field) for field in copied} | {
        "kind": "CPU tensor" if is_cpus else buffer.kind,
        "colour": palette.CPU[1] if is_cpus else palette.BUFFERS[buffer.kind],
        "label": ", ".join(each.brief for each in held),
        "contents": [
            {
                "operator": each.operator,
                "step": each.step,
                "label": each.label,
                "name": short_name(each.name, 44),
            }
            for each in held
        ],
    }
