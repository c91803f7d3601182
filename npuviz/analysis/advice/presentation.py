"""Advice as text for a terminal, and as HTML for a notebook."""

from typing import TYPE_CHECKING

from npuviz.analysis.figures import Figures
from npuviz.analysis.phrases import ESTIMATES, latency_text, leaves_sram_unused, other_memories, target_label
from npuviz.analysis.vela.command import file_name
from npuviz.text.escaping import for_terminal
from npuviz.text.tables import Grid, element, html_block, paragraph
from npuviz.text.units import format_bytes

if TYPE_CHECKING:
    from npuviz.analysis.advice.records import Advice, AdviceList

_NO_ADVICE = "No change that was tried saves enough to be worth making."
_FOOTNOTE = f"{ESTIMATES} They leave out any work that moves to the application."
_NAMES = "The Python lines follow `import npuviz as nv` and `model = nv.load(...)`."
_CODE_STYLE = "white-space:pre-wrap;overflow-wrap:anywhere;margin:0.4em 0"


def list_text(advice: "AdviceList") -> str:
    opening = [paragraph(heading_of(advice)), *(paragraph(note, "- ") for note in advice.notes)]
    pieces = [_piece_text(each, f"{number}. ") for number, each in enumerate(advice, start=1)]
    closing = closing_of(advice) + ([_NAMES] if advice else [])
    return "\n\n".join(["\n".join(opening), *pieces, *map(paragraph, closing)])


def advice_text(advice: "Advice") -> str:
    return "\n".join([_piece_text(advice, ""), *(paragraph(note, "Note:   ") for note in advice.notes)])


def _piece_text(advice: "Advice", number: str) -> str:
    indent = " " * len(number)
    lines = [paragraph(f"{advice.title}: {verdict_of(advice)}", number), paragraph(advice.why, indent)]
    lines += [f"{indent}  {line}" for line in figures_grid(advice).text().splitlines()]
    lines += [paragraph(cost, f"{indent}Cost:   ") for cost in advice.costs]
    # Not wrapped, so that they can be pasted.
    lines += [f"{indent}{label + ':':8}{for_terminal(line)}" for label, line in commands_of(advice)]
    return "\n".join(lines)


def list_html(advice: "AdviceList") -> str:
    notes = "".join(element("li", note) for note in advice.notes)
    pieces = [
        _advice_details(each, f"{number}. ", number == 1) for number, each in enumerate(advice, start=1)
    ]
    closing = [element("p", line) for line in closing_of(advice)]
    return html_block(
        [element("p", heading_of(advice)), f"<ul>{notes}</ul>" * bool(notes), *pieces, *closing]
    )


def advice_html(advice: "Advice") -> str:
    return html_block(
        [_advice_details(advice, "", is_open=True), *(element("p", note) for note in advice.notes)]
    )


def _advice_details(advice: "Advice", number: str, is_open: bool) -> str:
    summary = element("b", f"{number}{advice.title}: ") + element("span", verdict_of(advice))
    costs = "".join(element("li", cost) for cost in advice.costs)
    commands = "".join(element("pre", line, _CODE_STYLE) for _, line in commands_of(advice))
    body = f"{element('p', advice.why)}{figures_grid(advice).html()}<ul>{costs}</ul>{commands}"
    return f"<details{' open' * is_open}><summary>{summary}</summary>{body}</details>"


def heading_of(advice: "AdviceList") -> str:
    result, before = advice.baseline, advice.before
    subject = f"{result.model.name} on {target_label(result.target)}"
    whose = "its compiled arena" if result.precompiled else "npuviz's schedule"
    others = other_memories(before.dram_bytes, before.flash_bytes)
    if leaves_sram_unused(result):
        return f"{subject}: nothing runs on an NPU, so {whose} uses no SRAM ({others})."
    if result.sram_limit is None:
        vela = f", and Vela {format_bytes(before.vela_sram_bytes)}" if before.vela_sram_bytes else ""
        return (
            f"{subject}, with no SRAM limit: {whose} uses {format_bytes(before.sram_bytes)}{vela} ({others})."
        )
    verdicts = [_need(whose, before.fits, before.sram_bytes)]
    verdicts += [_need("Vela", before.vela_fits, before.vela_sram_bytes)] if before.vela_sram_bytes else []
    return f"{subject} with {format_bytes(result.sram_limit)} of SRAM: {'; '.join(verdicts)} ({others})."


def _need(whose: str, fits: bool | None, size: int | None) -> str:
    if size is None:
        return f"{whose} is of unknown size"
    return f"{whose} fits in {format_bytes(size)}" if fits else f"{whose} needs {format_bytes(size)}"


def closing_of(advice: "AdviceList") -> list[str]:
    return [] if advice.baseline.precompiled else [_FOOTNOTE if advice else _NO_ADVICE]


def verdict_of(advice: "Advice") -> str:
    after, vela = advice.after, advice.result.vela
    if advice.result.budget_bytes is None:
        return "compiled by Vela too" if after.vela_sram_bytes else "npuviz's figures"
    if after.fits and not advice.fits:
        return "still too large for Vela"
    if not advice.fits:
        return "fits with Vela only" if after.vela_fits else "npuviz's schedule is still too large"
    if vela and vela.error:
        return f"npuviz's schedule fits, unconfirmed ({vela.error.rstrip('.')})"
    return "fits, confirmed by Vela" if after.vela_fits else "npuviz's schedule fits"


def figures_grid(advice: "Advice") -> Grid:
    pair = (advice.before, advice.after)
    columns = {"npuviz's SRAM": [format_bytes(each.sram_bytes) for each in pair]}
    if not advice.target.memory.spills:
        columns["its least"] = [format_bytes(each.least_sram_bytes) for each in pair]
    if any(each.vela_sram_bytes for each in pair):
        columns["Vela's SRAM"] = [format_bytes(each.vela_sram_bytes) for each in pair]
    if any(each.dram_bytes for each in pair):
        columns["DRAM"] = [format_bytes(each.dram_bytes) for each in pair]
    if any(each.flash_bytes for each in pair):
        columns["flash"] = [format_bytes(each.flash_bytes) for each in pair]
    columns["latency"] = [latency_text(each.latency_seconds, each.latency_is_partial) for each in pair]
    columns["CPU operators"] = list(map(_cpu_operators, pair))
    rows = list(zip(("before", "after"), *columns.values(), strict=True))
    return Grid(["", *columns], rows, range(1, len(columns) + 1))


def _cpu_operators(figures: Figures) -> str:
    agreed = figures.vela_cpu_operators in (None, figures.cpu_operators)
    return str(figures.cpu_operators) + ("" if agreed else f" (Vela {figures.vela_cpu_operators})")


def commands_of(advice: "Advice") -> list[tuple[str, str]]:
    commands = [("Python", advice.code)]
    if advice.vela_command:
        if advice._edits_the_model or advice.model.format == "built":
            commands.append(("Save", f"result.model.save({file_name(advice.model)!r})"))
        commands.append(("Vela", advice.vela_command))
    return commands
