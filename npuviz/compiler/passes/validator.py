"""The questions that passes ask of a target."""

from typing import Protocol

from npuviz.compiler.ir import Node


class Validator(Protocol):
    def accepts(self, node: Node) -> bool:
        """The node's device runs exactly this node as one primitive."""

    def shares_storage(self, node: Node) -> bool:
        """The node's device can work in place and on views."""
