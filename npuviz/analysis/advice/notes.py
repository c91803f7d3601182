"""What is said about the model as a whole, before any advice."""

from collections.abc import Iterator

from npuviz.analysis.advice import structure
from npuviz.analysis.advice.trials import Trial
from npuviz.analysis.edits.resolution import image_extent, resized_graph
from npuviz.analysis.edits.rewiring import shape_text, shortened
from npuviz.analysis.figures import own_verdict
from npuviz.analysis.phrases import peak_text
from npuviz.errors import NpuvizError
from npuviz.results.records import Operator
from npuviz.text.units import format_bytes

ONLY_VELA_FITS = (
    "Vela fits the model as it is, so nothing has to change if you deploy with Vela. "
    "Any advice below makes npuviz's schedule fit too."
)

_MOST_ISLANDS_NAMED = 3
_MOST_BUFFERS_NAMED = 2


def input_too_large(trial: Trial) -> str | None:
    result, inputs = trial.result, trial.recipe.model.inputs
    total = sum(tensor.nbytes for tensor in inputs)
    if result.target.memory.spills or result.budget_bytes is None or total <= result.budget_bytes:
        return None
    shapes = " and ".join(f"{shape_text(tensor.shape)} {tensor.dtype}" for tensor in inputs)
    return (
        f"The input alone is too large: {shapes} takes {format_bytes(total)}, "
        f"and the budget is {format_bytes(result.budget_bytes)}."
    )


def weights_too_large(trial: Trial) -> str | None:
    """`trial` is the one that came closest to fitting."""
    flash = own_verdict(trial.result).check("flash")
    if flash is None or flash.met is not False:
        return None
    return (
        "The file is too large for the flash, and no schedule shrinks its weights. "
        "It needs more flash, or a network with fewer weights."
    )


def at_full_size(trial: Trial) -> str:
    if trial.lacks_sram:
        return f"At full size it needs at least {format_bytes(trial.needed_bytes + trial.other_bytes)}."
    return f"At full size it misses a limit. {trial.misses[0].message}"


def floor(trial: Trial, with_vela: bool) -> str:
    """`trial` is the one that came closest to fitting. `with_vela` says that it is only Vela that misses."""
    steps = trial.recipe.title[0].lower() + trial.recipe.title[1:]
    how = f"if you {steps}" if trial.recipe.changes else "with the model as it is"
    limited_by_vela = (trial.vela_bytes or 0) > trial.least_bytes
    figures = f"npuviz's smallest schedule needs {format_bytes(trial.least_bytes)}"
    if trial.vela_bytes is not None:
        figures += f" and Vela {format_bytes(trial.vela_bytes)}"
    what = "the weights and the runtime" if trial.result.target.weights_in_sram else "the runtime"
    beside = f", and {format_bytes(trial.other_bytes)} more for {what}" * bool(trial.other_bytes)
    return (
        f"Nothing that was tried fits{' in Vela' * with_vela} with the same layers and input size. "
        f"The floor is {format_bytes(trial.needed_bytes)}{beside}, {how}. "
        f"There, {figures}. {velas_peak(trial) if limited_by_vela else _own_peak(trial)}"
    ).strip()


def _own_peak(trial: Trial) -> str:
    smallest = trial.result.at_point(0)
    if smallest.peak is None or not smallest.peak.buffers:
        return ""
    held = [
        f"{buffer.kind} {shortened(buffer.tensors[0])} ({format_bytes(buffer.size)})"
        for buffer in smallest.peak.buffers[:_MOST_BUFFERS_NAMED]
        if buffer.tensors
    ]
    return (
        f"npuviz's peak is at {peak_text(smallest)}, and the largest buffers there are {' and '.join(held)}."
    )


def fixed_size(trial: Trial) -> str | None:
    """Why an image model was not tried at a smaller size."""
    graph = trial.recipe.model.graph
    if not any(tensor.rank == 4 for tensor in graph.inputs):
        return None
    height, width = image_extent(graph)
    try:
        resized_graph(graph, (-(-height // 2), -(-width // 2)))
    except NpuvizError as error:
        return f"A smaller input could not be tried. {error}"
    return None


def velas_peak(trial: Trial) -> str:
    vela = trial.result.vela
    if vela is None or vela.peak_operator is None:
        return ""
    operator = trial.recipe.model.operators[vela.peak_operator]
    moment = max(trial.moments, key=lambda moment: moment.live_bytes)
    text = f"Vela's peak is at #{operator.index} {operator.type}, with {format_bytes(moment.live_bytes)} live"
    if moment.temporary_bytes:
        text += f", {format_bytes(moment.temporary_bytes)} of it temporaries"
    return text + "."


def cpu_islands(trial: Trial) -> Iterator[str]:
    """CPU operators between learned layers, which only a change to the network's source can move."""
    graph = trial.recipe.model.graph
    movable = {index for node in structure.head(graph) | structure.tail(graph) for index in node.sources}
    by_remedy: dict[tuple[str, str], list[Operator]] = {}
    for operator in trial.result.support.operators:
        is_cause = operator.root_cause == operator.index and not operator.supported
        if is_cause and operator.output and operator.index not in movable:
            by_remedy.setdefault((operator.reasons[0].rule, operator.reasons[0].hint), []).append(operator)
    for first, *others in list(by_remedy.values())[:_MOST_ISLANDS_NAMED]:
        reason = first.reasons[0]
        which = f"#{first.index} {first.type}" + (f", like {len(others)} more," if others else "")
        yield f"{which} is on the CPU, and no cut can move it: {reason.message.rstrip('.')}. {reason.hint}"
