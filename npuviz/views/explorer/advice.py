"""Advice as cards."""

from npuviz.analysis.advice import Advice, AdviceList, presentation
from npuviz.formats import format_of
from npuviz.results import Model
from npuviz.views.explorer.common import Data, chip

_BUILDS = [("tflite", "Build .tflite"), ("h", "Build C array")]


def advice_data(advice: AdviceList) -> Data:
    return {
        "heading": presentation.heading_of(advice),
        "notes": advice.notes,
        "closing": presentation.closing_of(advice),
        "advice": [_card(each, advice.baseline.model) for each in advice],
    }


def _card(advice: Advice, original: Model) -> Data:
    verdict = advice.result.verdict
    tags = [chip(presentation.verdict_of(advice), bool(advice.fits_with) if verdict.checks else None)]
    grid = presentation.figures_grid(advice)
    columns = list(zip(grid.header, *grid.rows, strict=True))[1:]
    commands = presentation.commands_of(advice)
    return {
        "title": advice.title,
        "why": advice.why,
        "tags": tags + [chip("other hardware")] * advice.needs_other_hardware,
        "figures": [{"title": title, "before": before, "after": after} for title, before, after in columns],
        "costs": advice.costs,
        "commands": commands,
        "downloads": [("model", "Download model")] * _has_edited_file(advice, original)
        + _BUILDS * _can_be_built(advice),
    }


def _can_be_built(advice: Advice) -> bool:
    return advice.result.verdict.delivered_by == "npuviz" and advice.result.verdict.status != "missed"


def _has_edited_file(advice: Advice, original: Model) -> bool:
    return advice.model is not original and format_of(advice.model.graph).is_tflite
