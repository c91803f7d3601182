"""What a short summary says, as labelled lines that text and HTML both show."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from npuviz.results import Model, Result, Run, Support
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.units import format_bytes, format_cycles
from npuviz.views import wording
from npuviz.views.causes import listed_causes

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
        facts = result_facts(subject, how_to_ask_vela="nv.with_vela(result)")
    else:
        facts = _run_facts(subject)
    return [*facts, *(Fact("Note", note) for note in subject.notes)]


def result_facts(result: Result, how_to_ask_vela: str) -> Iterator[Fact]:
    yield Fact("SRAM", " ".join(filter(None, (wording.fit(result), wording.cascading(result)))))
    if vela := wording.vela_fit(result):
        yield Fact("Vela", " ".join([vela, *wording.vela_details(result)]))
    elif wording.can_ask_vela(result):
        yield Fact("Vela", f"Vela's own schedule may need more; {how_to_ask_vela} shows its real figure.")
    yield Fact("Memory", f"{wording.other_memories(result)} {wording.BOOKKEEPING}")
    yield Fact("Time", wording.latency(result))
    yield Fact("Placed", wording.placement(result.support))


def _model_facts(model: Model) -> Iterator[Fact]:
    yield from _listed("Input", map(wording.tensor_name, model.inputs))
    yield from _listed("Output", map(wording.tensor_name, model.outputs))
    if model.operators:
        yield Fact("Types", wording.type_counts(model.operators))


def _support_facts(support: Support) -> Iterator[Fact]:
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
    yield Fact("SRAM", f"It ran in {format_bytes(run.arena_bytes)}, with npuviz's schedule.")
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
