import pytest

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.passes import PassManager
from tests.pass_support import Device, cut_before


def views(graph, shares_storage=lambda node: True):
    after, _ = PassManager().run_after_partitioning(graph, Device(shares_storage=shares_storage))
    return {tensor.name: (view.parent.name, view.start) for tensor, view in after.views.items()}


@pytest.fixture
def b():
    builder = GraphBuilder()
    builder.input((2, 4, 6, 8), name="x")
    builder.conv2d("x", 8, name="left")
    builder.conv2d("x", 8, name="right")
    return builder


@pytest.mark.parametrize(
    ("axis", "start"), [(0, (2, 0, 0, 0)), (1, (0, 4, 0, 0)), (2, (0, 0, 6, 0)), (-1, (0, 0, 0, 8))]
)
def test_the_offset_runs_along_the_concatenations_own_axis(b, axis, start):
    """Compute Library admits two axes, but always offsets along one of them."""
    graph = b.graph(b.concatenate(["left", "right"], axis, name="joined"))
    assert views(graph) == {"left": ("joined", (0, 0, 0, 0)), "right": ("joined", start)}


@pytest.mark.parametrize(
    "outputs",
    [
        lambda b: [b.concatenate(["left", "left"])],
        lambda b: [b.concatenate(["left", "x"])],
        lambda b: [b.concatenate(["left", "right"]), "right"],
        lambda b: [b.concatenate(["left", "right"]), b.reshape("right", (-1,))],
        lambda b: [b.concatenate(["left", b.reshape("right", (2, 4, 6, 8))])],
        lambda b: [b.apply("CONCATENATION", "left", b.activation("right", "tanh"), quantisation=(1, 0))],
    ],
)
def test_one_input_that_must_be_copied_keeps_the_whole_concatenation(b, outputs):
    assert views(b.graph(outputs(b))) == {}


def test_a_tensor_is_a_view_of_one_parent_only(b):
    first = b.concatenate(["left", "right"], name="first")
    graph = b.graph(first, b.concatenate([b.conv2d("x", 8), "right"]))
    assert {parent for parent, _ in views(graph).values()} == {"first"}


def test_the_parts_of_a_split_are_read_where_they_lie(b):
    parts = b.split("left", (1, 3), axis=1, name="part")
    graph = b.graph([b.mean(part) for part in parts])
    assert views(graph) == {"part:0": ("left", (0, 0, 0, 0)), "part:1": ("left", (0, 1, 0, 0))}


@pytest.mark.parametrize("use", [lambda b, part: part, lambda b, part: b.reshape(part, (-1,))])
def test_one_part_that_must_be_copied_keeps_the_whole_split(b, use):
    first, second = b.split("left", 2)
    assert views(b.graph(b.mean(first), use(b, second))) == {}


def test_a_slice_is_a_view_only_if_it_is_a_box_of_the_same_shape(b):
    def sliced(strides, **masks):
        part = b.apply("STRIDED_SLICE", "left", [0, 1, 2], [2, 3, 6], strides, **masks)
        return list(views(b.graph(b.softmax(part))).values())

    assert sliced([1, 1, 1]) == [("left", (0, 1, 2, 0))]
    assert sliced([1, 1, 2]) == []
    assert sliced([1, 1, 1], shrink_axis_mask=1, new_axis_mask=4) == []


def test_views_need_one_partition_and_the_devices_consent(b):
    joined = b.graph(b.concatenate(["left", "right"]))
    split = b.graph([b.mean(part) for part in b.split("left", 2)])
    for graph in joined, split:
        assert views(graph)
        assert views(cut_before(graph, 2)) == views(graph, lambda node: False) == {}
