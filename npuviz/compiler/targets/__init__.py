"""Descriptions of NPUs and CPUs."""

from npuviz.compiler.targets.backend import backend_session
from npuviz.compiler.targets.custom import describe_npu
from npuviz.compiler.targets.registry import (
    board_names,
    get_target,
    option_choices,
    other_npus,
    register_target,
    target_names,
)
from npuviz.compiler.targets.target import Target
from npuviz.compiler.targets.validation import validator

__all__ = [
    "Target",
    "backend_session",
    "board_names",
    "describe_npu",
    "get_target",
    "option_choices",
    "other_npus",
    "register_target",
    "target_names",
    "validator",
]
