"""Graph passes, and the manager that runs them in order."""

from npuviz.compiler.passes.manager import PASS_NAMES, PassManager
from npuviz.compiler.passes.records import Change, PassRecord, removed_by
from npuviz.compiler.passes.validator import Validator

__all__ = ["PASS_NAMES", "Change", "PassManager", "PassRecord", "Validator", "removed_by"]
