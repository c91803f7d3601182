"""A command stream's words, read into operations, DMAs and waits. No weights are decoded.

Registers persist, so each record takes only the registers that its kind of operation uses. What the
hardware ignores is made uniform: a clamp that covers the whole range is None, and so are tiles when the
first holds everything.
"""

from collections.abc import Iterator

import numpy as np

from npuviz.backends.ethos_u import registers as reg
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.payload import Payload
from npuviz.backends.ethos_u.registers import LONG, FieldError, Opcode
from npuviz.backends.ethos_u.u55_reader import U55Reader
from npuviz.backends.ethos_u.u85_reader import U85Reader
from npuviz.compiler.targets.ethos_u.operation import (
    Instruction,
)

MOST_INSTRUCTIONS = 1 << 20
"""A stream of 16 MiB could hold four times as many, but only if none of them set a register."""


def decode(payload: Payload) -> list[Instruction]:
    """Up to the stop command."""
    accelerator = payload.accelerator
    registers = reg.cleared_registers(accelerator.family)
    reader = (U85Reader if accelerator.family == "u85" else U55Reader)(accelerator, registers)
    instructions: list[Instruction] = []
    offset = 0
    try:
        for offset, code, value in split_commands(payload.stream):
            if code in registers:
                registers[code] = value
            elif code == Opcode.STOP:
                return instructions
            elif code not in (Opcode.INTERRUPT, Opcode.COUNTER_MASK):
                instructions.append(reader.instruction(code, value, offset))
                if len(instructions) > MOST_INSTRUCTIONS:
                    raise FieldError(f"npuviz reads at most {MOST_INSTRUCTIONS:,} operations, DMAs and waits")
    except FieldError as error:
        raise StreamError(offset, str(error)) from None
    raise StreamError(len(payload.stream), "it ends without a stop command")


def split_commands(stream: bytes) -> Iterator[tuple[int, int, int]]:
    """Each command's offset, code and value."""
    words = np.frombuffer(stream, "<u4", len(stream) // 4)
    # The word after one without the bit is always a command. From there, commands and values alternate.
    positions = np.arange(len(words), dtype=np.int32)
    follows_short = np.concatenate([[True], words[:-1] & LONG == 0])[: len(words)]
    starts = np.flatnonzero((positions - np.maximum.accumulate(positions * follows_short)) % 2 == 0)
    if len(starts) and starts[-1] == len(words) - 1 and words[-1] & LONG:
        starts = starts[:-1]
    for first in range(0, len(starts), 1 << 16):
        part = starts[first : first + (1 << 16)]
        codes, values = words[part] & 0xFFFF, (words[part] >> 16).astype(np.int64)
        values = np.where(codes & LONG, values << 32 | words.take(part + 1, mode="clip"), values)
        yield from zip((4 * part).tolist(), codes.tolist(), values.tolist(), strict=True)
