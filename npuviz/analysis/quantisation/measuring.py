"""Running the samples, and saying how far the figures can be trusted."""

from collections.abc import Iterator, Mapping

import numpy as np

from npuviz.analysis.quantisation.comparing import compare_sample, uncomputable
from npuviz.analysis.quantisation.diagnosis import findings
from npuviz.analysis.quantisation.records import QuantisationReport, operator_rows, output_rows
from npuviz.analysis.quantisation.reference import Reference
from npuviz.analysis.quantisation.tally import Tally
from npuviz.analysis.quantisation.twin import Twin, implied_activation
from npuviz.compiler.ir import Graph, Tensor
from npuviz.compiler.ir.limits import MAX_SIMULATION_BYTES
from npuviz.compiler.ops import bind_variables
from npuviz.compiler.ops.arithmetic.encoding import is_quantised, real_bounds
from npuviz.compiler.pixels import PixelRange, parse_pixel_range
from npuviz.compiler.simulator.inputs import Inputs, Sample, one_sample, samples
from npuviz.errors import NpuvizError
from npuviz.results import Table, as_model
from npuviz.results.model import ModelSource
from npuviz.text.labels import counted, operators_label
from npuviz.text.progress import Counted, counting
from npuviz.text.units import format_bytes

_BYTES_A_VALUE = 5
_SHARE_WORTH_A_NOTE = 0.01
_NO_ACCURACY = "Signal to noise is not task accuracy: measure that on labelled data."
_ON_NOISE = (
    "No input was given, so this ran on seeded noise, which proves little: "
    "the ranges were chosen for real data. Give some."
)


def quantisation_error(
    model: ModelSource,
    inputs: Inputs = None,
    reference: ModelSource | None = None,
    *,
    pixel_range: PixelRange = None,
    seed: int = 0,
    progress: bool | Counted = True,
) -> QuantisationReport:
    """How far each operator of a quantised model is from float, and which ones are to blame.

    `inputs` are one or more samples: arrays of real values, images, .npy files or a folder. Float is the same
    network with its weights dequantised, or `reference`, the float model that it was quantised from.
    """
    model = as_model(model)
    twin = _twin_of(model.graph)
    graph = twin.graph
    matched = None if reference is None else Reference(_within_limits(as_model(reference).graph), graph)
    parse_pixel_range(pixel_range)
    if inputs is None:
        given, total = iter([one_sample(graph, None, True, seed)._replace(notes=(_ON_NOISE,))]), 1
    else:
        given, total = samples(graph, inputs, pixel_range)
    tallies: dict[Tensor, Tally] = {}
    notes: dict[str, None] = {}
    first, count = None, 0
    with counting(progress, "Comparing with float") as report:
        for count, sample in enumerate(given, start=1):
            notes |= dict.fromkeys((*sample.notes, *_range_notes(graph, sample)))
            for compared in compare_sample(twin, matched, sample):
                if compared.tensor not in tallies:
                    tallies[compared.tensor] = Tally(compared.node, compared.tensor)
                tallies[compared.tensor].add(compared)
            if first is None:
                first, notes = sample, dict.fromkeys(_reference_notes(twin, matched, tallies)) | notes
            report(count, max(total, count))
    if first is None:
        raise NpuvizError("The inputs hold no sample.")
    return QuantisationReport(
        model=model,
        reference=matched.name if matched else None,
        samples=count,
        operators=Table(operator_rows(graph, tallies)),
        outputs=Table(output_rows(graph, tallies)),
        findings=Table(findings(graph, tallies)),
        notes=(*notes, *_graph_notes(twin), _NO_ACCURACY),
        _twin=twin,
        _reference=matched,
        _first_sample=first,
    )


def _twin_of(graph: Graph) -> Twin:
    if graph.precompiled:
        raise NpuvizError(f"{graph.name} is already compiled. Give the model that it was compiled from.")
    twin = Twin(bind_variables(_within_limits(graph)))
    if not twin.is_quantised:
        raise NpuvizError(
            f"{graph.name} has no quantised tensor. Give the quantised model, and this one as its reference."
        )
    if len(uncomputable(twin)) == len(graph.nodes):
        raise NpuvizError(f"{graph.name} starts with an operator that npuviz has no kernel for.")
    return twin


