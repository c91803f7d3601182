"""Damaged compiled files either open and run, or are refused in one line. NPUVIZ_MUTATIONS says how many."""

import os
import random
from collections import Counter
from dataclasses import replace

import pytest

import npuviz as nv
from tests.backends.ethos_u.vela_files import compile_with_vela
from tests.formats.test_mutations import with_changed_bytes, with_changed_tflite_field
from tests.formats.tflite.files import small_file
from tests.shared import shared_path

COUNT = int(os.environ.get("NPUVIZ_MUTATIONS", 40))


def with_changed_stream(contents, chance):
    payload = chance.choice(nv.load(contents).precompiled.code).payload
    changed = bytearray(payload)
    for _ in range(chance.randint(1, 2)):
        changed[chance.randrange(len(changed))] ^= 1 << chance.randrange(8)
    return contents.replace(payload, changed)


def with_changed_text(contents, chance):
    text = bytearray(b"char model[] = {" + b", ".join(b"0x%02x" % byte for byte in contents) + b"};")
    text[chance.randrange(len(text))] = chance.choice(b'0123456789abcdef,{}"/*x- \n')
    return bytes(text)


@pytest.fixture(scope="module")
def originals():
    options = ("--optimise", "Size", "--ignore-ops", "SOFTMAX")
    targets = ("ethos-u55-128", "ethos-u65-512", "ethos-u85-256")
    return {
        "tflite": [compile_with_vela(small_file(), target, *options).contents for target in targets],
        "pte": [shared_path(f"vendors/add_{npu}.pte").read_bytes() for npu in ("u55", "u85")],
    }


def outcome(contents):
    try:
        result = nv.compile(contents)
        for each in (result, replace(result, execution=result.execution.by_layer)):
            each.to_dict()
            for cascade in each.cascades:
                each.walk(cascade.id)
        str(result.commands)
        result.simulate(keep=True, stop_at_custom=True, progress=False)
        result.simulate(check=True, stop_at_custom=True, progress=False)
    except nv.NpuvizError as error:
        assert "\n" not in str(error)
        return "refused"
    return "ran"


@pytest.mark.parametrize(
    ("kind", "mutate"),
    [
        ("tflite", with_changed_stream),
        ("tflite", with_changed_tflite_field),
        ("pte", with_changed_stream),
        ("pte", with_changed_bytes),
        ("pte", with_changed_text),
    ],
)
def test_a_damaged_file_never_ends_in_a_traceback(originals, kind, mutate):
    outcomes = Counter()
    for seed in range(COUNT):
        chance = random.Random(seed)
        try:
            outcomes[outcome(mutate(chance.choice(originals[kind]), chance))] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}.")
            raise
    assert outcomes["refused"] and outcomes["ran"]


def test_an_address_outside_its_region_is_refused_with_its_offset():
    contents = shared_path("vendors/add_u55.pte").read_bytes()
    payload = nv.load(contents).precompiled.code[0].payload
    at = payload.index(b"\x10\x40\x00\x00") + 4  # The output's base address.
    with pytest.raises(nv.NpuvizError, match=r"offset 0x\w+ .* 0x10000 .* region 1, which has 64 bytes"):
        nv.compile(contents.replace(payload, payload[:at] + b"\0\0\1\0" + payload[at + 4 :]))
