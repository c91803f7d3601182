import pytest
from ethosu.vela import api

import npuviz as nv
from npuviz.backends.ethos_u.payload import read_payload, write_payload
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from tests.backends.ethos_u.records import U55
from tests.backends.ethos_u.vela_files import compile_with_vela, partitions
from tests.formats.tflite.files import small_file

STOP = b"\0\0\xff\xff"


@pytest.mark.parametrize("name", [name for name in ACCELERATORS if "u85" not in name])
def test_a_written_payload_is_velas(name):
    words = [0xFFFF0000] * 70_000  # More than the low half of the length holds.
    theirs = api.npu_create_driver_payload(words, api.NpuAccelerator[name.title().replace("-", "_")])
    # The low half of the version word is as Vela's C++ core writes it. Its Python core leaves that 0.
    assert write_payload(ACCELERATORS[name], STOP * len(words)) == theirs[:12] + b"\x01\x60" + theirs[14:]
    assert read_payload(theirs) == (ACCELERATORS[name], STOP * len(words), "COP1")


def test_both_formats_hold_the_same_stream():
    first, second = (
        partitions(compile_with_vela(small_file(), "ethos-u85-512", *options).contents)[0].payload
        for options in ((), ("--cop-format", "COP2"))
    )
    assert first.accelerator.name == "ethos-u85-512"
    assert second == first._replace(format="COP2")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"COP3" + data[4:], "0x0: it starts with neither"),
        (lambda data: data[:18], "0x10: it ends too early"),
        (lambda data: data[:-1], "declares a stream of 4 bytes, and holds 3"),
        (lambda data: data[:11] + b"\x70" + data[12:], "0x8: it names no known NPU, but product 7"),
        (lambda data: data[:16] + b"\x09" + data[17:], "0x10: the driver has no action 9"),
        (lambda data: data[:29] + b"\xff" + data[30:], "limit is 16 MiB"),
    ],
)
def test_damage_is_named_with_its_offset(change, message):
    with pytest.raises(nv.NpuvizError, match=message):
        read_payload(change(write_payload(U55, STOP)))
