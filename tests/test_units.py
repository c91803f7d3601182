import pytest

from npuviz import NpuvizError
from npuviz.text.units import format_bytes, format_cycles, format_seconds, parse_size


@pytest.mark.parametrize(
    "typed",
    [
        393216,
        393216.0,
        "393216",
        "0x60000",
        "0X60000",
        "384K",
        "384kb",
        "384 KiB",
        " 384\u00a0kib\n",
        "0.375M",
    ],
)
def test_every_spelling_of_a_size_means_the_same(typed):
    assert parse_size(typed) == 384 * 1024


@pytest.mark.parametrize(
    "typed", ["", "lots", "-1", "0", 0, -5, True, "12 parsecs", "1,5M", "384.000", float("inf")]
)
def test_a_bad_or_ambiguous_size_is_refused(typed):
    with pytest.raises(NpuvizError, match="as a size"):
        parse_size(typed)


def test_figures_are_in_human_units():
    assert [format_bytes(n) for n in (900, 1536, 409600, 3 << 20)] == ["900 B", "1.5 KiB", "400 KiB", "3 MiB"]
    assert [format_cycles(n) for n in (950, 25_300, 2_500_000)] == [
        "950 cycles",
        "25.3 k cycles",
        "2.50 M cycles",
    ]
    assert [format_seconds(t) for t in (2.5, 0.0213, 4e-5)] == ["2.50 s", "21.3 ms", "40 µs"]


def test_unknown_is_never_zero():
    assert {format_bytes(None), format_cycles(None), format_seconds(None)} == {"unknown"}
