"""Variables operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class VarHandle(Op):
    """Ports: none."""

    TYPE = "VAR_HANDLE"
    required_inputs = 0

    container: str = ""
    shared_name: str = ""


@dataclass(frozen=True)
class ReadVariable(Op):
    """Ports: handle."""

    TYPE = "READ_VARIABLE"
    has_side_effects = True


@dataclass(frozen=True)
class AssignVariable(Op):
    """Ports: handle, value."""

    TYPE = "ASSIGN_VARIABLE"
    required_inputs = 2
    has_side_effects = True


@dataclass(frozen=True)
class CallOnce(Op):
    """Ports: none."""

    TYPE = "CALL_ONCE"
    required_inputs = 0
    has_side_effects = True

    subgraph: int = 1
