"""The sentences that the terminal, the HTML summaries and the figures have in common."""

from collections import Counter
from collections.abc import Iterable

from npuviz.analysis import phrases
from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.compiler.ir import Tensor
from npuviz.results import Model, Result, Run, Support
from npuviz.results.needs import Needs, own_needs, vela_needs
from npuviz.results.records import FileOperator, VelaFigures
from npuviz.results.verdict import figures, judge
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles, format_seconds

BOOKKEEPING = "The runtime's own bookkeeping is an estimate, and is not among the buffers."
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
    if support.precompiled and support.precompiled.operators:
        compiled = len(support.precompiled.operators)
        rest = len(support.operators) - compiled
        on_cpu = f", and {counted(rest, 'operator')} on the CPU" if rest else ""
        return f"Already compiled: {counted(compiled, 'block')} of NPU code{on_cpu}."
    if not support.target.has_npu:
        return f"{total} on the CPU; this target has no NPU."
    islands = sum(partition.device == "npu" for partition in support.partitions)
    return on_the_npu(support) + (f", in {islands:,} partitions." if islands > 1 else ".")


def on_the_npu(support: Support, noun: str = "operator") -> str:
    count = sum(operator.placement == "npu" for operator in support.operators)
    return f"{count:,} of {counted(len(support.operators), noun)} on the NPU"


def need(result: Result) -> str:
    """A few words on the SRAM, for a label."""
    if result.sram_bytes is None:
        return "SRAM unknown"
    if phrases.leaves_sram_unused(result):
        return "no SRAM in use"
    return f"{_whose(result)} needs {format_bytes(_shown_needs(result).sram_bytes)}"


def fit(result: Result) -> str:
    """Whether the result's own schedule fits, and whose it is. A plan is never said to fit."""
    if result.sram_bytes is None:
        return "Unknown: the file does not say how much SRAM it needs."
    if phrases.leaves_sram_unused(result):
        return "Nothing runs on an NPU, so every tensor is in DRAM and no SRAM is used."
    unset = " No budget is set." if result.sram_limit is None else ""
    return _sram(_whose(result), _shown_needs(result), result) + unset


def is_plan(result: Result) -> bool:
    """Nothing turns the result's own schedule into a file."""
    return not result.execution.precompiled and result.needs.delivered_by not in ("npuviz", "file")


def cascading(result: Result) -> str | None:
    """Set when the model is within the budget only because it is cascaded."""
    limit = result.tensor_limit
    unstriped = result.unstriped if limit and result.fits and result.cascades else None
    if not (limit and unstriped and unstriped.sram_bytes > limit):
        return None
    joins = result.target.search.cascades and any(len(cascade.operators) > 1 for cascade in result.cascades)
    how = "cascading" if joins else "striping"
    return f"That is by {how}; with every operator whole it needs {format_bytes(unstriped.sram_bytes)}."


def vela_fit(result: Result) -> str | None:
    """Vela's real figure, or why there is none. None if Vela was not asked."""
    vela = result.vela
    if vela is None:
        return None
    if vela.sram_bytes is None:
        return f"No figure from Vela. {vela.error or ''}".strip()
    return _sram(f"Vela {vela.version}", vela_needs(result, vela), result) + _vela_peak(result, vela)


def can_ask_vela(result: Result) -> bool:
    return result.vela is None and bool(result.npu_cycles) and not why_vela_does_not_apply(result)


def vela_details(result: Result) -> list[str]:
    """Its cycles and its placement, where it gave figures."""
    vela = result.vela
    if vela is None or vela.sram_bytes is None:
        return []
    flash = f"Its file takes {format_bytes(vela.flash_bytes)} of flash. " if vela.flash_bytes else ""
    sentences = [f"{flash}It estimates {format_cycles(vela.npu_cycles)} on the NPU."]
    if vela.cpu_operators is not None:
        own = {operator.index for operator in result.support.operators if operator.placement == "cpu"}
        differing = own.symmetric_difference(vela.cpu_operators)
        outcome = f"unlike npuviz for {operators_label(differing)}" if differing else "as npuviz does"
        sentences.append(f"It leaves {counted(len(vela.cpu_operators), 'operator')} on the CPU, {outcome}.")
    return sentences


def memories(result: Result) -> list[str | None]:
    """All that goes with a statement of fit."""
    missed = [check.message for check in result.verdict.checks if check.met is False and check.name != "sram"]
    return [fit(result), cascading(result), other_memories(result), *missed, vela_fit(result)]


def other_memories(result: Result) -> str:
    needs = _shown_needs(result)
    return f"{phrases.other_memories(needs.dram_bytes, needs.flash_bytes)}."


def latency(result: Result) -> str:
    return timed(_shown_needs(result), result.npu_cycles, result.target.clock_hz)


def timed(needs: Needs, npu_cycles: int | None, clock_hz: float) -> str:
    if needs.latency_seconds is None:
        return "Latency unknown."
    if needs.latency_is_partial and not needs.latency_seconds:
        return "Latency unknown: no operator's time can be estimated."
    bound = "at least " if needs.latency_is_partial else ""
    on_npu = f"with {format_cycles(npu_cycles)} on the NPU at {clock_hz / 1e6:g} MHz"
    how = on_npu if npu_cycles else "as an order of magnitude"
    return f"Estimated latency {bound}{format_seconds(needs.latency_seconds)}, {how}."


def accuracy(result: Result) -> str:
    """A short label on how far to trust the latency."""
    target = result.target
    labels = [target.accuracy] if result.npu_cycles or not target.has_npu else []
    if target.has_npu and any(partition.device == "cpu" for partition in result.partitions):
        labels.append("rough for the CPU")
    return f"Accuracy: {'; '.join(labels)}." if labels else ""


def _shown_needs(result: Result) -> Needs:
    """Of the result's own schedule, even where another compiler's file is the one judged."""
    return own_needs(result) if is_plan(result) else result.needs


def _whose(result: Result) -> str:
    if compiled := result.execution.precompiled:
        return f"{compiled.compiler}'s schedule"
    if result.needs.delivered_by == "file":
        return "the model"
    return "npuviz's plan" if is_plan(result) else "npuviz's schedule"


def _sram(whose: str, needs: Needs, result: Result) -> str:
    total, limit = int(figures(needs, result.request)["sram"] or 0), result.sram_limit
    parts = [f"{whose} needs {format_bytes(needs.sram_bytes)} of SRAM"]
    if result.target.weights_in_sram:
        parts.append(f"{format_bytes(needs.flash_bytes)} more for the weights")
    if needs.runtime_bytes and not result.target.memory.spills:
        parts.append(
            f"about {format_bytes(needs.runtime_bytes)} for {result.support.runtime.name}'s bookkeeping"
        )
    text = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
    if limit is None:
        return f"{text[0].upper()}{text[1:]}." if whose == "the model" else f"{text}."
    if (check := judge(needs, result.request).check("sram")) and check.caveat:
        return f"The tensors fit in {format_bytes(limit)}: {text}."
    if total > limit:
        return f"Does not fit in {format_bytes(limit)}: {text}, {format_bytes(total - limit)} too much."
    if needs.delivered_by is None or judge(needs, result.request).check("loads"):
        return f"Within {format_bytes(limit)}: {text}."
    return f"Fits in {format_bytes(limit)}: {text}, with {format_bytes(limit - total)} to spare."


def _vela_peak(result: Result, vela: VelaFigures) -> str:
    if vela.peak_operator is None or vela.sram_bytes == result.sram_bytes:
        return ""
    return f" Its peak is at {operator_name(result.support.operators[vela.peak_operator])}."
