"""Whole-model messages that several readers give."""

from collections.abc import Sequence

from npuviz.compiler.ir import Graph, Precompiled

_MAX_EXPLAINED = 3


def opaque_notes(problems: Sequence[tuple[int, str, str]]) -> tuple[str, ...]:
    """Says why operators of a known type are opaque, from the index, type and reason of each."""
    notes = [
        f"Operator {index} ({kind}) is treated as an unknown CPU operator. {reason}"
        for index, kind, reason in problems[:_MAX_EXPLAINED]
    ]
    if len(problems) > _MAX_EXPLAINED:
        rest = len(problems) - _MAX_EXPLAINED
        notes.append(
            f"So are {rest} more operators of types that npuviz knows."
            if rest > 1
            else "So is 1 more operator of a type that npuviz knows."
        )
    return tuple(notes)


def precompiled_note(graph: Graph, precompiled: Precompiled) -> str:
    count = len(precompiled.operators)
    remaining = [
        each.type for index, each in enumerate(graph.operators) if index not in precompiled.operators
    ]
    kinds = ", ".join(dict.fromkeys(remaining))
    left = f"{len(remaining)} left on the CPU ({kinds})" if remaining else "nothing left on the CPU"
    compiler = (
        f"the {precompiled.compiler}" if precompiled.compiler.endswith("compiler") else precompiled.compiler
    )
    npu = f" for {precompiled.npu}" if precompiled.npu else ""
    lacking = "another schedule" if precompiled.code else "layers, cycles"
    return (
        f"This file was already compiled by {compiler}{npu}: {count} compiled operator{'s' * (count != 1)}, "
        f"{left}. For {lacking} or another target, load the original model from before that step."
    )
