"""From operators to what an Ethos-U runs. `primitives.py` and `moves.py` describe the result.

Only a plan needs the lowerings themselves, so they load on first use.
"""

from collections.abc import Sequence

from npuviz.compiler.ir import Node


def lower_for_u55(node: Node) -> Sequence[Node]:
    """The U65 has the same commands. An operator that cannot be written stays as it is."""
    from npuviz.compiler.targets.ethos_u.lowering.operators import hardware_nodes
    from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable

    try:
        return hardware_nodes(node)
    except Unwritable:
        return [node]


def lower_for_u85(node: Node) -> Sequence[Node]:
    from npuviz.compiler.targets.ethos_u.lowering.operators import U85
    from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable
    from npuviz.compiler.targets.lowering.common import lower_by_type

    try:
        return lower_by_type(U85, node)
    except Unwritable:
        return [node]


def why_unwritable(node: Node) -> str | None:
    """For an operator that the rules place on a U55 or U65: why a built file must leave it to the CPU."""
    from npuviz.compiler.targets.ethos_u.lowering.operators import hardware_nodes
    from npuviz.compiler.targets.ethos_u.lowering.primitives import Unwritable

    try:
        hardware_nodes(node)
    except Unwritable as reason:
        return str(reason)
    return None


def rounding_tolerance(node: Node) -> int:
    """How many steps an operator's output on a U55 or U65 can lie from LiteRT's, given the same inputs."""
    from npuviz.compiler.targets.ethos_u.lowering.roundings import tolerance

    return 0 if why_unwritable(node) else tolerance(node)
