"""Advice as users hold it."""

from collections.abc import Sequence
from typing import Any, overload

from npuviz.analysis.advice import presentation
from npuviz.analysis.advice.recipe import Effort, Recipe
from npuviz.analysis.commands import build_command
from npuviz.analysis.figures import (
    Figures,
    caveats,
    figures_of,
    makers,
    own_verdict,
    schedule_fits,
    vela_failed,
    vela_verdict,
)
from npuviz.analysis.vela import vela_args, vela_command
from npuviz.analysis.vela.command import file_name
from npuviz.compiler.targets import Target
from npuviz.frozen import frozen
from npuviz.results import Model, Result
from npuviz.results.table import plain

_ADVICE_KEYS = (
    *("title", "why", "changes", "costs", "code", "fits", "needs_other_hardware", "notes"),
    *("before", "after", "vela_args", "vela_command", "build_command", "fits_with"),
)


@frozen(eq=False, repr=False)
class Advice:
    """One change, or several together, that has been applied and compiled."""

    title: str
    why: str
    changes: tuple[str, ...]
    """Of "flags", "cpu", "io", "cut", "shapes", "quantise", "resize", "channels" and "hardware"."""
    costs: tuple[str, ...]
    """What the user must do or put up with."""
    code: str
    """A line that sets `result`, given `nv` and `model`."""
    needs_other_hardware: bool
    before: Figures
    after: Figures
    result: Result

    @property
    def model(self) -> Model:
        return self.result.model

    @property
    def target(self) -> Target:
        return self.result.target

    @property
    def fits(self) -> bool | None:
        """By npuviz's schedule and, where it gave a figure, by Vela's. `fits_with` is about files."""
        vela = vela_verdict(self.result)
        if not schedule_fits(self.result) or (vela is not None and not vela.passed):
            return False
        return None if vela_failed(self.result) and not self.fits_with else True

    @property
    def fits_with(self) -> tuple[str, ...]:
        """Who makes a file that meets every limit: "npuviz", "vela", or "file" if it runs as it is."""
        return makers(self.result)

    @property
    def notes(self) -> tuple[str, ...]:
        """How far its figures can be trusted."""
        return caveats(self.result)

    @property
    def vela_args(self) -> tuple[str, ...]:
        """The flags that Vela needs beyond the target's own."""
        return vela_args(self.result)

    @property
    def vela_command(self) -> str | None:
        """The whole command, for the model saved under its own name. None where Vela does not apply."""
        return vela_command(self.result)

    @property
    def build_command(self) -> str | None:
        """As `vela_command`, for `npuviz build`. None where npuviz does not build."""
        return build_command(self.result, file_name(self.model))

    def to_dict(self) -> dict[str, Any]:
        return {key: plain(getattr(self, key)) for key in _ADVICE_KEYS} | _subject(self.result)

    def __repr__(self) -> str:
        return presentation.advice_text(self)

    def _repr_html_(self) -> str:
        return presentation.advice_html(self)


@frozen(eq=False, repr=False)
class AdviceList(Sequence[Advice]):
    """Advice, best first."""

    _advice: tuple[Advice, ...]
    baseline: Result
    before: Figures
    notes: tuple[str, ...]
    floor_bytes: int | None
    """The least SRAM that any change reached, when none fits at the model's own input size."""

    @property
    def fits(self) -> bool | None:
        """Whether the model meets every limit on this hardware, as it is or after some advice.

        None where only npuviz's schedule does, and no file is known to: Vela failed, or it is a plan.
        """
        results = [self.baseline, *(each.result for each in self if not each.needs_other_hardware)]
        unopposed = [each for each in results if vela_verdict(each) is None or makers(each)]
        if any("vela" in makers(each) for each in results):
            return True
        if not any(map(vela_failed, results)) and any(own_verdict(each).passed for each in unopposed):
            return True
        return None if any(map(schedule_fits, unopposed)) else False

    @property
    def build_command(self) -> str | None:
        """The `npuviz build` that makes the model fit as it is, if one does."""
        builds = "npuviz" in makers(self.baseline)
        return build_command(self.baseline, file_name(self.baseline.model)) if builds else None

    def to_dict(self) -> dict[str, Any]:
        keys = ("fits", "build_command", "before", "floor_bytes", "notes")
        figures = {key: plain(getattr(self, key)) for key in keys}
        return _subject(self.baseline) | figures | {"advice": [each.to_dict() for each in self]}

    @overload
    def __getitem__(self, index: int) -> Advice: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[Advice, ...]: ...

    def __getitem__(self, index: int | slice) -> Advice | tuple[Advice, ...]:
        return self._advice[index]

    def __len__(self) -> int:
        return len(self._advice)

    def __repr__(self) -> str:
        return presentation.list_text(self)

    def _repr_html_(self) -> str:
        return presentation.list_html(self)


def advice_from(recipe: Recipe, result: Result, before: Figures) -> Advice:
    return Advice(
        title=recipe.title,
        why=" ".join(change.why for change in recipe.changes),
        changes=recipe.kinds,
        costs=recipe.costs,
        code=recipe.code,
        needs_other_hardware=recipe.effort is Effort.HARDWARE,
        before=before,
        after=figures_of(result),
        result=result,
    )


def _subject(result: Result) -> dict[str, Any]:
    return {"model": result.model.name, "target": result.target.name, "budget_bytes": result.budget_bytes}
