"""Damaged streams and weights: an `NpuvizError` with an offset, or a run to the end, in bounded memory."""

import tracemalloc

import numpy as np
import pytest

import npuviz as nv
from npuviz.backends.ethos_u.decode import decode, split_commands
from npuviz.backends.ethos_u.execute import Emulator
from npuviz.backends.ethos_u.faults import StreamError
from npuviz.backends.ethos_u.hazards import find_hazards
from npuviz.backends.ethos_u.registers import LONG, U85_KINDS, cleared_registers
from tests.backends.ethos_u.records import U55, read_back
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions
from tests.formats.tflite.files import small_file

TARGETS = ("ethos-u55-64", "ethos-u65-512", "ethos-u85-512")
MOST_BYTES = 256 << 20


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "0x0 .* ends without a stop"),
        ([0x0104, 0x4000], "0x8 .* ends without a stop"),
        ([0x0104, 0x0777], "0x4 .* has no command 0x0777"),
        ([0x4000, 0x4000, 0x00010007], "0x8 .* has no command 0x0007"),
        ([0x00030107, 0x0005], "0x4 .* the upscaling is 3"),
        ([0x00010100, 0x0005], "0x4 .* leaves the operation no input"),
    ],
)
def test_a_stream_that_makes_no_sense(words, message):
    with pytest.raises(nv.NpuvizError, match=f"At offset {message}"):
        read_back(U55, np.array(words, "<u4").tobytes())


def mutated(stream, family, numbers):
    """A flipped bit, an extreme value, or a command that the stream did not have."""
    words = np.frombuffer(stream, "<u4").tolist()
    at = numbers.choice([offset // 4 for offset, _, _ in split_commands(stream)])
    extreme = int(numbers.choice([0, 1, 2, 0x100, 0x7FFF, 0xFFFF, numbers.integers(1 << 16)]))
    match numbers.integers(4):
        case 0:
            words[numbers.integers(len(words))] ^= 1 << int(numbers.integers(32))
        case 1:
            words[at] = words[at] & 0xFFFF | extreme << 16
        case 2:
            code = int(numbers.choice(list(cleared_registers(family))))
            words[at:at] = (
                [code, extreme << int(numbers.integers(17))] if code & LONG else [code | extreme << 16]
            )
        case _:
            opcode, mode = list(U85_KINDS)[numbers.integers(len(U85_KINDS))]
            words.insert(at, opcode | mode << 16)
    return np.array(words, "<u4").tobytes()


def refusals(target, count, seed=0):
    partition = partitions(compile_with_vela(small_file(), target).contents)[0]
    emulator, numbers, refused = Emulator(partition.accelerator, []), np.random.default_rng(seed), 0
    for number in range(count):
        payload, regions = partition.payload, partition.noisy_regions()
        if number % 5:
            payload = payload._replace(stream=mutated(payload.stream, payload.accelerator.family, numbers))
        else:
            regions[0] = regions[0].copy()
            regions[0][numbers.integers(len(regions[0]))] ^= 1 << numbers.integers(8)
        try:
            emulator.instructions = decode(payload)
            find_hazards(payload.accelerator, emulator.instructions, partition.aliases, written=[])
            emulator.run(regions)
        except StreamError as error:
            assert 0 <= error.offset <= len(payload.stream)
            refused += 1
    return refused


@pytest.mark.parametrize("target", TARGETS)
def test_mutations(target):
    tracemalloc.start()
    try:
        assert 3 < refusals(target, 25) < 25
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
