"""Softmax operators."""

from dataclasses import dataclass

from npuviz.compiler.ops.base import Op


@dataclass(frozen=True)
class Softmax(Op):
    """Ports: input; it works along the last axis."""

    TYPE = "SOFTMAX"

    beta: float = 1.0
