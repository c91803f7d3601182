"""What the file that a user would deploy asks of a device, and who makes that file."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from npuviz import formats
from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.partition.precompiled import why_it_does_not_run
from npuviz.compiler.targets.rules import MALFORMED
from npuviz.frozen import frozen
from npuviz.results.records import VelaFigures
from npuviz.text.labels import operators_label
from npuviz.text.units import format_bytes

if TYPE_CHECKING:
    from npuviz.results.result import Result
    from npuviz.results.support import Support

Maker = Literal["npuviz", "vela", "rknn", "file"]

_FILE_SIZE_ERROR = 0.25
"""More than the estimate of a file's size is off on any model tried."""

_RKNN_FAILURE = "RKNN-Toolkit2 leaves a layer on the CPU that the runtime has no kernel for."
_FAST_SCRATCH = (
    "TFLite Micro also makes room in its arena for the file's fast scratch, although the NPU needs separate "
    "memory for that. This is {} of the bookkeeping."
)


class LoadFailure(NamedTuple):
    message: str
    operators: tuple[int, ...] = ()


@frozen(kw_only=True)
class Needs:
    """A figure is None where it is unknown."""

    delivered_by: Maker | None
    """None for a plan, which nothing turns into a file."""
    failures: tuple[LoadFailure, ...]
    sram_bytes: int | None
    """Tensors and buffers, as compilers count them."""
    dram_bytes: int | None
    flash_bytes: int | None
    file_bytes: int | None = None
    """The model's file, where it is loaded into DRAM and so is not in `flash_bytes`."""
    runtime_bytes: int
    """An estimate of what the runtime adds to the arena, in whichever memory that lies."""
    latency_seconds: float | None
    latency_is_partial: bool
    cpu_operators: tuple[int, ...]
    malformed: tuple[int, ...] = ()
    """Operators whose tensors contradict their type. Whether a kernel takes them is unknown."""
    notes: tuple[str, ...] = ()
    budget_is_for_tensors: bool = False
    """As with Vela's `--arena-cache-size`: the file is yet to be built, and no board sets the arena."""


def needs_of(result: Result) -> Needs:
    rows = result.support.operators
    malformed = tuple(row.index for row in rows if MALFORMED in row.reasons)
    needs = _of_the_deliverable(result)
    needs = replace(needs, malformed=malformed, notes=(*needs.notes, *_about_custom_scratch(result.support)))
    if result.target.memory.constants.name == "flash":
        return needs
    constants = (buffer.size for buffer in result.buffers if buffer.kind == "constants")
    own = result.model.file_bytes if needs.delivered_by == "file" else None
    return replace(needs, file_bytes=own or sum(constants))


def _about_custom_scratch(support: Support) -> Iterator[str]:
    for node in support.graph.nodes:
        if size := support.runtime.custom_scratch_bytes(node):
            yield (
                f"The bookkeeping has {format_bytes(size)} of scratch for {support.runtime.name}'s kernel of "
                f"#{node.sources[0]} {node.op.name}. To avoid it, cut the model before that operator."
            )


def _of_the_deliverable(result: Result) -> Needs:
    """Those of the first that applies: the file as it is, npuviz's build, the vendor's, or else the plan."""
    from npuviz.results.building import why_not_buildable  # It imports `Support`, which imports this.

    support, own = result.support, own_needs(result)
    if support.precompiled or runs_as_it_is(support):
        return _of_the_file(result, own)
    if result.execution.precompiled:
        return _with_scratch(replace(own, delivered_by="vela"), support)
    if why_not_buildable(support) is None:
        return _of_the_build(_as_built(result))
    if result.vela and result.vela.sram_bytes is not None:
        return vela_needs(result, result.vela)
    if (rknn := result.rknn) and rknn.loads is not None:
        failures = tuple(load_failures(support, rknn.cpu_operators)) or (LoadFailure(_RKNN_FAILURE),)
        return replace(
            own,
            delivered_by="rknn",
            failures=() if rknn.loads else failures,
            latency_seconds=rknn.latency_seconds or own.latency_seconds,
            cpu_operators=own.cpu_operators if rknn.cpu_operators is None else rknn.cpu_operators,
        )
    return own


def _of_the_build(result: Result) -> Needs:
    """Where the estimate of the file's size is too close to a limit to tell, the file is assembled."""
    needs = replace(own_needs(result), delivered_by="npuviz", budget_is_for_tensors=not result.target.board)
    size, request = needs.flash_bytes or 0, result.request
    margins = [] if request.flash_limit is None else [request.flash_limit - size]
    if result.target.weights_in_sram and result.tensor_limit is not None:
        margins.append(result.tensor_limit - (needs.sram_bytes or 0))
    if all(abs(margin) >= size * _FILE_SIZE_ERROR for margin in margins):
        return needs
    from npuviz.results.building.assembly import assemble
    from npuviz.results.planned import Planned

    assert isinstance(result.execution, Planned)
    return replace(needs, flash_bytes=assemble(result.execution).memory_bytes["flash"])


