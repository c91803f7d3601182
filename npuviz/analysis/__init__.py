"""Advice, comparisons and sweeps, the edits that they try, and the real Vela beside them."""

from npuviz.analysis.vela import run_vela, vela_args, vela_available, vela_command, with_vela

__all__ = ["run_vela", "vela_args", "vela_available", "vela_command", "with_vela"]
