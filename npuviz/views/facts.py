"""What a short summary says, as labelled lines that text and HTML both show."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from npuviz.analysis.phrases import other_memories
from npuviz.compiler.targets.runtime import EXECUTORCH
from npuviz.compiler.targets.tflite_micro.kernels import needs_own_kernel
from npuviz.results import Model, Result, Run, Support
from npuviz.results.building import UNTESTED_ON_HARDWARE
from npuviz.results.verdict import Verdict
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles
from npuviz.views import wording
from npuviz.views.causes import listed_causes
from npuviz.views.rknn import rknn_facts
from npuviz.views.verdicts import headline, why_it_is_a_plan

Subject = Model | Support | Result | Run

_MOST_LISTED = 4


class Fact(NamedTuple):
    label: str
    text: str


def summary_facts(subject: Subject) -> list[Fact]:
    if isinstance(subject, Model):
        facts = _model_facts(subject)
    elif isinstance(subject, Support):
        facts = _support_facts(subject)
    elif isinstance(subject, Result):
        facts = _result_summary(subject)
    else:
        facts = _run_facts(subject)
    return [*facts, *(Fact("Note", note) for note in subject.notes)]


def _result_summary(result: Result) -> Iterator[Fact]:
    yield Fact(
        "Verdict",
        headline(result, command="result.build()" if result.verdict.delivered_by == "npuviz" else None),
    )
    yield from result_facts(result, how_to_ask_vela="nv.with_vela(result)")
    yield from (fact for fact in check_facts(result.verdict) if len(result.verdict.checks) > 1)
    yield from condition_facts(result)


def result_facts(result: Result, how_to_ask_vela: str) -> Iterator[Fact]:
    """The figures of the file that was judged come first."""
    is_plan, vela = wording.is_plan(result), wording.vela_fit(result)
    vela_facts = [Fact("Vela", " ".join([vela, *wording.vela_details(result)]))] if vela else []
    if not vela and wording.can_ask_vela(result):
        vela_facts = [Fact("Vela", f"Vela makes its own schedule; {how_to_ask_vela} shows its figures.")]
    own = " ".join(filter(None, (wording.fit(result), wording.cascading(result), why_it_is_a_plan(result))))
    yield from [*vela_facts, Fact("Plan", own)] if is_plan else [Fact("SRAM", own), *vela_facts]
    needs = result.needs
    whose = "For Vela's file: " if is_plan and needs.delivered_by == "vela" else ""
    yield Fact("Memory", f"{whose}{other_memories(needs.dram_bytes, needs.flash_bytes)}.")
    cycles = result.vela.npu_cycles if whose and result.vela else result.npu_cycles
    yield Fact("Time", whose + wording.timed(needs, cycles, result.target.clock_hz))
    yield Fact("Placed", " ".join([wording.placement(result.support), *_layers(result)]))
    yield from map(Fact._make, rknn_facts(result))


def check_facts(verdict: Verdict) -> Iterator[Fact]:
    """The SRAM's check is left out, since the facts about a schedule say more."""
    return (
        Fact(check.status.capitalize(), check.message) for check in verdict.checks if check.name != "sram"
    )


def condition_facts(result: Result) -> Iterator[Fact]:
    """What the verdict takes for granted."""
    support, board = result.support, result.target.board
    if result.verdict.delivered_by == "npuviz":
        yield Fact("Build", f"What npuviz builds is {UNTESTED_ON_HARDWARE}.")
    own = [node.sources[0] for node in support.graph.nodes if node.device == "cpu" and needs_own_kernel(node)]
    if own and support.runtime.links_kernels:
        yield Fact(
            "Assumed", f"You supply a kernel for {operators_label(own)}; its own memory is not counted."
        )
    if support.runtime is EXECUTORCH:
        yield Fact("Assumed", "ExecuTorch's own bookkeeping lies elsewhere; it is not counted.")
    for sentence in dict.fromkeys(board.assumed.values()) if board else ():
        yield Fact("Assumed", f"{sentence}.")


def _layers(result: Result) -> list[str]:
    if not result.layers or not result.precompiled:
        return []
    cascades = counted(len(result.cascades), "cascade")
    return [
        f"It is for {result.compiled_for}, and has {counted(len(result.layers), 'layer')} and {cascades}."
    ]


def _model_facts(model: Model) -> Iterator[Fact]:
    yield from _listed("Input", map(wording.tensor_name, model.inputs))
    yield from _listed("Output", map(wording.tensor_name, model.outputs))
    if model.operators:
        yield Fact("Types", wording.type_counts(model.operators))


def _support_facts(support: Support) -> Iterator[Fact]:
    yield from (Fact("Verdict", f"Will not load. {failure.message}") for failure in support.load_failures)
    yield Fact("Placed", wording.placement(support))
    lines = []
    for roots, followers, reasons in listed_causes(support):
        indices = operators_label(operator.index for operator in (*roots, *followers))
        lines.append(" ".join([f"{indices}:", *(reason.message for reason in reasons[:1])]))
    yield from _listed("CPU", lines)


def _run_facts(run: Run) -> Iterator[Fact]:
    outputs = []
    for tensor, values in zip(run.result.model.outputs, run.outputs, strict=True):
        held = "not computed" if values is None else f"{values.dtype} {shape_label(values.shape)}"
        outputs.append(f"{short_name(tensor.name)} ({held})")
    yield from _listed("Output", outputs)
    yield Fact("SRAM", f"It ran in {format_bytes(run.arena_bytes)}.")
    yield Fact("Memory", wording.other_memories(run.result))
    if run.npu_cycles:
        yield Fact("Time", f"An estimated {format_cycles(run.npu_cycles)} on the NPU.")
    if run.tensors:
        yield Fact("Kept", counted(len(run.tensors), "tensor"))
    if run.stopped_at:
        yield Fact("Stopped", f"At {operators_label(run.stopped_at)}, which npuviz cannot compute.")


def _listed(label: str, texts: Iterable[str]) -> Sequence[Fact]:
    facts = [Fact(label, text) for text in texts]
    if len(facts) <= _MOST_LISTED + 1:
        return facts
    return [*facts[:_MOST_LISTED], Fact(label, f"and {len(facts) - _MOST_LISTED} more")]
