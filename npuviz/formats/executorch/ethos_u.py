"""The data of an Ethos-U delegate: named blocks that hold what Vela produced."""

import math
import re
import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array
from npuviz.errors import NpuvizError
from npuviz.formats.problems import DamagedFile

BACKENDS = ("EthosUBackend", "ArmBackend")
"""Its name, and its name up to ExecuTorch 0.5."""

_HEADER = struct.Struct("<16sIB11x")
_ALIGNMENT = 16
_END = "vela_end_stream"
_PORT_FIELDS = 3
"""After the sizes, of which there are four or six: the element's bytes, the offset and the region."""


class StreamPort(NamedTuple):
    """Where the stream has an input or an output."""

    region: int
    offset: int
    size: int


class Delegate(NamedTuple):
    payload: bytes
    constants: Array
    scratch_bytes: int
    state_bytes: int
    first_state: Array
    inputs: list[StreamPort]
    outputs: list[StreamPort]


def read_delegate(data: Array, named: Callable[[str], Array | None]) -> Delegate:
    blocks = _blocks(data, named)
    if missing := {"cmd_data", "inputs", "outputs"} - blocks.keys():
        raise DamagedFile(f"an Ethos-U delegate has no block {min(missing)}")
    nothing = np.zeros(0, np.uint8)
    return Delegate(
        payload=blocks["cmd_data"].tobytes(),
        constants=blocks.get("weight_data", nothing),
        # Early files hold the scratch memory itself.
        scratch_bytes=_size(blocks, "scratch_size") or len(blocks.get("scratch_data", nothing)),
        state_bytes=_size(blocks, "persistent_size"),
        first_state=blocks.get("persistent_init", nothing),
        inputs=_ports(blocks["inputs"]),
        outputs=_ports(blocks["outputs"]),
    )


def vela_options(flags: str) -> dict[str, str]:
    found = re.findall(r"--(system.config|memory.mode)[= ](\w+)", flags)
    return {key.replace("-", "_"): value for key, value in found}


def _blocks(data: Array, named: Callable[[str], Array | None]) -> dict[str, Array]:
    blocks: dict[str, Array] = {}
    position = 0
    while _END not in blocks:
        if position + _HEADER.size > len(data):
            raise DamagedFile(f"an Ethos-U delegate ends inside a block, at byte {position:,}")
        raw_name, size, is_key = _HEADER.unpack_from(data.data, position)
        name, start = raw_name.partition(b"\0")[0].decode(errors="replace"), position + _HEADER.size
        block: Array | None = data[start : start + size]
        if is_key == 1:
            block = named(data[start : start + size].tobytes().decode(errors="replace"))
        if block is None:
            raise NpuvizError(
                f"The program keeps its Ethos-U block {name!r} in another file (.ptd), which npuviz does not "
                "read. Export it with all data inside the .pte."
            )
        blocks[name] = block
        position = start + -(-size // _ALIGNMENT) * _ALIGNMENT
    return blocks


def _size(blocks: Mapping[str, Array], name: str) -> int:
    return int.from_bytes(blocks[name][:4].tobytes(), "little") if name in blocks else 0


def _ports(block: Array) -> list[StreamPort]:
    count, *words = block[: len(block) // 4 * 4].view("<i4").tolist() or [-1]
    width = len(words) // count if count > 0 else _PORT_FIELDS + 1
    if (
        count * width != len(words)
        or not _PORT_FIELDS < width <= _PORT_FIELDS + 6
        or min(words, default=0) < -1
    ):
        raise DamagedFile("an Ethos-U delegate does not list its inputs and outputs")
    rows = (words[start : start + width] for start in range(0, len(words), width))
    return [
        StreamPort(region, offset, math.prod(size or 1 for size in sizes) * element_bytes)
        for *sizes, element_bytes, offset, region in rows
    ]
