"""Advice as cards."""

from npuviz.analysis.advice import Advice, AdviceList, presentation
from npuviz.views.explorer.common import Data, chip


def advice_data(advice: AdviceList) -> Data:
    return {
        "heading": presentation.heading_of(advice),
        "notes": advice.notes,
        "closing": presentation.closing_of(advice),
        "advice": list(map(_card, advice)),
    }


def _card(advice: Advice) -> Data:
    is_judged = advice.result.budget_bytes is not None
    tags = [chip(presentation.verdict_of(advice), advice.fits if is_judged else None)]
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
        "can_download": advice._edits_the_model and advice.model.format != "onnx",
    }
