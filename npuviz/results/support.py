"""What of a model runs on a target, and why the rest does not."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from npuviz import __version__
from npuviz.compiler import partition
from npuviz.compiler.ir import Graph, Precompiled
from npuviz.compiler.passes import PassManager
from npuviz.compiler.pipeline import Checked, check_graph
from npuviz.compiler.targets.runtime import EXECUTORCH, Runtime
from npuviz.compiler.targets.target import Target
from npuviz.frozen import frozen
from npuviz.results.binaries.targets import target_for
from npuviz.results.display import Explorable, figure
from npuviz.results.model import Model, ModelSource, as_model
from npuviz.results.needs import LoadFailure, load_failures
from npuviz.results.records import Operator, Partition
from npuviz.results.request import Pins, Request, make_request
from npuviz.results.table import Table, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMAT_VERSION = 1


@frozen(eq=False, repr=False)
class Support(Explorable):
    model: Model
    target: Target
    cpu: tuple[int | str, ...]
    quantise: str | None
    checked: Checked

    @property
    def graph(self) -> Graph:
        """Partitioned, and quantised if that was asked for, but with nothing fused."""
        return self.checked.partitioning.graph

    @property
    def is_synthetic(self) -> bool:
        """Whether `quantise` made up scales, so that the values mean nothing."""
        is_integer = bool(self.quantise) and "float" not in str(self.quantise).lower()
        return is_integer and any(record.changes for record in self.checked.passes)

    @property
    def runtime(self) -> Runtime:
        """The target's, unless the file can only be loaded by another."""
        is_pte = self.precompiled and self.precompiled.kernels is not None
        return EXECUTORCH if is_pte else self.target.runtime

    @cached_property
    def bookkeeping_bytes(self) -> int:
        """An estimate of what the runtime keeps in the arena besides tensors."""
        return self.runtime.bookkeeping_bytes(self.graph)

    @cached_property
    def load_failures(self) -> tuple[LoadFailure, ...]:
        """What is known to stop the model from loading on this target."""
        return tuple(load_failures(self))

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.graph.notes, *self.target.notes)

    @property
    def precompiled(self) -> Precompiled | None:
        return self.graph.precompiled

    @cached_property
    def operators(self) -> Table[Operator]:
        return Table(
            Operator(
                index=index,
                type=source.type,
                output=source.output,
                supported=decision.supported,
                level=str(decision.level),
                placement=decision.placement,
                partition=decision.partition,
                reasons=decision.reasons,
                warnings=decision.warnings,
                root_cause=decision.root_cause,
            )
            for index, (source, decision) in enumerate(
                zip(self.graph.operators, self.checked.partitioning.decisions, strict=True)
            )
        )

    @cached_property
    def partitions(self) -> Table[Partition]:
        members: dict[int, dict[int, None]] = {}
        for node in self.graph.nodes:
            for index in node.sources:
                members.setdefault(self.operators[index].partition, {})[index] = None
        return Table(
            Partition(number, self.operators[next(iter(indices))].placement, tuple(indices))
            for number, indices in sorted(members.items())
        )

    @property
    def resolver_entries(self) -> tuple[str, ...]:
        """The calls that TFLite Micro's operator resolver needs for this model."""
        return partition.resolver_entries(self.graph, self.target)

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """The graph, coloured by placement, as a matplotlib figure."""
        return figure("graph", self, ax)

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "npuviz_version": __version__,
            "model": self.model.name,
            "target": self.target.name,
            "target_parameters": {name: _json_value(value) for name, value in self.target.parameters.items()},
            "precompiled": self.precompiled.compiler if self.precompiled else None,
            "notes": list(self.notes),
            "operators": self.operators.to_dicts(),
            "partitions": self.partitions.to_dicts(),
            "load_failures": [failure.message for failure in self.load_failures],
            "resolver_entries": list(self.resolver_entries),
        }


def check(
    model: ModelSource, target: Target | str | None = None, *, cpu: Pins = (), quantise: str | None = None
) -> Support:
    """Verdicts and partitions, with no schedule.

    `cpu` pins operators to the CPU, by index or type. `quantise="int8"` or `"uint8"` judges a float
    model as if it were quantised.
    """
    model = as_model(model)
    return check_request(model, make_request(target_for(model, target), cpu=cpu, quantise=quantise))


def check_request(source: ModelSource, request: Request) -> Support:
    model, manager = as_model(source), PassManager(request.skip_passes)
    checked = check_graph(model.graph, request.target, manager, request.cpu, request.quantise)
    return Support(model, request.target, request.cpu, request.quantise, checked)


def _json_value(value: object) -> object:
    return plain(value) if isinstance(value, int | float | str | tuple | list | None) else str(value)
