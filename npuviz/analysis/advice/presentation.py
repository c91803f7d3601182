"""Advice as text for a terminal, and as HTML for a notebook."""

from typing import TYPE_CHECKING

from npuviz.analysis.commands import build_command, target_label
from npuviz.analysis.figures import Figures, makers, own_verdict, schedule_fits, vela_failed, vela_verdict
from npuviz.analysis.phrases import ESTIMATES, latency_text, leaves_sram_unused, other_memories
from npuviz.analysis.vela.command import file_name, vela_command
from npuviz.results import Result
from npuviz.results.building import UNTESTED_ON_HARDWARE
from npuviz.results.verdict import Verdict
from npuviz.text.escaping import for_terminal
from npuviz.text.tables import Grid, element, html_block, paragraph
from npuviz.text.units import format_bytes

if TYPE_CHECKING:
    from npuviz.analysis.advice.records import Advice, AdviceList

_NO_ADVICE = "No change that was tried saves enough to be worth making."
_FOOTNOTE = f"{ESTIMATES} They leave out any work that moves to the application."
_NAMES = "The Python lines follow `import npuviz as nv` and `model = nv.load(...)`."
_WHOSE: dict[str | None, str] = {"npuviz": "npuviz's build", "file": "the file as it is"}
_CODE_STYLE = "white-space:pre-wrap;overflow-wrap:anywhere;margin:0.4em 0"


def list_text(advice: "AdviceList") -> str:
    opening = [
        paragraph(heading_of(advice)),
        *_command_lines(_as_it_is(advice), ""),
        *(paragraph(note, "- ") for note in advice.notes),
    ]
    pieces = [_piece_text(each, f"{number}. ") for number, each in enumerate(advice, start=1)]
    closing = closing_of(advice) + ([_NAMES] if advice or len(_as_it_is(advice)) > 1 else [])
    return "\n\n".join(["\n".join(opening), *pieces, *map(paragraph, closing)])


def advice_text(advice: "Advice") -> str:
    notes = (*advice.notes, *_about_building([advice.result]))
    return "\n".join([_piece_text(advice, ""), *(paragraph(note, "Note:   ") for note in notes)])


def _piece_text(advice: "Advice", number: str) -> str:
    indent = " " * len(number)
    lines = [paragraph(f"{advice.title}: {verdict_of(advice)}", number), paragraph(advice.why, indent)]
    lines += [f"{indent}  {line}" for line in figures_grid(advice).text().splitlines()]
    lines += [paragraph(cost, f"{indent}Cost:   ") for cost in advice.costs]
    return "\n".join([*lines, *_command_lines(commands_of(advice), indent)])


def _command_lines(commands: list[tuple[str, str]], indent: str) -> list[str]:
    """Not wrapped, so that they can be pasted."""
    return [f"{indent}{label + ':':8}{for_terminal(line)}" for label, line in commands]


def list_html(advice: "AdviceList") -> str:
    notes = "".join(element("li", note) for note in advice.notes)
    pieces = [
        _advice_details(each, f"{number}. ", number == 1) for number, each in enumerate(advice, start=1)
    ]
    commands = [element("pre", line, _CODE_STYLE) for _, line in _as_it_is(advice)]
    closing = [element("p", line) for line in closing_of(advice)]
    return html_block(
        [element("p", heading_of(advice)), *commands, f"<ul>{notes}</ul>" * bool(notes), *pieces, *closing]
    )


def advice_html(advice: "Advice") -> str:
    notes = (*advice.notes, *_about_building([advice.result]))
    return html_block([_advice_details(advice, "", is_open=True), *(element("p", note) for note in notes)])


def _advice_details(advice: "Advice", number: str, is_open: bool) -> str:
    summary = element("b", f"{number}{advice.title}: ") + element("span", verdict_of(advice))
    costs = "".join(element("li", cost) for cost in advice.costs)
    commands = "".join(element("pre", line, _CODE_STYLE) for _, line in commands_of(advice))
    body = f"{element('p', advice.why)}{figures_grid(advice).html()}<ul>{costs}</ul>{commands}"
    return f"<details{' open' * is_open}><summary>{summary}</summary>{body}</details>"


def heading_of(advice: "AdviceList") -> str:
    result, vela = advice.baseline, vela_verdict(advice.baseline)
    verdicts = [own_verdict(result), *([] if vela is None else [vela])]
    missed = (check for each in verdicts for check in each.checks if check.name != "sram" and not check.met)
    sentences = [
        _sram_heading(advice),
        *{check.name: check.message for check in reversed([*missed])}.values(),
    ]
    if makers(result) == ("npuviz",) and vela is not None:
        sentences.append("It fits as it is with `npuviz build`.")
        if any("vela" in each.fits_with for each in advice):
            sentences.append("The advice below makes it fit with Vela too.")
    return " ".join(sentences)


