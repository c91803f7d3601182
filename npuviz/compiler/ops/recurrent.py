"""Recurrent operators."""

from dataclasses import dataclass

from npuviz.compiler.ir import Quantisation
from npuviz.compiler.ops.base import Activation, Op


@dataclass(frozen=True)
class Lstm(Op):
    """Ports: TFLite's 20 or 24, in its order; 18 and 19 are the output and cell state."""

    TYPE = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    state_ports = (18, 19)
    has_side_effects = True

    activation: Activation = "TANH"
    cell_clip: float = 0.0
    projection_clip: float = 0.0
    time_major: bool = False
    intermediates: tuple[Quantisation | None, ...] = ()
