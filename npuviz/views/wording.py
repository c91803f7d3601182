"""The sentences that the terminal, the HTML summaries and the figures have in common."""

from collections import Counter
from collections.abc import Iterable

from npuviz.analysis import phrases
from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.compiler.ir import Tensor
from npuviz.results import Model, Result, Run, Support
from npuviz.results.records import FileOperator, VelaFigures
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles, format_seconds

BOOKKEEPING = "The runtime's own bookkeeping is not counted."
NO_SCHEDULE = "The file is already compiled, so it has no schedule to draw."


def title(subject: Model | Support | Result | Run) -> str:
    if isinstance(subject, Run):
        return f"Simulated run of {title(subject.result)}"
    if isinstance(subject, Model):
        return f"{subject.name}: {counted(len(subject.operators), 'operator')} ({subject.format})"
    return f"{subject.model.name} on {subject.target.name}"


def operator_name(operator: FileOperator) -> str:
    return f"#{operator.index} {operator.type}"


def type_counts(operators: Iterable[FileOperator], limit: int = 5) -> str:
    """Such as "3 CONV_2D, ADD", commonest first."""
    counts = Counter(operator.type for operator in operators).most_common()
    limit += len(counts) == limit + 1  # Naming one more is no longer than counting it.
    named = [name if count == 1 else f"{count} {name}" for name, count in counts[:limit]]
    rest = sum(count for _, count in counts[limit:])
    return ", ".join(named) + (f" and {rest} more" if rest else "")


def tensor_name(tensor: Tensor) -> str:
    return f"{short_name(tensor.name)} ({tensor.dtype} {shape_label(tensor.shape)})"


def placement(support: Support) -> str:
    total = counted(len(support.operators), "operator")
    if support.precompiled:
        compiled = len(support.precompiled.operators)
        rest = len(support.operators) - compiled
        on_cpu = f", and {counted(rest, 'operator')} on the CPU" if rest else ""
        return f"Already compiled: {counted(compiled, 'block')} of NPU code{on_cpu}."
    if not support.target.has_npu:
        return f"{total} on the CPU; this target has no NPU."
    on_npu = sum(operator.placement == "npu" for operator in support.operators)
    islands = sum(partition.device == "npu" for partition in support.partitions)
    return f"{on_npu:,} of {total} on the NPU" + (f", in {islands:,} partitions." if islands > 1 else ".")


def need(result: Result) -> str:
    """A few words on the SRAM, for a label."""
    if result.sram_bytes is None:
        return "SRAM unknown"
    if phrases.leaves_sram_unused(result):
        return "no SRAM in use"
    return f"{_whose(result)} needs {format_bytes(result.sram_bytes)}"


def fit(result: Result) -> str:
    """Whether it fits, and whose figure says so."""
    if result.sram_bytes is None:
        return "Unknown: the file does not say how much SRAM it needs."
    if phrases.leaves_sram_unused(result):
        return "Nothing runs on an NPU, so npuviz's schedule keeps every tensor in DRAM and uses no SRAM."
    limit = result.sram_limit
    return _verdict(_whose(result), result.sram_bytes, limit) + (
        " No budget is set." if limit is None else ""
    )


def cascading(result: Result) -> str | None:
    """Set when the model fits only because it is cascaded."""
    limit = result.sram_limit
    unstriped = result.unstriped if limit and result.fits and result.cascades else None
    if not (limit and unstriped and unstriped.sram_bytes > limit):
        return None
    return f"It fits by cascading; with every operator whole it needs {format_bytes(unstriped.sram_bytes)}."


def vela_fit(result: Result) -> str | None:
    """Vela's real figure, or why there is none. None if Vela was not asked."""
    vela = result.vela
    if vela is None:
        return None
    if vela.sram_bytes is None:
        return f"No figure from Vela. {vela.error or ''}".strip()
    return _verdict(f"Vela {vela.version}", vela.sram_bytes, result.sram_limit) + _vela_peak(result, vela)


def can_ask_vela(result: Result) -> bool:
    return result.vela is None and bool(result.npu_cycles) and not why_vela_does_not_apply(result)


def vela_details(result: Result) -> list[str]:
    """Its cycles and its placement, where it gave figures."""
    vela = result.vela
    if vela is None or vela.sram_bytes is None:
        return []
    sentences = [f"It estimates {format_cycles(vela.npu_cycles)} on the NPU."]
    if vela.cpu_operators is not None:
        own = {operator.index for operator in result.support.operators if operator.placement == "cpu"}
        differing = own.symmetric_difference(vela.cpu_operators)
        outcome = f"unlike npuviz for {operators_label(differing)}" if differing else "as npuviz does"
        sentences.append(f"It leaves {counted(len(vela.cpu_operators), 'operator')} on the CPU, {outcome}.")
    return sentences


def memories(result: Result) -> list[str | None]:
    """All that goes with a statement of fit."""
    return [fit(result), cascading(result), other_memories(result), vela_fit(result)]


def other_memories(result: Result) -> str:
    return f"{phrases.other_memories(result.dram_bytes, result.flash_bytes)}."


def latency(result: Result) -> str:
    if result.latency_seconds is None:
        return "Latency unknown."
    if result.latency_is_partial and not result.latency_seconds:
        return "Latency unknown: no operator's time can be estimated."
    bound = "at least " if result.latency_is_partial else ""
    clock = f"{result.target.clock_hz / 1e6:g} MHz"
    cycles = f", with {format_cycles(result.npu_cycles)} on the NPU at {clock}" if result.npu_cycles else ""
    rough = "" if result.npu_cycles else ", as an order of magnitude"
    return f"Estimated latency {bound}{format_seconds(result.latency_seconds)}{cycles}{rough}."


def accuracy(result: Result) -> str:
    """How far to trust the latency."""
    target = result.target
    if not target.has_npu:
        return target.accuracy
    on_cpu = any(partition.device == "cpu" for partition in result.partitions)
    parts = [target.accuracy] if result.npu_cycles else []
    if on_cpu and not any(part.startswith("Times are order-of-magnitude") for part in parts):
        parts.append("CPU times are order-of-magnitude estimates.")
    return " ".join(parts)


def _whose(result: Result) -> str:
    return f"{result.precompiled.compiler if result.precompiled else 'npuviz'}'s schedule"


def _verdict(whose: str, needed: int, limit: int | None) -> str:
    needs = f"{whose} needs {format_bytes(needed)} of SRAM"
    if limit is None:
        return f"{needs}."
    if needed <= limit:
        return f"Fits in {format_bytes(limit)}: {needs}."
    return f"Does not fit in {format_bytes(limit)}: {needs}, {format_bytes(needed - limit)} too much."


def _vela_peak(result: Result, vela: VelaFigures) -> str:
    if vela.peak_operator is None or vela.sram_bytes == result.sram_bytes:
        return ""
    return f" Its peak is at {operator_name(result.support.operators[vela.peak_operator])}."
