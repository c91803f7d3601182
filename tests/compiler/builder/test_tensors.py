import numpy as np
import pytest

from npuviz.compiler.builder.layers import GraphBuilder
from npuviz.compiler.builder.names import Names
from npuviz.compiler.ir import Layout, Quantisation, Role
from npuviz.errors import NpuvizError


def test_a_tensor_has_role_precision_layout_and_quantisation():
    tensor = GraphBuilder().tensor(
        "x", [1, 3, 4, 5], np.uint8, role=" Data", layout="nchw", quantisation=(0.5, 3)
    )
    assert (tensor.role, tensor.dtype, tensor.layout) == (Role.DATA, "uint8", Layout.NCHW)
    assert tensor.quantisation == Quantisation((0.5,), (3,))


def test_a_repeated_variable_name_adds_a_version():
    b = GraphBuilder()
    first = b.conv2d(b.input((1, 8, 8, 3)), 4, name="x")
    second = b.max_pool("x", name="x")
    assert b["x"] is second
    assert b.versions("x") == (first, second)
    assert b.consumers(first)[0].node.output is second
    assert [node.output.name for node in b.graph("x").nodes] == ["x", "x_1"]


@pytest.mark.parametrize("first", ["variable", "data", "constant"])
@pytest.mark.parametrize("second", ["data", "constant"])
@pytest.mark.parametrize("order", [1, -1])
def test_any_other_repeat_is_an_error(first, second, order):
    b = GraphBuilder()

    def declare(role):
        return b.tensor("x", (1,), role=role, values=[1] if role == "constant" else None)

    earlier, later = (first, second)[::order]
    kept = declare(earlier)
    with pytest.raises(NpuvizError, match="'x' is taken"):
        declare(later)
    assert b.versions("x") == (kept,)


@pytest.mark.parametrize(("layout", "shape"), [("NHWC", (1, 4, 5, 3)), ("NCHW", (1, 3, 4, 5))])
def test_dimensions_are_read_by_name(layout, shape):
    x = GraphBuilder().input(shape, layout=layout)
    assert [x.dimension(name) for name in ("batch", "height", "width", "channels")] == [1, 4, 5, 3]


def test_an_unknown_layout_is_an_error():
    b = GraphBuilder()
    with pytest.raises(NpuvizError, match="Unknown layout"):
        b.input((1, 4, 5, 3), layout="CHWN")
    with pytest.raises(NpuvizError, match="unknown layout"):
        b.conv2d(b.input((1, 4, 5, 3), layout="unknown"), 8)


def test_a_constant_does_not_follow_the_callers_array():
    values = np.ones(3, np.int8)
    tensor = GraphBuilder().constant(values)
    values[:] = 7
    assert tensor.dtype == "int8"
    assert tensor.values.tolist() == [1, 1, 1]


def test_fresh_names_step_over_taken_ones():
    names = Names(["x", "x_2"])
    assert [names.fresh("x") for _ in range(3)] == ["x_1", "x_3", "x_4"]