def _within_limits(graph: Graph) -> Graph:
    needed = sum(tensor.size for tensor in graph.tensors.values()) * _BYTES_A_VALUE
    if needed > MAX_SIMULATION_BYTES:
        raise NpuvizError(
            f"With their float values, the tensors of {graph.name} take {format_bytes(needed)}, "
            f"and the limit is {format_bytes(MAX_SIMULATION_BYTES)}."
        )
    return graph


def _range_notes(graph: Graph, sample: Sample) -> Iterator[str]:
    """Refuses values that are plainly meant for another range, such as 0 to 255 for 0 to 1."""
    for tensor, real in zip(graph.inputs, sample.real, strict=True):
        if real is None or not real.size:
            continue
        if not np.isfinite(real).all():
            raise NpuvizError(f"Input {tensor.name!r} holds values that are not finite numbers.")
        readers = [port.node for port in graph.consumers(tensor) if port.node.type == "QUANTIZE"]
        scaled = readers[0].output if readers and tensor.is_float else tensor
        if not is_quantised(scaled):
            continue
        low, high = real_bounds(scaled)
        width, holds = high - low, f"Input {tensor.name!r} holds {low:.4g} to {high:.4g}"
        if np.mean((real < low - width) | (real > high + width)) > 0.5:
            raise NpuvizError(
                f"{holds}, but most of the values given lie far outside: they reach from {real.min():.4g} to "
                f"{real.max():.4g}. Scale them as for training; for images, set the pixel range."
            )
        if np.mean((real < low - width / 100) | (real > high + width / 100)) > _SHARE_WORTH_A_NOTE:
            yield f"{holds}, and clips some of the values given. Check their range."
        elif 0 < np.ptp(real) < width * _SHARE_WORTH_A_NOTE:
            yield f"{holds}, and the values given use under 1% of that. Check their range."


def _reference_notes(twin: Twin, reference: Reference | None, tallies: Mapping[Tensor, Tally]) -> list[str]:
    if reference is None:
        return [
            "The reference is this network run in float from its dequantised weights, so the error in the "
            "weights is not seen. Give the float model as the reference to see it."
        ]
    layers = [tally for tally in tallies.values() if tally.node.op.weight_ports]
    layers = [tally for tally in layers if twin.has_quantised_constants(tally.node)]
    unmatched = [tally for tally in layers if tally.weight_noise is None]
    far = [tally for tally in layers if (tally.weight_noise or 0) * 2 > tally.signal.sum()]
    if len(unmatched) + len(far) > max(len(layers) / 2, 1) or len(unmatched) == len(layers) > 0:
        raise NpuvizError(
            f"{reference.name} does not compute what {twin.graph.name} does: "
            f"{len(unmatched) + len(far)} of {counted(len(layers), 'layer')} with weights have no "
            "counterpart in it. Give the float model that was quantised, which takes the same inputs."
        )
    note = (
        f"The reference is the float model {reference.name}, so the figures include the error in the weights."
    )
    if unmatched:
        note += (
            f" It has no counterpart of {operators_label(tally.node.sources[0] for tally in unmatched)}: "
            "there, the dequantised weights stand in."
        )
    return [note]


def _graph_notes(twin: Twin) -> Iterator[str]:
    if clamped := [node.sources[0] for node in twin.graph.nodes if implied_activation(node)]:
        yield (
            f"The float network has a ReLU after {operators_label(clamped)}, because a quantised range that "
            "starts at zero acts as one."
        )
    if skipped := uncomputable(twin):
        indices = operators_label(node.sources[0] for node in skipped)
        yield f"There are no figures for {indices}: npuviz has no kernel for them, or for what they read."
    if any(tensor.stateful for tensor in twin.graph.tensors.values()):
        yield "Each sample starts from the model's first state."
