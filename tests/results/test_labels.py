import pytest

from npuviz.text.labels import operators_label, short_name


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("input", "input"),
        ("model/block_1/Relu6;model/block_1/add;model/Conv2D", "block_1/Relu6"),
        ("x" * 500, "…" + "x" * 15),
        (";;second", "second"),
        ("two\nlines\x1b", "two lines"),
        (None, ""),
    ],
)
def test_short_name(name, label):
    assert short_name(name, 16) == label


def test_operators_are_listed_as_runs():
    assert operators_label([9, 0, 1, 2, 2]) == "#0-2, #9"
    assert operators_label(range(0, 20, 2), limit=2) == "#0, #2, …"
