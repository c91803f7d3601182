"""The parts of TFLite's schema that are not about one operator: its enumerations and its tables' slots."""

import importlib.machinery
import importlib.util
from enum import IntEnum

IDENTIFIER = b"TFL3"
VERSION = 3
ABSENT = -1
"""The tensor index of an optional input that is left out."""


def _enumeration(name: str) -> dict[int, str]:
    """One of the `tflite` package's enumerations, without the 200 modules that its `__init__` imports."""
    package = importlib.util.find_spec("tflite")
    assert package is not None, "the tflite package is missing"
    spec = importlib.machinery.PathFinder.find_spec(name, package.submodule_search_locations)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {value: key for key, value in vars(getattr(module, name)).items() if not key.startswith("_")}


OPERATOR_NAMES = _enumeration("BuiltinOperator")
OPERATOR_CODES = {name: code for code, name in OPERATOR_NAMES.items()}
OPTIONS_CODES = {name: code for code, name in _enumeration("BuiltinOptions").items()}
TYPE_NAMES = {code: name.lower() for code, name in _enumeration("TensorType").items()}
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}

ModelSlot = IntEnum(
    "ModelSlot",
    "VERSION OPERATOR_CODES SUBGRAPHS DESCRIPTION BUFFERS METADATA_BUFFER METADATA SIGNATURES",
    start=0,
)
CodeSlot = IntEnum("CodeSlot", "SMALL_CODE CUSTOM_CODE VERSION CODE", start=0)
SubgraphSlot = IntEnum("SubgraphSlot", "TENSORS INPUTS OUTPUTS OPERATORS NAME", start=0)
TensorSlot = IntEnum(
    "TensorSlot",
    "SHAPE TYPE BUFFER NAME QUANTISATION IS_VARIABLE SPARSITY SHAPE_SIGNATURE HAS_RANK VARIANTS EXTERNAL",
    start=0,
)
QuantisationSlot = IntEnum("QuantisationSlot", "MIN MAX SCALE ZERO_POINT DETAILS_TYPE DETAILS AXIS", start=0)
OperatorSlot = IntEnum(
    "OperatorSlot",
    "CODE_INDEX INPUTS OUTPUTS OPTIONS_TYPE OPTIONS CUSTOM_OPTIONS CUSTOM_FORMAT MUTATING_INPUTS "
    "INTERMEDIATES LARGE_OPTIONS_OFFSET LARGE_OPTIONS_SIZE OPTIONS_2_TYPE OPTIONS_2",
    start=0,
)
BufferSlot = IntEnum("BufferSlot", "DATA OFFSET SIZE", start=0)
MetadataSlot = IntEnum("MetadataSlot", "NAME BUFFER", start=0)
SignatureSlot = IntEnum("SignatureSlot", "INPUTS OUTPUTS KEY TAG SUBGRAPH", start=0)
TensorMapSlot = IntEnum("TensorMapSlot", "NAME TENSOR", start=0)
SparsitySlot = IntEnum("SparsitySlot", "TRAVERSAL_ORDER BLOCK_MAP DIMENSIONS", start=0)
DimensionSlot = IntEnum(
    "DimensionSlot", "FORMAT DENSE_SIZE SEGMENTS_TYPE SEGMENTS INDICES_TYPE INDICES", start=0
)
