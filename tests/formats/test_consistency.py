"""An operator that contradicts its own type is refused before a kernel can trip over it."""

import pytest

import npuviz as nv
from npuviz.compiler import ops
from npuviz.compiler.ir import Node
from npuviz.formats.consistency import check_node
from tests.single_operators import data

SIZE = data((2,), "int32")


@pytest.mark.parametrize(
    ("node", "complaint"),
    [
        (Node(ops.Abs(), (SIZE, SIZE), (data((2,), "int32"),)), "takes at most 1"),
        (Node(ops.Mul(), (SIZE, SIZE), (data((2,), "int64"),)), "has type int64"),
        (Node(ops.ResizeBilinear(), (data(), SIZE), (data((4, 4)),)), "four axes"),
    ],
)
def test_a_contradiction_is_named(node, complaint):
    with pytest.raises(nv.NpuvizError, match=complaint):
        check_node(node)