def _as_built(result: Result) -> Result:
    """A build leaves to the CPU the few operators that the rules accept but npuviz cannot write."""
    from npuviz.results.building import unwritable_operators
    from npuviz.results.planned import Planned

    left = unwritable_operators(result.execution) if isinstance(result.execution, Planned) else {}
    return result.recompiled(cpu=(*result.request.cpu, *left)) if left else result


def own_needs(result: Result) -> Needs:
    """Of the result's own schedule, whether or not anything delivers it."""
    return Needs(
        delivered_by=None,
        failures=result.support.load_failures,
        sram_bytes=result.sram_bytes,
        dram_bytes=result.dram_bytes,
        flash_bytes=result.flash_bytes,
        runtime_bytes=result.support.bookkeeping_bytes,
        latency_seconds=result.latency_seconds,
        latency_is_partial=result.latency_is_partial,
        cpu_operators=tuple(row.index for row in result.support.operators if row.placement == "cpu"),
    )


def vela_needs(result: Result, vela: VelaFigures) -> Needs:
    """Vela does not time the CPU and the hand-overs, so those stay npuviz's estimates."""
    own = own_needs(result)
    on_cpu = own.cpu_operators if vela.cpu_operators is None else vela.cpu_operators
    cycles = (vela.npu_cycles or 0) - (result.npu_cycles or 0)
    needs = replace(
        own,
        delivered_by="vela",
        failures=tuple(load_failures(result.support, on_cpu)),
        sram_bytes=vela.sram_bytes,
        dram_bytes=vela.dram_bytes,
        flash_bytes=vela.flash_bytes,
        latency_seconds=(own.latency_seconds or 0) + cycles / result.target.clock_hz,
        cpu_operators=on_cpu,
    )
    return _with_scratch(needs, result.support)


def _with_scratch(needs: Needs, support: Support) -> Needs:
    """Vela leaves the CPU kernels' scratch to the runtime, which at worst puts it after everything else."""
    scratch = map(support.runtime.scratch_bytes, _nodes_of(support.graph, needs.cpu_operators))
    return replace(needs, runtime_bytes=needs.runtime_bytes + max(scratch, default=0))


def _of_the_file(result: Result, own: Needs) -> Needs:
    """The runtime places whatever the file's own plan leaves out."""
    graph, compiled = result.support.graph, result.support.precompiled
    in_flash = result.target.memory.constants.name == "flash"
    flash = (result.model.file_bytes if in_flash else None) or own.flash_bytes
    needs = replace(own, delivered_by="file", flash_bytes=flash)
    extents = compiled.tensors if compiled else {}
    offsets = {tensor: extents[name].offset for name, tensor in graph.tensors.items() if name in extents}
    placed = result.support.runtime.tensor_bytes(graph, offsets)
    if placed is None:
        return needs
    if compiled:
        more = max(placed - (compiled.arena_bytes or 0), 0)
        is_fast_scratch = more and (compiled.fast_bytes or 0) > (compiled.arena_bytes or 0)
        notes = (_FAST_SCRATCH.format(format_bytes(more)),) if is_fast_scratch else ()
        return replace(needs, runtime_bytes=needs.runtime_bytes + more, notes=notes)
    return needs if result.target.memory.spills else replace(needs, sram_bytes=placed)


def runs_as_it_is(support: Support) -> bool:
    """Nothing is for the NPU, so there is nothing to compile."""
    if support.is_synthetic or any(node.device == "npu" for node in support.graph.nodes):
        return False
    if support.runtime.links_kernels or support.runtime.npu_kernel:
        return formats.format_of(support.model.graph).is_tflite
    return not support.target.has_npu


def load_failures(support: Support, on_cpu: Collection[int] | None = None) -> Iterator[LoadFailure]:
    """All that is known to stop the model from loading. `on_cpu` is another compiler's placement."""
    graph, runtime = support.graph, support.runtime
    if graph.precompiled and (mismatch := why_it_does_not_run(graph.precompiled, support.target)):
        yield LoadFailure(mismatch, graph.precompiled.operators)
        return
    if runtime.links_kernels and not formats.format_of(support.model.graph).is_tflite:
        return  # It depends on the operators that a converter will choose.
    if on_cpu is None:
        on_cpu = {row.index for row in support.operators if row.placement == "cpu"}
    missing: dict[str, list[int]] = {}
    for node in _nodes_of(graph, on_cpu):
        if kernel := runtime.missing_kernel(node, graph.operators[node.sources[0]].type):
            missing.setdefault(kernel, []).append(node.sources[0])
    for node in (node for subgraph in graph.subgraphs for node in subgraph.nodes):
        if kernel := runtime.missing_kernel(node, node.type):
            missing.setdefault(kernel, [])
    if missing:
        listed = [f"{name} ({operators_label(found) or 'in a subgraph'})" for name, found in missing.items()]
        named = ", ".join(listed[:3]) + (f" and {len(listed) - 3} more" if len(listed) > 3 else "")
        indices = tuple(sorted({index for found in missing.values() for index in found}))
        yield LoadFailure(f"There is no CPU kernel in {runtime.name} for {named}.", indices)


def _nodes_of(graph: Graph, operators: Iterable[int]) -> list[Node]:
    wanted = set(operators)
    return [node for node in graph.nodes if wanted.intersection(node.sources[:1])]
