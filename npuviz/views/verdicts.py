"""A verdict in words: the first line of a report, and the chips in the explorer's header."""

from typing import NamedTuple

from npuviz.results import Result
from npuviz.results.building import why_not_buildable
from npuviz.results.needs import vela_needs
from npuviz.results.verdict import FORMATS, MEMORIES, TITLES, Check, Verdict, judge
from npuviz.text.units import format_bytes
from npuviz.views import wording


class VerdictChip(NamedTuple):
    text: str
    tick: bool | None
    sentence: str


def outcome(verdict: Verdict) -> str:
    """Such as "Fits in 64 KiB, with 2 KiB to spare", with no full stop. Only a tick says that it fits."""
    if missed := [check for check in verdict.checks if check.met is False]:
        return _missed(missed[0])
    if unknown := [check for check in verdict.checks if check.met is None]:
        return f"Cannot be judged. {unknown[0].message.removesuffix('.')}"
    sram = verdict.check("sram")
    if sram and sram.caveat:
        return f"The tensors fit in {_amount(sram, sram.limit)}, but {sram.caveat}"
    if verdict.tick and sram and sram.margin is not None:
        return f"Fits in {_amount(sram, sram.limit)}, with {_amount(sram, sram.margin)} to spare"
    return "Meets every limit" if verdict.checks else "No limit is set"


def _missed(check: Check) -> str:
    message = check.message.removesuffix(".")
    if check.name == "loads":
        return f"Will not load. {message}"
    if check.name in MEMORIES and check.margin is not None:
        memory = "flash" if check.name == "flash" else TITLES[check.name]
        return (
            f"Does not fit in {_amount(check, check.limit)} of {memory}, by {_amount(check, -check.margin)}"
        )
    return f"Misses a limit. {message}"


def _amount(check: Check, value: float | None) -> str:
    return FORMATS[check.unit or "bytes"](value)


def headline(result: Result, verdict: Verdict | None = None, command: str | None = None) -> str:
    """The outcome, and whose file it is about. `command` makes that file; it comes last, to be copied."""
    verdict = result.verdict if verdict is None else verdict
    if verdict.delivered_by is None:
        return _about_a_plan(result, verdict)
    maker = {
        "npuviz": "the file that npuviz builds",
        "vela": f"the file that Vela{f' {result.vela.version}' if result.vela else ''} compiles",
        "rknn": "the file that RKNN-Toolkit2 converts",
        "file": "the file as it is",
    }[verdict.delivered_by]
    if not verdict.checks and (needed := result.needs.sram_bytes) and verdict.delivered_by != "rknn":
        sentence = f"No limit is set; {maker} needs {format_bytes(needed)} of SRAM"
    elif result.verdict.passed and not verdict.passed:
        sentence = f"{outcome(verdict)}. The other limits are met by {maker}"
    else:
        sentence = f"{outcome(verdict)}. This is {maker}"
    return f"{sentence}: {command}" if command and result.verdict.passed else f"{sentence}."


def _about_a_plan(result: Result, verdict: Verdict) -> str:
    known = f" {outcome(verdict)}." if verdict.checks and not verdict.passed else ""
    return f"A plan only, with no file to deploy.{known}"


def why_it_is_a_plan(result: Result) -> str | None:
    return why_not_buildable(result.support) if wording.is_plan(result) else None


def chips(result: Result) -> list[VerdictChip]:
    """What stops it from loading, its SRAM, Vela's if that was asked for, and each other limit."""
    verdict = result.verdict
    found = [
        VerdictChip("May not load" if check.met is None else "Will not load", check.met, check.message)
        for check in verdict.checks
        if check.name == "loads"
    ]
    loads, is_plan = not found, wording.is_plan(result)
    own = VerdictChip(
        wording.need(result), None if is_plan else _sram_tick(verdict, loads), wording.fit(result)
    )
    if is_plan and verdict.misses("sram") and loads and verdict.delivered_by is None:
        own = own._replace(tick=False)
    vela = [_vela_chip(result)] if result.vela else []
    judged, *others = [*vela, own] if is_plan else [own, *vela]
    if verdict.delivered_by and (sram := verdict.check("sram")):
        judged = judged._replace(text=judged.text + _margin(sram))
    found += [judged, *others]
    for check in verdict.checks:
        if check.name in TITLES and check.name != "sram":
            text = f"{TITLES[check.name]} {_amount(check, check.figure)} of {_amount(check, check.limit)}"
            text += _margin(check) if verdict.delivered_by else ""
            found.append(
                VerdictChip(
                    text, check.met and (True if loads and verdict.delivered_by else None), check.message
                )
            )
    return found


def _margin(check: Check) -> str:
    if check.margin is None or check.met is None or check.unit == "operators":
        return ""
    return f", {_amount(check, abs(check.margin))} {'to spare' if check.met else 'too much'}"


def _vela_chip(result: Result) -> VerdictChip:
    vela, sentence = result.vela, " ".join([wording.vela_fit(result) or "", *wording.vela_details(result)])
    if vela is None or vela.sram_bytes is None:
        return VerdictChip("No figure from Vela", None, sentence)
    verdict = judge(vela_needs(result, vela), result.request)
    tick = _sram_tick(verdict, loads=not verdict.check("loads"))
    text = f"Vela needs {format_bytes(vela.sram_bytes)}"
    # The chips for the other limits are about one file. If that is npuviz's, Vela's may still miss them.
    missed = [check for check in verdict.checks if check.met is False and check.name in TITLES]
    if tick and missed and result.verdict.delivered_by != "vela":
        return VerdictChip(f"{text}, and misses another limit", False, f"{missed[0].message} {sentence}")
    return VerdictChip(text, tick, sentence)


def _sram_tick(verdict: Verdict, loads: bool) -> bool | None:
    sram = verdict.check("sram")
    return None if sram is None or (sram.met and (sram.caveat or not loads)) else sram.met
