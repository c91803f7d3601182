import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from npuviz.frozen import frozen


@frozen
class Window:
    size: int
    stride: int = 1
    notes: list = field(default_factory=list, compare=False, repr=False)


@frozen
class Dilated(Window):
    dilation: int = 2


@frozen(eq=False, kw_only=True)
class Unique:
    size: int


def test_it_behaves_as_a_frozen_dataclass():
    window = Window(3, stride=2)
    assert repr(window) == "Window(size=3, stride=2)"
    assert window == replace(Window(3, notes=["ignored"]), stride=2) == pickle.loads(pickle.dumps(window))
    assert len({window, Window(3, 2), Window(3), Dilated(3, 2), Dilated(3, 2, dilation=1)}) == 4
    assert window.notes is not Window(3).notes
    assert Unique(size=1) != Unique(size=1)
    with pytest.raises(FrozenInstanceError):
        window.size = 5


@pytest.mark.parametrize(
    "make",
    [
        Window,
        lambda: Window(3, size=3),
        lambda: Window(3, width=1),
        lambda: Window(1, 2, [], 4),
        lambda: Unique(1),
    ],
)
def test_wrong_arguments_are_refused(make):
    with pytest.raises(TypeError, match="size"):
        make()
