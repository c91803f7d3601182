"""The driver's payload: a command stream, behind a header that names the NPU that it was compiled for."""

import struct
from typing import NamedTuple

from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS, Accelerator
from npuviz.compiler.targets.ethos_u.shram import bank_count
from npuviz.errors import NpuvizError

LONGEST_STREAM_BYTES = (1 << 24) - 4

_FAMILIES = ("u55", "u65", "u85")
_CONFIGURATION, _STREAM, _READ_REGISTER, _DUMP_SHRAM, _PADDING = range(1, 6)
_OPTIMISER_VERSION = 0x10
_ARCHITECTURE_1_0_6 = 0x10066001


class Payload(NamedTuple):
    accelerator: Accelerator
    stream: bytes
    format: str = "COP1"


def read_payload(data: bytes | memoryview) -> Payload:
    tag = bytes(data[:4])
    if tag not in (b"COP1", b"COP2"):
        raise _damaged(0, "it starts with neither COP1 nor COP2")
    configuration_at, start, length = _walk_actions(data) if tag == b"COP1" else _find_entry(data)
    if length > LONGEST_STREAM_BYTES:
        raise _damaged(start, f"its stream has {length:,} bytes, and the hardware's limit is 16 MiB")
    if length < 0 or length % 4 or start + length > len(data):
        raise _damaged(start, f"it declares a stream of {length:,} bytes, and holds {len(data) - start:,}")
    configuration = _word(data, configuration_at)
    product, macs = configuration >> 28, 1 << (configuration & 15)
    name = f"ethos-{_FAMILIES[product]}-{macs}" if product < len(_FAMILIES) else None
    if name not in ACCELERATORS:
        raise _damaged(configuration_at, f"it names no known NPU, but product {product} with {macs} MACs")
    return Payload(ACCELERATORS[name], bytes(data[start : start + length]), tag.decode())


def write_payload(accelerator: Accelerator, stream: bytes) -> bytes:
    """For a U55 or U65, as COP1: the format that Arm's driver reads. The stream is aligned to 16 bytes."""
    if len(stream) > LONGEST_STREAM_BYTES:
        raise NpuvizError(f"The command stream has {len(stream):,} bytes, and the NPU's limit is 16 MiB.")
    shram_kib = accelerator.cores * bank_count(accelerator)
    configuration = (
        _FAMILIES.index(accelerator.family) << 28 | shram_kib << 8 | accelerator.macs.bit_length() - 1
    )
    words = len(stream) // 4
    actions = (
        _CONFIGURATION | _OPTIMISER_VERSION << 16,
        configuration,
        _ARCHITECTURE_1_0_6,
        *(_PADDING,) * 3,
        _STREAM | words >> 16 << 8 | (words & 0xFFFF) << 16,
    )
    return b"COP1" + struct.pack("<7I", *actions) + stream


def _walk_actions(data: bytes | memoryview) -> tuple[int, int, int]:
    """Where the configuration word is, where the stream starts, and its length."""
    position, configuration_at = 4, None
    while True:
        word = _word(data, position)
        action = word & 0xFF
        if action == _STREAM:
            if configuration_at is None:
                raise _damaged(position, "the stream comes before the NPU's configuration")
            return configuration_at, position + 4, 4 * ((word >> 8 & 0xFF) << 16 | word >> 16)
        if action == _CONFIGURATION:
            configuration_at = position + 4
            position += 8
        elif action not in (_READ_REGISTER, _DUMP_SHRAM, _PADDING):
            raise _damaged(position, f"the driver has no action {action}")
        position += 4


def _find_entry(data: bytes | memoryview) -> tuple[int, int, int]:
    """The same for COP2. After a header of 16 bytes comes an entry: type, length, metadata, stream."""
    if _word(data, 16) != 1 or bytes(data[28:32]) != b"VEUM":
        raise _damaged(16, "its first entry is not a command stream")
    start = 28 + _word(data, 24)
    return 40, start, 24 + _word(data, 20) - start


def _word(data: bytes | memoryview, position: int) -> int:
    if position + 4 > len(data):
        raise _damaged(position, "it ends too early")
    return int.from_bytes(data[position : position + 4], "little")


def _damaged(offset: int, problem: str) -> NpuvizError:
    return NpuvizError(f"The Ethos-U payload is damaged at offset {offset:#x}: {problem}.")
