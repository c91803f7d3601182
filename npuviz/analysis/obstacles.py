"""Why Vela cannot be asked. Apart from `vela/`, which is too slow to import for every report."""

from npuviz.compiler.targets import Target
from npuviz.results import Model, Result

_SYNTHETIC = "The file itself is still float. Quantise it for Vela's figures."


def why_vela_does_not_apply(result: Result) -> str | None:
    synthetic = _SYNTHETIC if result.support.is_synthetic else None
    return why_vela_cannot_compile(result.model, result.target) or synthetic


def why_vela_cannot_compile(model: Model, target: Target) -> str | None:
    if target.vela_args is None:
        return f"Vela does not compile for {target.name}."
    if model.format == "onnx":
        return "Vela does not read ONNX. Convert the model to TFLite for Vela's figures."
    if model.precompiled:
        return "The file is already compiled. Give the original model for Vela's figures."
    return None
