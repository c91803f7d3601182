"""Making a planned schedule into a file that can be flashed.

This module only says whether that can be done. The others load when it is asked for.
"""

from npuviz.backends.ethos_u.emit import why_no_emitter
from npuviz.compiler.targets.ethos_u.lowering import why_unwritable
from npuviz.errors import NpuvizError
from npuviz.formats import format_of
from npuviz.results.planned import Planned
from npuviz.results.support import Support

UNTESTED_ON_HARDWARE = "verified on an emulator, and not yet on hardware"


class DoesNotFit(NpuvizError):
    """The model and the request are sound, but no file is within the limits."""


def why_not_buildable(support: Support) -> str | None:
    model = support.model
    if support.precompiled:
        return f"{model.name} is already compiled. Build from the original model."
    if reason := why_no_emitter(support.target):
        return reason
    if not (kind := format_of(model.graph)).is_tflite:
        return f"npuviz builds from TFLite, and {model.name} is {kind.title}. Convert it to quantised TFLite."
    if support.is_synthetic:
        return "The quantisation is only an estimate, so a file would be wrong. Quantise the model first."
    return None


def unwritable_operators(execution: Planned) -> dict[int, str]:
    """Those that the rules place on the NPU but a built file must leave to the CPU, with the reason."""
    unlowered = {node for network in execution.networks if network.device == "npu" for node in network.nodes}
    reasons = ((node, why_unwritable(node)) for node in execution.compiled.graph.nodes if node in unlowered)
    return {index: reason for node, reason in reasons if reason for index in node.sources}
