"""Running Arm's Vela compiler, to set its figures beside npuviz's."""

from npuviz.analysis.vela.command import vela_args, vela_command
from npuviz.analysis.vela.process import vela_available
from npuviz.analysis.vela.runner import run_vela, with_vela

__all__ = ["run_vela", "vela_args", "vela_available", "vela_command", "with_vela"]
