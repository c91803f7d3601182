"""The flags and the command with which Vela compiles a model as npuviz did."""

import shlex
from collections.abc import Sequence

from npuviz.analysis.obstacles import why_vela_does_not_apply
from npuviz.compiler.partition.pins import pinned_operators
from npuviz.results import Model, Result


def vela_args(result: Result) -> tuple[str, ...]:
    """The flags that Vela needs, beyond the target's own, to compile as `result` was compiled."""
    if result.target.vela_args is None:
        return ()
    return vela_flags(result.optimise, result.budget_bytes, _pinned_types(result))


def vela_command(result: Result) -> str | None:
    """The whole command for a POSIX shell, or None where Vela does not apply."""
    if why_vela_does_not_apply(result):
        return None
    name = file_name(result.model)
    path = f"./{name}" if name.startswith("-") else name
    return shlex.join(["vela", path, *(result.target.vela_args or ()), *vela_args(result)])


def file_name(model: Model) -> str:
    return model.name if model.name.lower().endswith(".tflite") else f"{model.name}.tflite"


def vela_flags(optimise: str, budget: int | None, ignored: Sequence[str]) -> tuple[str, ...]:
    flags = ["--optimise", optimise.capitalize()]
    if budget is not None:
        flags += ["--arena-cache-size", str(budget)]
    if ignored:
        flags += ["--ignore-ops", ",".join(ignored)]
    return tuple(flags)


def _pinned_types(result: Result) -> list[str]:
    """Vela pins by type alone, so a pin by index carries over only if it covers the whole type."""
    graph = result.model.graph
    indices = pinned_operators(graph, result.support.cpu).operators
    pinned, free = set[str](), set[str]()
    for index, operator in enumerate(graph.operators):
        (pinned if index in indices else free).add(operator.type)
    return sorted(pinned - free - {"CUSTOM"})
