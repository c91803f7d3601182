"""A short summary of anything that users hold, and the one-screen report of a result."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from npuviz.compiler.targets.boards.board import is_pinned
from npuviz.compiler.targets.runtime import EXECUTORCH
from npuviz.results import Result
from npuviz.results.needs import vela_needs
from npuviz.results.records import CostedOperator, Operator
from npuviz.results.verdict import Verdict, judge
from npuviz.text.escaping import for_terminal
from npuviz.text.labels import counted, operators_label, shape_label, short_name
from npuviz.text.tables import page_text
from npuviz.text.units import format_bytes, format_cycles, format_seconds
from npuviz.views import wording
from npuviz.views.causes import Cause, listed_causes
from npuviz.views.facts import Fact, Subject, check_facts, condition_facts, result_facts, summary_facts
from npuviz.views.rknn import rknn_rows
from npuviz.views.text.terminal import INDENT, columns, labelled, paragraph
from npuviz.views.verdicts import headline, outcome

if TYPE_CHECKING:
    from npuviz.analysis.together import Together

_MOST_CAUSES = 6
_MOST_REASONS = 3
_MOST_WARNINGS = 3
_MOST_ROWS = 5
_BOUNDS = {
    "mac": "the MAC engine",
    "sram": "SRAM bandwidth",
    "dram": "DRAM bandwidth",
    "flash": "flash bandwidth",
    "overhead": "command overhead",
    "cpu": "the CPU",
}
_FILES = {
    "npuviz": "the files that npuviz builds",
    "vela": "the files that Vela compiles",
    "rknn": "the files that RKNN-Toolkit2 converts",
    "file": "the files as they are",
    None: "a plan only and no files to deploy",
}


def summary(subject: Subject) -> str:
    """The same text on every run, so that saved notebooks can be compared."""
    return "\n".join([for_terminal(wording.title(subject)), *labelled(summary_facts(subject))])


def report(result: Result, verdict: Verdict | None = None, command: str | None = None) -> str:
    """`verdict` has more checks than the result's own. `command` makes the file that was judged."""
    verdict = result.verdict if verdict is None else verdict
    layers = result.by_layer
    links = "TFLite Micro resolver" if result.support.runtime.links_kernels else "To link into ExecuTorch"
    # These sections describe npuviz's plan, which is not the file that was judged.
    of_plan = ", in npuviz's plan" * (verdict.delivered_by in ("vela", "rknn") and wording.is_plan(result))
    sections = {
        wording.title(result): labelled(_facts(result, verdict)),
        "On the CPU": _causes(result),
        "Warnings": _warnings(result),
        f"Peak{of_plan}": paragraph(" ".join(result.explanation)),
        f"Slowest {'operators' if layers is result else 'layers'} (estimated){of_plan}": _slowest(layers),
        "Beside RKNN-Toolkit2": columns(rknn_rows(result), "><<><>>"),
        f"Cascades{of_plan}" if layers is result else "Cascades, by layer": _cascades(layers),
        f"SRAM against estimated latency and NPU cycles{of_plan}": _frontier(result),
        links: _resolver(result),
    }
    # The first line is never wrapped, so that its command can be copied.
    return "\n\n".join([for_terminal(headline(result, verdict, command)), *_sections(sections)])


def joint_report(joint: "Together", verdict: Verdict, commands: Sequence[str | None]) -> str:
    """`commands` make the models' files."""
    files = dict.fromkeys(_FILES[result.verdict.delivered_by] for result in joint.results)
    what = " and ".join(files) if verdict.delivered_by else _FILES[None]
    models = f"{len(joint.results)} models on {joint.results[0].target.name}"
    first = f"{outcome(verdict)}. This is for {models}, with {what}."
    velas = (
        Fact(
            "Vela", f"{result.model.name}: Vela {vela.version} needs {format_bytes(vela.sram_bytes)} of SRAM."
        )
        for result in joint.results
        if (vela := result.vela) and vela.sram_bytes is not None and result.verdict.delivered_by != "vela"
    )
    conditions = (fact for each in joint.results for fact in (*condition_facts(each), *_other_vela(each)))
    notes = (f"{result.model.name}: {note}" for result in joint.results for note in result.notes)
    facts = [*velas, *dict.fromkeys(conditions), *(Fact("Note", note) for note in (*verdict.notes, *notes))]
    sections = {
        "To make the files": [INDENT + for_terminal(each) for each in commands if each and verdict.passed],
        "Notes": labelled(facts),
    }
    return "\n\n".join([for_terminal(first), page_text(joint.page(verdict)), *_sections(sections)])


def _sections(sections: Mapping[str, list[str]]) -> Iterator[str]:
    return ("\n".join([for_terminal(heading), *lines]) for heading, lines in sections.items() if lines)


