"""The slots and enumerations of ExecuTorch's program schema."""

from enum import IntEnum

ProgramSlot = IntEnum(
    "ProgramSlot",
    "VERSION METHODS CONSTANT_BUFFERS DELEGATE_DATA SEGMENTS CONSTANT_SEGMENT MUTABLE_SEGMENTS NAMED_DATA",
    start=0,
)
MethodSlot = IntEnum(
    "MethodSlot", "NAME CONTAINERS VALUES INPUTS OUTPUTS CHAINS OPERATORS DELEGATES MEMORY_SIZES", start=0
)
TensorSlot = IntEnum(
    "TensorSlot",
    "TYPE STORAGE_OFFSET SIZES DIM_ORDER REQUIRES_GRAD BUFFER ALLOCATION LAYOUT DYNAMISM EXTRA",
    start=0,
)
ExtraSlot = IntEnum("ExtraSlot", "MUTABLE_SEGMENT NAME IS_EXTERNAL", start=0)
AllocationSlot = IntEnum("AllocationSlot", "MEMORY OFFSET_LOW OFFSET_HIGH", start=0)
DelegateSlot = IntEnum("DelegateSlot", "BACKEND DATA SPECS", start=0)
CallSlot = IntEnum("CallSlot", "CALLEE ARGUMENTS", start=0)
CHAIN_INSTRUCTIONS = 2

ValueKind = IntEnum(
    "ValueKind", "NULL INT BOOL DOUBLE TENSOR STRING INTS DOUBLES BOOLS TENSORS OPTIONAL_TENSORS"
)
InstructionKind = IntEnum("InstructionKind", "KERNEL DELEGATE MOVE JUMP FREE")

TYPE_NAMES = {
    **dict(enumerate(("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"))),
    11: "bool",
    12: "int8",
    13: "uint8",
    14: "int32",
    15: "bfloat16",
    27: "uint16",
    28: "uint32",
}
