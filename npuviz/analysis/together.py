"""Several models on one device, run in turn for each frame."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from npuviz import __version__
from npuviz.analysis.commands import target_label
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Result, Table
from npuviz.results.needs import LoadFailure, Needs
from npuviz.results.support import FORMAT_VERSION
from npuviz.results.verdict import Verdict, figures, judge
from npuviz.text.tables import Grid, page_html, page_text
from npuviz.text.units import format_bytes, format_seconds


@frozen(eq=False, repr=False)
class Together:
    """One arena holds each model's tensors in turn. Flash, time and the runtime's bookkeeping add up."""

    results: tuple[Result, ...]

    @cached_property
    def needs(self) -> Needs:
        each = [result.needs for result in self.results]
        makers = [needs.delivered_by for needs in each]
        return Needs(
            # The least certain maker speaks for all.
            delivered_by=next(maker for maker in (None, "rknn", "npuviz", "vela", "file") if maker in makers),
            failures=tuple(
                LoadFailure(f"{result.model.name}: {failure.message}")
                for result in self.results
                for failure in result.needs.failures
            ),
            malformed=tuple(index for needs in each for index in needs.malformed),
            sram_bytes=self._shared([needs.sram_bytes for needs in each]),
            dram_bytes=_total([needs.dram_bytes for needs in each]),
            flash_bytes=_total([needs.flash_bytes for needs in each]),
            file_bytes=_total([needs.file_bytes for needs in each]),
            runtime_bytes=sum(needs.runtime_bytes for needs in each),
            latency_seconds=_total([needs.latency_seconds for needs in each]),
            latency_is_partial=any(needs.latency_is_partial for needs in each),
            cpu_operators=tuple(index for needs in each for index in needs.cpu_operators),
        )

    @cached_property
    def verdict(self) -> Verdict:
        verdict = judge(self.needs, self.results[0].request)
        # An index means nothing without its model.
        return replace(verdict, checks=Table(replace(check, operators=()) for check in verdict.checks))

    @property
    def frames_per_second(self) -> float | None:
        """An estimate; None if any time is unknown."""
        seconds = self.needs.latency_seconds
        return 1 / seconds if seconds and not self.needs.latency_is_partial else None

    def alone(self) -> list[Result]:
        """Each result, with what the others leave as its budget."""
        rooms = (_room_for(index, self.results) for index in range(len(self.results)))
        pairs = zip(self.results, rooms, strict=True)
        return [replace(result, request=replace(result.request, sram=room)) for result, room in pairs]

    def to_dict(self) -> dict[str, Any]:
        request = self.results[0].request
        totals = ("sram_bytes", "dram_bytes", "flash_bytes", "runtime_bytes", "latency_seconds")
        return {
            "format_version": FORMAT_VERSION,
            "npuviz_version": __version__,
            "target": request.target.name,
            "budget_bytes": request.budget,
            "fits": self.verdict.passed,
            "verdict": self.verdict.to_dict(),
            **{key: getattr(self.needs, key) for key in (*totals, "latency_is_partial")},
            "frames_per_second": self.frames_per_second,
            "models": [result.to_dict() for result in self.results],
        }

    def page(self, verdict: Verdict | None = None) -> list[str | Grid]:
        named = [*((result.model.name, result.needs) for result in self.results), ("Together", self.needs)]
        header = ("Model", "SRAM", "Runtime", "DRAM", "Flash", "Estimated time", "On the CPU")
        rate = self.frames_per_second
        return [
            Grid(header, [_row(*pair) for pair in named], range(1, len(header))),
            f"Run in turn, they give an estimated {rate:,.1f} frames a second."
            if rate
            else "The frame rate is unknown, because some operator's time is.",
            *(check.message for check in (self.verdict if verdict is None else verdict).checks),
        ]

    def __repr__(self) -> str:
        return page_text(self.page())

    def _repr_html_(self) -> str:
        return page_html(self.page())

    def _shared(self, sizes: Sequence[int | None]) -> int | None:
        """A model with state keeps its part of the arena between runs, so the others cannot use it."""
        if None in sizes:
            return None
        keeps = [_keeps_state(result) for result in self.results]
        kept = sum(size or 0 for size, own in zip(sizes, keeps, strict=True) if own)
        return kept + max((size or 0 for size, own in zip(sizes, keeps, strict=True) if not own), default=0)


def together(results: Iterable[Result]) -> Together:
    """Judge results that share a target and limits as one application.

    A schedule that leaves the other models no room is picked again, for a lower budget.
    """
    given = tuple(results) if isinstance(results, Iterable) else ()
    if not given or not all(isinstance(result, Result) for result in given):
        raise NpuvizError("together takes a list of the results of nv.compile.")
    first = given[0]
    for result in given[1:]:
        if (result.target.name, result.target.parameters) != (first.target.name, first.target.parameters):
            raise NpuvizError(
                f"{first.model.name} is for {target_label(first.target)} and {result.model.name} for "
                f"{target_label(result.target)}. Models that run together need one target."
            )
        if _limits(result) != _limits(first):
            raise NpuvizError("Models that run together share their limits. Compile each with the same ones.")
    return Together(tuple(_making_room(given)))


def _room_for(index: int, results: Sequence[Result]) -> int | None:
    """The budget that the others leave to one result; they keep their weights, bookkeeping and state."""
    result, others = results[index], (*results[:index], *results[index + 1 :])
    if result.sram_limit is None:
        return None
    kept = 0.0
    for other in others:
        is_exclusive = _keeps_state(other) or _keeps_state(result)
        tensors = other.needs.sram_bytes if is_exclusive else 0
        kept += figures(replace(other.needs, sram_bytes=tensors), other.request)["sram"] or 0
    return max(result.sram_limit - int(kept), 1)


def _making_room(given: Sequence[Result]) -> list[Result]:
    """Each in turn takes what the others leave, starting from their smallest schedules."""
    sram = Together(tuple(given)).verdict.check("sram")
    if sram is None or sram.met is not False:
        return list(given)
    results = [result.at_point(0) if result.frontier else result for result in given]
    for index, result in enumerate(given):
        # As text, a budget always leaves room for the runtime.
        tighter = result.with_sram(str(_room_for(index, results))).execution
        results[index] = replace(result, execution=tighter)
    return results


def _keeps_state(result: Result) -> bool:
    return not result.target.memory.spills and any(buffer.kind == "state" for buffer in result.buffers)


def _limits(result: Result) -> tuple[object, ...]:
    request = result.request
    return request.sram_limit, request.flash_limit, request.max_latency, request.max_cpu_operators


def _total(values: Sequence[Any]) -> Any:
    return None if None in values else sum(values)


def _row(name: str, needs: Needs) -> tuple[str, ...]:
    sizes = (needs.sram_bytes, needs.runtime_bytes, needs.dram_bytes, needs.flash_bytes)
    time = ">" * needs.latency_is_partial + format_seconds(needs.latency_seconds)
    return (name, *map(format_bytes, sizes), time, str(len(needs.cpu_operators)))
