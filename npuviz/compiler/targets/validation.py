"""A target's answers to the passes."""

from npuviz.compiler.ir import Node
from npuviz.compiler.ops.lowered import Tabled
from npuviz.compiler.passes.validator import Validator
from npuviz.compiler.targets.target import Target, interpreter_runs
from npuviz.frozen import frozen


@frozen
class _TargetValidator:
    target: Target

    def accepts(self, node: Node) -> bool:
        if self._falls_back(node):
            return interpreter_runs(node)
        if isinstance(node.op, Tabled):
            return node not in self.target.lower(node)
        return self.target.is_primitive(node) and self.target.rules.judge(node).supported

    def shares_storage(self, node: Node) -> bool:
        return self.target.shares_storage and not self._falls_back(node)

    def _falls_back(self, node: Node) -> bool:
        return self.target.has_npu and node.device == "cpu"


def validator(target: Target) -> Validator:
    return _TargetValidator(target)
