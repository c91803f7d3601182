"""Why Vela cannot be asked. Apart from `vela/`, which is too slow to import for every report."""

from npuviz.compiler.partition.pins import pinned_operators
from npuviz.compiler.targets import Target
from npuviz.formats import format_of
from npuviz.results import Model, Result
from npuviz.results.records import Operator

_SYNTHETIC = "The file itself is still float. Quantise it for Vela's figures."


def why_vela_does_not_apply(result: Result) -> str | None:
    synthetic = _SYNTHETIC if result.support.is_synthetic else None
    return why_vela_cannot_compile(result.model, result.target) or synthetic or _why_pins_are_lost(result)


def why_vela_cannot_compile(model: Model, target: Target) -> str | None:
    if target.vela_args is None:
        return f"Vela does not compile for {target.name}."
    if model.precompiled:
        return "The file is already compiled. Give the original model for Vela's figures."
    if not (source := format_of(model.graph)).is_tflite:
        return f"Vela does not read {source.title}. Convert the model to TFLite for Vela's figures."
    return None


def pinned_types(result: Result) -> list[str]:
    """Vela pins by type alone, so a pin reaches it only if nothing of that type is left on the NPU."""
    on_npu = {operator.type for operator in result.support.operators if operator.placement == "npu"}
    return sorted({operator.type for operator in _pinned(result)} - on_npu - {"CUSTOM"})


def _pinned(result: Result) -> list[Operator]:
    indices = pinned_operators(result.model.graph, result.support.cpu).operators
    return [result.support.operators[index] for index in sorted(indices)]


def _why_pins_are_lost(result: Result) -> str | None:
    given = pinned_types(result)
    for operator in _pinned(result):
        if operator.supported and operator.type not in given:
            return (
                f"Vela keeps operators on the CPU only by type, so it cannot pin #{operator.index} alone. "
                f"Pin every {operator.type}, or none, for Vela's figures."
            )
    return None
