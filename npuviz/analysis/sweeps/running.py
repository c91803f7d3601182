"""Laying out a sweep's cases, and running them here or on an executor."""

import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, as_completed
from typing import Any

from npuviz.analysis.commands import target_label
from npuviz.analysis.edits.resolution import Resolution, parse_resolution, resize_input
from npuviz.analysis.edits.rewiring import shape_text
from npuviz.analysis.edits.size_parameters import ImageSize
from npuviz.analysis.phrases import distinct
from npuviz.analysis.subprocesses import time_limit
from npuviz.analysis.sweeps.cases import Case, Settings, SweepRow, run_case, subject
from npuviz.analysis.sweeps.records import Sweep
from npuviz.analysis.vela.runner import DEFAULT_TIMEOUT
from npuviz.compiler.targets import Target, board_names, get_target
from npuviz.errors import NpuvizError, choose
from npuviz.examples import example_graph, example_names
from npuviz.results import Model, Table, as_model
from npuviz.results.model import ModelSource
from npuviz.results.request import Size, make_request
from npuviz.text.progress import Progress, reporting
from npuviz.text.units import parse_size

_LoadedCases = Iterator[tuple[Case, Model | Exception]]


def sweep(
    models: ModelSource | Iterable[ModelSource] | Mapping[str, ModelSource],
    targets: Target | str | Iterable[Target | str] | Mapping[str, Target | str],
    sram: Size | Iterable[Size] = None,
    sizes: Resolution | Iterable[Resolution | None] | None = None,
    *,
    optimise: str = "performance",
    quantise: str | None = None,
    flash: Size = None,
    max_cpu_operators: int | None = None,
    vela: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    executor: Executor | None = None,
    progress: Progress | bool | None = None,
) -> Sweep:
    """Compile every model at every input size for every target, and pick a schedule for every budget.

    A case that fails is a row with its error. A dict of models or targets names their rows, and the
    target "boards" stands for every board. With `vela`, each Ethos-U row also has the real Vela's figure.
    `executor` runs the cases, and is left open.
    """
    if executor is not None and not isinstance(executor, Executor):
        raise NpuvizError("executor must be a concurrent.futures.Executor. From Dask: client.get_executor().")
    sources, chips = _named_sources(models), _named_targets(targets)
    request = make_request(
        next(iter(chips.values())), None, optimise, flash=flash, max_cpu_operators=max_cpu_operators
    )
    settings = Settings(
        budgets=tuple(dict.fromkeys(_unless_none(parse_size, sram, "budget"))),
        arguments={
            "optimise": request.optimise,
            "quantise": quantise and choose("type to quantise to", quantise, ("int8", "uint8", "float16")),
            "flash": request.flash,
            "max_cpu_operators": request.max_cpu_operators,
        },
        vela=vela,
        timeout=time_limit("Vela", timeout),
    )
    extents = list(dict.fromkeys(_unless_none(parse_resolution, sizes, "input size")))
    work = (
        (Case(SweepRow(name, extent and shape_text(extent), label, None), target, settings), model)
        for name, source in sources.items()
        for extent, model in _at_each_size(source, extents)
        for label, target in chips.items()
    )
    total = len(sources) * len(extents) * len(chips)
    with reporting(progress) as report:
        found = _run_here(work, total, report) if executor is None else _run_on(executor, work, total, report)
        report(total, total, "Done")
    return Sweep(Table(row for rows in found for row in rows), chips)


def _listed(given: Any, what: str) -> list[Any]:
    alone = isinstance(given, str | bytes | bytearray | memoryview) or not isinstance(given, Iterable)
    items = [given] if alone else list(given)
    if not items:
        raise NpuvizError(f"A sweep needs at least one {what}.")
    return items


def _unless_none(parse: Any, given: Any, what: str) -> list[Any]:
    return [None if item is None else parse(item) for item in _listed(given, what)]


def _named_targets(targets: Any) -> dict[str, Target]:
    given = _listed(targets, "target")
    if isinstance(targets, Mapping):
        return dict(zip(distinct(map(str, given)), map(get_target, targets.values()), strict=True))
    chips = [get_target(each) for each in with_every_board(given)]
    return dict(zip(distinct(map(target_label, chips)), chips, strict=True))


def with_every_board(targets: Iterable[Any]) -> list[Any]:
    """With the boards' names in place of the word "boards"."""
    return [
        name
        for each in targets
        for name in (board_names() if str(each).strip().casefold() == "boards" else [each])
    ]


def _named_sources(models: Any) -> dict[str, ModelSource]:
    given = _listed(models, "model")
    if isinstance(models, Mapping):
        return dict(zip(distinct(map(str, given)), models.values(), strict=True))
    names = [_source_name(source) for source in given]
    # Exports in several folders often share a file name.
    names = [
        str(source) if names.count(name) > 1 and isinstance(source, str | os.PathLike) else name
        for name, source in zip(names, given, strict=True)
    ]
    return dict(zip(distinct(names), given, strict=True))


def _source_name(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.path.basename(source) or str(source)
    return source.name if isinstance(source, Model) else "model"


def _at_each_size(
    source: ModelSource, extents: Iterable[ImageSize | None]
) -> Iterator[tuple[ImageSize | None, Model | Exception]]:
    """Files are read here, once, since a worker may not be able to see them."""
    model = None
    for extent in extents:
        try:
            if extent and _is_example(source):
                # Built again, since an example's anchors or dense layers may depend on the size.
                yield extent, Model(example_graph(str(source), extent))
            else:
                model = model or as_model(source)
                yield extent, resize_input(model, extent) if extent else model
        except NpuvizError as error:
            yield extent, error


def _is_example(source: ModelSource) -> bool:
    return (
        isinstance(source, str) and source.strip().lower() in example_names() and not os.path.isfile(source)
    )


def _run_here(work: _LoadedCases, total: int, report: Progress) -> list[list[SweepRow]]:
    found: list[list[SweepRow]] = []
    for case, model in work:
        report(len(found), total, _title(case))
        found.append(run_case(case, model) if isinstance(model, Model) else case.failed(model))
    return found


def _run_on(executor: Executor, work: _LoadedCases, total: int, report: Progress) -> list[list[SweepRow]]:
    found: list[list[SweepRow]] = []
    running: dict[Future[list[SweepRow]], tuple[int, Case]] = {}
    try:
        for case, model in work:
            report(len(found) - len(running), total, _title(case))
            try:
                if isinstance(model, Exception):
                    raise model
                running[executor.submit(run_case, case, model)] = len(found), case
                found.append([])
            except Exception as error:  # Such as a target that cannot be pickled, or a broken pool.
                found.append(case.failed(error))
        for future in as_completed(list(running)):
            position, case = running.pop(future)
            try:
                found[position] = future.result()
            except Exception as error:
                found[position] = case.failed(error)
            report(total - len(running), total, _title(case))
    finally:
        for future in running:
            future.cancel()
    return found


def _title(case: Case) -> str:
    return f"{subject(case.blank)} on {case.blank.target}"
