"""Advice, comparisons and sweeps, the edits that they try, and the real Vela beside them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from npuviz.analysis.vela import run_vela, vela_args, vela_available, vela_command, with_vela

if TYPE_CHECKING:
    from npuviz.analysis.advice import Advice, AdviceList, advise
    from npuviz.analysis.comparison import Comparison, compare
    from npuviz.analysis.edits import cut, drop_transposes, narrow_channels, resize_input, strip_io
    from npuviz.analysis.sweeps import Sweep, sweep

# Imported on first use, so that a report with Vela's figures does not wait for the rest.
_MODULES = {
    **dict.fromkeys(("Advice", "AdviceList", "advise"), "advice"),
    **dict.fromkeys(("Comparison", "compare"), "comparison"),
    **dict.fromkeys(("cut", "drop_transposes", "narrow_channels", "resize_input", "strip_io"), "edits"),
    **dict.fromkeys(("Sweep", "sweep"), "sweeps"),
}

__all__ = [
    "Advice",
    "AdviceList",
    "Comparison",
    "Sweep",
    "advise",
    "compare",
    "cut",
    "drop_transposes",
    "narrow_channels",
    "resize_input",
    "run_vela",
    "strip_io",
    "sweep",
    "vela_args",
    "vela_available",
    "vela_command",
    "with_vela",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
