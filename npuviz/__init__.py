"""Explore how a neural network runs on an edge NPU.

The names in `__all__` are the public interface; every module below this one is internal. Each is
imported when first used, so that the command line does not pay for widgets.
"""

# ruff: noqa: F401
import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from npuviz.analysis import (
        Advice,
        AdviceList,
        Comparison,
        Sweep,
        advise,
        compare,
        cut,
        drop_transposes,
        narrow_channels,
        resize_input,
        run_vela,
        strip_io,
        sweep,
        vela_available,
        with_vela,
    )
    from npuviz.compiler.stripes import Propagator, StripeConfig
    from npuviz.compiler.targets import Target, describe_npu, register_target, target_names
    from npuviz.compiler.targets.rules import Between, OneOf, Rule, RuleSet
    from npuviz.errors import NpuvizError
    from npuviz.examples import example_names
    from npuviz.results import (
        Model,
        Result,
        Run,
        Simulator,
        Support,
        Table,
        check,
        compile,
        example,
        load,
        target,
    )
    from npuviz.results.builder import GraphBuilder
    from npuviz.widgets import Explorer, explore

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "analysis": (
        "Advice AdviceList Comparison Sweep advise compare cut drop_transposes narrow_channels "
        "resize_input run_vela strip_io sweep vela_available with_vela"
    ),
    "compiler.stripes": "Propagator StripeConfig",
    "compiler.targets": "Target describe_npu register_target target_names",
    "compiler.targets.rules": "Between OneOf Rule RuleSet",
    "errors": "NpuvizError",
    "examples": "example_names",
    "results": "Model Result Run Simulator Support Table check compile example load target",
    "results.builder": "GraphBuilder",
    "widgets": "Explorer explore",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'npuviz' has no attribute {name!r}")
    return getattr(importlib.import_module(f"npuviz.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
