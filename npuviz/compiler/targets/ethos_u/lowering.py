"""Which operators take an Ethos-U more than one command."""

from collections.abc import Sequence

from npuviz.compiler.ir import Node
from npuviz.compiler.targets.lowering.common import COMMON, lower_by_type


def lower_for_u55(node: Node) -> Sequence[Node]:
    return lower_by_type(COMMON, node)


def lower_for_u85(node: Node) -> Sequence[Node]:
    return lower_by_type(COMMON, node)
