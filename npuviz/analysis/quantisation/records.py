"""The quantisation error of a model, as users hold it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from npuviz.analysis.quantisation import presentation
from npuviz.analysis.quantisation.comparing import compare_sample
from npuviz.analysis.quantisation.diagnosis import Finding
from npuviz.analysis.quantisation.reference import Reference
from npuviz.analysis.quantisation.tally import Tally, decibels
from npuviz.analysis.quantisation.twin import Twin
from npuviz.compiler.ir import Array, Graph, Node, Tensor
from npuviz.compiler.simulator.inputs import Sample
from npuviz.errors import NpuvizError, numbered
from npuviz.frozen import frozen
from npuviz.results import Model, Table, display
from npuviz.results.records import FileOperator
from npuviz.text.tables import page_html, page_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMAT_VERSION = 1


@frozen
class OperatorNoise(FileOperator):
    """The figures are None for an operator that was not run, or that gives no real values."""

    snr_db: float | None = None
    """Signal to noise against float, with all the error so far."""
    own_snr_db: float | None = None
    """Against the noise that this operator adds by itself."""
    saturated: float | None = None
    """The share of its values that are clipped by the ends of its range. A ReLU's zeros are not."""
    weight_snr_db: float | None = None
    """Against the noise of its rounded weights. Only a float model of the user's shows it."""

    _SHOWN = ("index", "type", "output", "snr_db", "own_snr_db", "saturated")


@frozen(eq=False)
class OperatorValues:
    """An operator's first output for the first sample."""

    tensor: Tensor
    stored: Array
    quantised: Array
    """`stored` as real numbers."""
    reference: Array


@frozen(eq=False, repr=False)
class QuantisationReport:
    model: Model
    reference: str | None
    """The name of the user's float model; None for the model itself, run in float."""
    samples: int
    operators: Table[OperatorNoise]
    """In the file's order."""
    outputs: Table[OperatorNoise]
    """For each of the model's outputs that was compared, with the operator that writes it."""
    findings: Table[Finding]
    """The worst operators first, each with its likely cause."""
    notes: tuple[str, ...]
    _twin: Twin
    _reference: Reference | None
    _first_sample: Sample

    def values(self, index: int) -> OperatorValues:
        """What an operator computes from the first sample, in the quantised network and in float."""
        row = numbered("operator", index, self.operators)
        if row.index not in self._values:
            raise NpuvizError(f"Operator {row.index}, {row.type}, has no real values that npuviz computed.")
        tensor, stored, reference = self._values[row.index]
        return OperatorValues(tensor, stored, self._twin.real(tensor, stored), reference)

    def plot(self, index: int | None = None, ax: "Axes | None" = None) -> "Figure":
        """The error along the network; for an operator's index, its histogram against its range."""
        return display.figure("values", self, ax, index=index)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "model": self.model.name,
            "reference": self.reference,
            "samples": self.samples,
            "notes": list(self.notes),
            **{name: getattr(self, name).to_dicts() for name in ("findings", "outputs", "operators")},
        }

    def __repr__(self) -> str:
        return page_text(presentation.page(self))

    def _repr_html_(self) -> str:
        return page_html(presentation.page(self))

    @cached_property
    def _values(self) -> dict[int, tuple[Tensor, Array, Array]]:
        """Computed again when first asked for, since most reports never are."""
        last = _last_nodes(self._twin.graph)
        return {
            index: (each.tensor, each.stored, each.reference)
            for each in compare_sample(self._twin, self._reference, self._first_sample)
            for index in each.node.sources
            if last[index] is each.node and each.tensor is each.node.output
        }


def operator_rows(graph: Graph, tallies: Mapping[Tensor, Tally]) -> Iterator[OperatorNoise]:
    """An ONNX operator can be several nodes: the last gives its result, and all add to its noise."""
    last, own = _last_nodes(graph), dict[int, list[Tally]]()
    for tally in tallies.values():
        own.setdefault(tally.node.sources[0], []).append(tally)
    for index, operator in enumerate(graph.operators):
        node = last[index]
        is_its_result = node.sources[0] == index or operator.output in [each.name for each in node.outputs]
        results = [tallies[tensor] for tensor in node.outputs if tensor in tallies and is_its_result]
        yield _row(FileOperator(index, *operator), results, own.get(index, []))


def output_rows(graph: Graph, tallies: Mapping[Tensor, Tally]) -> Iterator[OperatorNoise]:
    for tally in (tallies[tensor] for tensor in graph.outputs if tensor in tallies):
        index = tally.node.sources[0]
        yield _row(FileOperator(index, graph.operators[index].type, tally.tensor.name), [tally], [tally])


def _row(operator: FileOperator, results: list[Tally], own: list[Tally]) -> OperatorNoise:
    if not results:
        return OperatorNoise(**vars(operator))
    signal, own_signal = sum(each.signal.sum() for each in results), sum(map(Tally.own_signal, results))
    weight_noises = [each.weight_noise for each in own if each.weight_noise is not None]
    return OperatorNoise(
        **vars(operator),
        snr_db=decibels(signal, sum(each.noise for each in results)),
        own_snr_db=decibels(own_signal, sum(each.own_noise.sum() for each in own)),
        saturated=min(sum(each.saturated for each in own) / sum(each.count for each in results), 1.0),
        weight_snr_db=decibels(signal, sum(weight_noises)) if weight_noises else None,
    )


def _last_nodes(graph: Graph) -> dict[int, Node]:
    return {index: node for node in graph.nodes for index in node.sources}