def _sram_heading(advice: "AdviceList") -> str:
    result, before, own = advice.baseline, advice.before, own_verdict(advice.baseline)
    subject = f"{result.model.name} on {target_label(result.target)}"
    whose = "its compiled arena" if result.precompiled else _WHOSE.get(own.delivered_by, "npuviz's plan")
    others = other_memories(before.dram_bytes, before.flash_bytes)
    if leaves_sram_unused(result):
        return f"{subject}: nothing runs on an NPU, so {whose} uses no SRAM ({others})."
    if result.sram_limit is None:
        vela = f", and Vela {format_bytes(before.vela_sram_bytes)}" if before.vela_sram_bytes else ""
        return (
            f"{subject}, with no SRAM limit: {whose} uses {format_bytes(before.sram_bytes)}{vela} ({others})."
        )
    needs = [_need(whose, own, before.sram_bytes)]
    if (velas := vela_verdict(result)) is not None:
        needs.append(_need("Vela", velas, before.vela_sram_bytes))
    return f"{subject} with {format_bytes(result.sram_limit)} of SRAM: {'; '.join(needs)} ({others})."


def _need(whose: str, verdict: Verdict, schedule_bytes: int | None) -> str:
    """With all that lies in the SRAM. Only a file that will load is said to fit."""
    sram = verdict.check("sram")
    size = sram.figure if sram else schedule_bytes
    if size is None:
        return f"{whose} is of unknown size"
    return f"{whose} {'fits in' if verdict.tick else 'needs'} {format_bytes(int(size))}"


def closing_of(advice: "AdviceList") -> list[str]:
    if advice.baseline.precompiled:
        return []
    offered = [advice.baseline, *(each.result for each in advice)]
    return [_FOOTNOTE if advice else _NO_ADVICE, *_about_building(offered)]


def _about_building(results: list[Result]) -> list[str]:
    builds = any("npuviz" in makers(result) for result in results)
    return [f"A file from `npuviz build` is {UNTESTED_ON_HARDWARE}."] * builds


def verdict_of(advice: "Advice") -> str:
    result, made_by = advice.result, advice.fits_with
    own, velas = own_verdict(result), vela_verdict(result)
    if not own.checks and velas is not None and not velas.checks:
        return "compiled by Vela too"
    if not own.checks and velas is None:
        return "npuviz's figures" if own.delivered_by else "npuviz's figures, for a plan only"
    if "vela" in made_by:
        return "fits, confirmed by Vela" if schedule_fits(result) else "fits with Vela only"
    failure = f" ({result.vela.error.rstrip('.')})" if result.vela and result.vela.error else ""
    if "npuviz" in made_by:
        return f"fits with npuviz build{failure if velas is None else ', but not with Vela'}"
    if made_by:
        return "fits as it is"
    if schedule_fits(result) and velas is None:
        return f"npuviz's plan is within the limits, but no file confirms it{failure}"
    whose, verdict = ("Vela", velas) if velas is not None and schedule_fits(result) else ("npuviz", own)
    unmet = next(check for check in verdict.checks if not check.met)
    if unmet.name == "sram":
        return "still too large for Vela" if whose == "Vela" else "npuviz's schedule is still too large"
    return f"still misses a limit{' with Vela' * (whose == 'Vela')} ({unmet.message.rstrip('.')})"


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
    return [("Python", advice.code), *_making(advice.result, "result.model", with_vela=True)]


def _as_it_is(advice: "AdviceList") -> list[tuple[str, str]]:
    return _making(advice.baseline, "model", with_vela=False) if advice.build_command else []


def _making(result: Result, model: str, with_vela: bool) -> list[tuple[str, str]]:
    """The commands that make its file, without one that is known to miss where another does not."""
    saved = next((path for path in result.model.paths if path.lower().endswith(".tflite")), None)
    path, made_by = saved or file_name(result.model), makers(result)
    vela_misses = made_by == ("npuviz",) and vela_verdict(result) is not None
    vela_stops = vela_failed(result) and result.vela and result.vela.version
    found = {
        "Build": build_command(result, path) if "npuviz" in made_by else None,
        "Vela": vela_command(result, path) if with_vela and not (vela_misses or vela_stops) else None,
    }
    commands = [(label, line) for label, line in found.items() if line]
    return [("Save", f"{model}.save({path!r})"), *commands] if commands and not saved else commands
