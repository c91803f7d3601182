"""What makes the peak of a vendor's schedule, and what npuviz's schedule does with the same tensors."""

from collections.abc import Callable, Iterator

from npuviz.results import Result
from npuviz.results.records import Buffer
from npuviz.text.labels import operators_label
from npuviz.text.units import format_bytes
from npuviz.views.buffers import MEMORY_LABELS, BufferContents

_NOTABLE_GAPS = 0.02


class PeakComparison:
    def __init__(self, vendors: Result, own: Result) -> None:
        assert vendors.peak is not None
        self._peak, self._own = vendors.peak, own
        self._gaps = (vendors.sram_bytes or 0) - vendors.peak.live_bytes
        self._their_contents, self._own_contents = BufferContents(vendors), BufferContents(own)
        steps = [step for step in own.steps if not set(step.operators).isdisjoint(self._peak.operators)]
        self._fullest = max(steps, key=lambda step: step.live_bytes, default=None)
        self._steps = [step.index for step in steps]

    def summary(self) -> str:
        peak = self._peak
        sentences = [f"Vela's peak is {format_bytes(peak.live_bytes)}, at {operators_label(peak.operators)}."]
        if self._gaps > peak.live_bytes * _NOTABLE_GAPS:
            sentences.append(f"Gaps between its buffers add {format_bytes(self._gaps)}.")
        return " ".join([*sentences, *self.own_figures()])

    def own_figures(self) -> Iterator[str]:
        if self._fullest and (own_peak := self._own.peak):
            there = f"npuviz's schedule holds at most {format_bytes(self._fullest.live_bytes)} there"
            where, size = operators_label(own_peak.operators), format_bytes(own_peak.live_bytes)
            elsewhere = f", and peaks at {where} with {size}"
            yield f"{there}{elsewhere * (own_peak.live_bytes > self._fullest.live_bytes)}."

    def remark(self, buffer: Buffer) -> str:
        """What npuviz does in place of one of the vendor's buffers."""
        if buffer.kind == "weights":
            size = self._total(lambda each: each.kind == "weights")
            return (
                f"Weight buffers take {format_bytes(size)} in all" if size else "Read where they are stored"
            )
        names = set(buffer.tensors) & self._own.support.graph.tensors.keys()
        if not names:
            return self._temporaries(buffer)
        own = [
            each
            for each in self._own.buffers
            if each.kind != "staging" and not names.isdisjoint(each.tensors)
        ]
        if not own:
            return "Never stored"
        live = [each for each in own if self._is_live(each)]
        if not live:
            return "Not live while these operators run"
        return "; ".join(self._describe(each, buffer) for each in live[:2])

    def _describe(self, own: Buffer, theirs: Buffer) -> str:
        size = format_bytes(own.size)
        if own.memory != "sram":
            return f"Kept in {MEMORY_LABELS[own.memory]}"
        if own.kind == "rolling":
            return f"A rolling buffer of {size}"
        their_operators = {each.operator for each in self._their_contents.of(theirs)}
        others = [each.brief for each in self._own_contents.of(own) if each.operator not in their_operators]
        return f"Shares {size} with {', '.join(others[:2])}" if others else f"Whole, {size}"

    def _temporaries(self, theirs: Buffer) -> str:
        """Two compilers lower an operator each in its own way, so only the totals can be compared."""
        known = self._own.support.graph.tensors.keys()

        def is_inner(each: Buffer) -> bool:
            is_theirs_too = not set(each.operators).isdisjoint(theirs.operators)
            return is_theirs_too and each.kind != "weights" and known.isdisjoint(each.tensors)

        size, is_striped = self._total(is_inner), self._fullest and self._fullest.cascade is not None
        how = ", since it runs in stripes" * bool(is_striped)
        return f"Its temporaries take {format_bytes(size)} in all{how}" if size else "No temporary is needed"

    def _total(self, counts: Callable[[Buffer], bool]) -> int:
        """In SRAM, at the fullest step of the operators that make the vendor's peak."""
        step = self._fullest.index if self._fullest else -1
        live = (each for each in self._own.buffers if each.first_step <= step <= each.last_step)
        return sum(each.size for each in live if each.memory == "sram" and counts(each))

    def _is_live(self, buffer: Buffer) -> bool:
        return any(buffer.first_step <= step <= buffer.last_step for step in self._steps)