def _facts(result: Result, verdict: Verdict) -> Iterator[Fact]:
    for fact in result_facts(result, how_to_ask_vela="--vela"):
        has_estimate = fact.label == "Time" and result.npu_cycles and result.needs.delivered_by != "vela"
        yield Fact(fact.label, f"{fact.text} {wording.accuracy(result)}") if has_estimate else fact
    yield from check_facts(verdict)
    yield from condition_facts(result)
    yield from _other_vela(result)
    for note in (*verdict.notes, *result.notes):
        yield Fact("Note", note)
    if result.precompiled or not any(check.met is False or check.caveat for check in result.verdict.checks):
        return
    if result.vela and judge(vela_needs(result, result.vela), result.request).passed:
        yield Fact("Next", "Vela fits the model as it is, so nothing has to change if you deploy with Vela.")
    else:
        yield Fact("Next", "`npuviz advise`, with the same model, target and limits, finds what to change.")


def _other_vela(result: Result) -> Iterator[Fact]:
    """A board's firmware is tested with the Vela that its vendor pins."""
    ran, pinned = (
        result.vela and result.vela.version,
        result.target.board and result.target.board.vela_version,
    )
    if ran and pinned and not is_pinned(ran, pinned):
        text = f"The board's vendor pins Vela {pinned}, and {ran} ran here. NPUVIZ_VELA names another to run."
        yield Fact("Note", text)


def _causes(result: Result) -> list[str]:
    causes = listed_causes(result.support)
    lines = [line for cause in causes[:_MOST_CAUSES] for line in _cause(cause)]
    if rest := [root for cause in causes[_MOST_CAUSES:] for root in cause.roots]:
        lines += paragraph(f"Also {_named(rest)}; --json gives every reason.")
    return lines


def _named(operators: Sequence[Operator]) -> str:
    return (
        f"{wording.type_counts(operators)} ({operators_label((each.index for each in operators), limit=6)})"
    )


def _cause(cause: Cause) -> Iterator[str]:
    followers = operators_label(follower.index for follower in cause.followers)
    yield from paragraph(_named(cause.roots) + (f", and as a result {followers}" if followers else ""))
    for reason in cause.reasons[:_MOST_REASONS]:
        yield from paragraph(f"{reason.message} {reason.hint}", INDENT * 2)


def _warnings(result: Result) -> list[str]:
    warned: dict[str, list[int]] = {}
    for operator in result.support.operators:
        for warning in operator.warnings:
            warned.setdefault(warning, []).append(operator.index)
    texts = [f"{operators_label(indices)}: {warning}" for warning, indices in warned.items()]
    lines = [line for text in texts[:_MOST_WARNINGS] for line in paragraph(text)]
    return lines + _rest(len(texts) - _MOST_WARNINGS, "more warning")


def _slowest(result: Result) -> list[str]:
    timed = [(operator.seconds, operator) for operator in result.operators if operator.seconds]
    timed.sort(key=lambda pair: -pair[0])
    rows = [
        (
            f"#{operator.index}",
            short_name(operator.type, 24),
            short_name(operator.output, 32),
            format_seconds(seconds),
            _percent(seconds / (result.latency_seconds or seconds)),
            _bound(operator),
        )
        for seconds, operator in timed[:_MOST_ROWS]
    ]
    return columns(rows, "><<>><")


def _bound(operator: CostedOperator) -> str:
    bound = operator.bound or "unknown"
    use = f", {_percent(operator.mac_use)} MAC use" if operator.mac_use else ""
    return f"bound by {_BOUNDS.get(bound, bound)}{use}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share > 0.005 else "<1%"


def _cascades(result: Result) -> list[str]:
    rows = [
        (
            operators_label(cascade.operators),
            f"{counted(cascade.stripes, 'stripe')} of {shape_label(cascade.stripe_shape)}",
            f"{cascade.buffering} buffering",
            format_bytes(cascade.sram_bytes),
            format_cycles(cascade.npu_cycles),
        )
        for cascade in result.cascades[:_MOST_ROWS]
    ]
    return columns(rows, "<<<>>") + _rest(len(result.cascades) - _MOST_ROWS, "more cascade")


def _frontier(result: Result) -> list[str]:
    frontier = result.frontier
    if len(frontier) < 2:
        return []
    remarks = {0: "smallest", len(frontier) - 1: "fastest"}
    if result.point is not None:
        remarks[result.point] = ", ".join(filter(None, ("this schedule", remarks.get(result.point))))
    rows = [
        (
            format_bytes(point.sram_bytes),
            format_seconds(point.latency_seconds),
            format_cycles(point.npu_cycles),
            remarks.get(index, ""),
        )
        for index, point in enumerate(frontier)
        if index in remarks or index in _spread(len(frontier))
    ]
    return columns(rows, ">>><")


def _resolver(result: Result) -> list[str]:
    """Only for firmware: the other hosts run Linux, with a runtime that has all its kernels."""
    runtime = result.support.runtime
    is_linked = runtime.links_kernels or runtime is EXECUTORCH
    return paragraph(" ".join(result.support.resolver_entries)) if is_linked else []


def _spread(count: int) -> Sequence[int]:
    return [round(row * (count - 1) / (_MOST_ROWS - 2)) for row in range(_MOST_ROWS - 1)]


def _rest(count: int, noun: str) -> list[str]:
    return paragraph(f"and {counted(count, noun)}; --json lists all.") if count > 0 else []
