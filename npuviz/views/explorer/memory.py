"""A schedule's buffers, memory by memory."""

from npuviz.results import Result
from npuviz.results.records import Buffer
from npuviz.text.labels import operators_label, short_name
from npuviz.views import palette
from npuviz.views.explorer.common import Data

# A budget further above the schedule than this would squash the picture, so it is only named.
_MOST_HEADROOM = 2


def memories(result: Result) -> list[Data]:
    """SRAM, then the other memories that are in use."""
    others = [("dram", "DRAM", result.dram_bytes), ("flash", "Flash", result.flash_bytes)]
    sram = _memory(result, "sram", "SRAM", result.sram_bytes)
    return [sram | _sram_marks(result), *(_memory(result, *other) for other in others if other[2])]


def _memory(result: Result, name: str, label: str, size: int | None) -> Data:
    return {
        "name": name,
        "label": label,
        "size": size,
        "ceiling": size or 1,
        "budget": None,
        "peak": None,
        "buffers": [_buffer(result, buffer) for buffer in result.buffers if buffer.memory == name],
    }


def _sram_marks(result: Result) -> Data:
    budget, size, peak = result.sram_limit, result.sram_bytes or 1, result.peak
    marks: Data = {"budget": budget}
    if budget and size < budget <= _MOST_HEADROOM * size:
        marks["ceiling"] = budget
    if peak:
        buffers = [_buffer(result, buffer) for buffer in peak.buffers]
        marks["peak"] = {"step": peak.step, "live_bytes": peak.live_bytes, "buffers": buffers}
    return marks


def _buffer(result: Result, buffer: Buffer) -> Data:
    writers = {result.support.operators[index].placement for index in buffer.operators}
    is_cpus = buffer.kind == "tensor" and writers == {"cpu"}
    copied = ("offset", "size", "first_step", "last_step", "padding_bytes", "operators")
    return {field: getattr(buffer, field) for field in copied} | {
        "kind": "CPU tensor" if is_cpus else buffer.kind,
        "colour": palette.CPU[1] if is_cpus else palette.BUFFERS[buffer.kind],
        "label": short_name(buffer.tensors[0], 44) if buffer.tensors else buffer.kind,
        "owners": operators_label(buffer.operators),
    }
