"""How each ONNX operator is said in the IR, one family per file."""

from npuviz.formats.onnx.call import Converter
from npuviz.formats.onnx.converters import (
    constants,
    layers,
    normalisation,
    pointwise,
    quantised,
    reductions,
    resizing,
    selecting,
    shaping,
    windows,
)

_FAMILIES = constants, layers, normalisation, pointwise, quantised, reductions, resizing, selecting, shaping
CONVERTERS: dict[str, Converter] = {
    name: converter for family in (*_FAMILIES, windows) for name, converter in family.CONVERTERS.items()
}
