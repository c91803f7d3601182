"""Why an operator loses accuracy, and what would help. The first rule to find its cause wins."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from npuviz.analysis.advice import structure
from npuviz.analysis.quantisation.tally import Tally, decibels
from npuviz.compiler import ops
from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.ops.arithmetic.encoding import is_quantised, real_bounds, scale_of
from npuviz.frozen import frozen

HEALTHY_DB = 30.0
"""A well calibrated 8-bit layer reaches 30 to 45 dB by itself."""

_MOST_FINDINGS = 5
# A range this many times wider than another costs that one two bits.
_UNLIKE = 4
_SHARE_OF_OUTLIERS = 0.02
_FEWEST_CHANNELS = 4
_FEWEST_VALUES_A_CHANNEL = 4
_IN_16_BITS = "quantise with 16-bit activations"


@frozen
class Finding:
    index: int
    type: str
    snr_db: float
    """The operator's own; for `concatenation` and `outlier`, that of the values which are crowded out."""
    cause: str
    """One of "weights", "narrow", "concatenation", "outlier", "wide", "fixed" or "rounding"."""
    why: str
    remedy: str
    code: str | None
    """A line that makes the edit in `remedy`, given `nv` and `model`."""

    _SHOWN = ("index", "type", "snr_db", "cause")


class _Diagnosis(NamedTuple):
    name: str
    snr_db: float
    why: str
    remedy: str
    code: str | None = None


def findings(graph: Graph, tallies: Mapping[Tensor, Tally]) -> list[Finding]:
    """The operators that add the most noise, worst first. The worst is named even if it is healthy."""
    doctor, worst = _Doctor(graph, tallies), dict[int, Finding]()
    causes = [(tally.node, doctor.cause(tally)) for tally in tallies.values() if tally.own_noise.any()]
    for node, cause in sorted(causes, key=lambda pair: pair[1].snr_db):
        if len(worst) == _MOST_FINDINGS or (worst and cause.snr_db >= HEALTHY_DB):
            break
        index = node.sources[0]
        found = Finding(index, graph.operators[index].type, cause.snr_db, cause.name, *cause[2:])
        worst.setdefault(index, found)
    return list(worst.values())


class _Doctor:
    def __init__(self, graph: Graph, tallies: Mapping[Tensor, Tally]) -> None:
        self._graph, self._tallies = graph, tallies
        self._tail = structure.tail(graph)

    def cause(self, tally: Tally) -> _Diagnosis:
        rules: list[Callable[[Tally], _Diagnosis | None]] = [_weights]
        if is_quantised(tally.tensor):
            rules += [_narrow, self._concatenation, self._fixed, _wide, _outlier]
        return next(filter(None, (rule(tally) for rule in rules)), None) or _rounding(tally)

    def _concatenation(self, tally: Tally) -> _Diagnosis | None:
        """Either the concatenation rescales its parts, or it makes those before it write on its scale."""
        source = tally.node.input() if isinstance(tally.node.op, ops.Quantize) else None
        if source and is_quantised(source) and scale_of(source) * 2 > scale_of(tally.tensor):
            return None  # The scale was as coarse before.
        if isinstance(tally.node.op, ops.Concatenation):
            part = min(_parts(tally.node), key=tally.own_snr_db)
            snr_db, span, joins = tally.own_snr_db(part), tally.span(part), [tally.node]
        else:
            snr_db, span, joins = tally.own_snr_db(), tally.span(), self._joins_on_its_scale(tally.tensor)
        for join in joins:
            whole = self._tallies[join.output].span() if join.output in self._tallies else span
            if _width(whole) >= _UNLIKE * _width(span) > 0:
                why = (
                    f"The concatenation #{join.sources[0]} puts values from {_text(span)} on one scale with "
                    f"values from {_text(whole)}, which leaves the former {_steps(span, tally.tensor)}."
                )
                return _Diagnosis("concatenation", snr_db, why, *self._parting(tally.node, join))
        return None

    def _joins_on_its_scale(self, start: Tensor) -> list[Node]:
        joins, reached = [], [start]
        for tensor in reached:
            for node in (port.node for port in self._graph.consumers(tensor)):
                moves = node.op.carries_quantisation and node.outputs
                if moves and node.output.quantisation == start.quantisation and node.output not in reached:
                    reached.append(node.output)
                    joins += [node] * isinstance(node.op, ops.Concatenation)
        return joins

    def _parting(self, node: Node, join: Node) -> tuple[str, str | None]:
        if join not in self._tail:
            return f"Bring its parts to similar ranges in the network, or {_IN_16_BITS}.", None
        if node in self._tail:
            remedy = f"Cut the model before #{node.sources[0]}, and do the rest in the application, in float."
            return remedy, self._cut_before(node)
        remedy = (
            "Export the parts as separate outputs, as this line cuts them, and quantise again. "
            f"A cut of the quantised file is not enough: #{node.sources[0]} keeps the shared scale."
        )
        return remedy, self._cut_before(join)

    def _fixed(self, tally: Tally) -> _Diagnosis | None:
        node, tensor = tally.node, tally.tensor
        if tensor.dtype not in getattr(node.op, "fixed_quantisation", ()):
            return None
        why = (
            f"{node.type} always writes {_text(real_bounds(tensor))} in steps of {scale_of(tensor):.3g}, "
            f"and a typical value here is {_typical(tally):.2g}."
        )
        if node not in self._tail:
            return _Diagnosis("fixed", tally.own_snr_db(), why, f"If small values matter, {_IN_16_BITS}.")
        remedy = (
            "If small values matter, cut the model before it, and do the rest in the application, in float."
        )
        return _Diagnosis("fixed", tally.own_snr_db(), why, remedy, self._cut_before(node))

    def _cut_before(self, node: Node) -> str | None:
        ends = structure.outputs_without(self._graph, structure.with_descendants(self._graph, [node]))
        return f"nv.cut(model, {structure.places(self._graph, ends)!r})" if ends else None


def _weights(tally: Tally) -> _Diagnosis | None:
    if tally.weight_noise is None or tally.weight_noise * 2 < tally.own_noise.sum():
        return None
    weights = tally.node.input(1).quantisation if tally.node.op.weight_ports else None
    one_scale = weights is not None and not weights.per_channel and len(tally.signal) > 1
    snr_db = decibels(tally.signal.sum(), tally.weight_noise)
    why = f"Its rounded weights alone give {snr_db:.1f} dB{', with one scale for all channels' * one_scale}."
    remedy = "Quantise the weights per channel." if one_scale else "Train with quantisation in the loop."
    return _Diagnosis("weights", tally.own_snr_db(), why, remedy)


def _narrow(tally: Tally) -> _Diagnosis | None:
    if tally.clipping_noise * 2 < tally.own_noise.sum():
        return None
    why = (
        f"Its range is too narrow: it holds {_text(real_bounds(tally.tensor))}, its values reach from "
        f"{_text(tally.span())}, and {tally.saturated / tally.count:.2%} of them are clipped."
    )
    remedy = (
        "Calibrate again with data like these inputs, and check that their pixel range or scaling is right."
    )
    return _Diagnosis("narrow", tally.own_snr_db(), why, remedy)


def _wide(tally: Tally) -> _Diagnosis | None:
    held, used = real_bounds(tally.tensor), tally.span()
    # A 16-bit range is symmetric, so values of one sign never fill more than half.
    if _width(held) < _UNLIKE * _width(used) * tally.tensor.itemsize:
        return None
    why = (
        f"Its range is too wide: it holds {_text(held)}, and its values, from {_text(used)}, "
        f"use {_steps(used, tally.tensor)}."
    )
    return _Diagnosis("wide", tally.own_snr_db(), why, _narrowing(tally.node, held))


def _narrowing(node: Node, held: tuple[float, float]) -> str:
    """Another calibration does not help where the range was never chosen for these values."""
    if node.type == "AVERAGE_POOL_2D" and node.input().quantisation == node.output.quantisation:
        return (
            "This pool must keep its input's scale, and averages are smaller than their inputs. "
            "For a whole image, use a MEAN, which has a scale of its own."
        )
    if getattr(node.op, "activation", None) in ("RELU", "RELU6") and -held[0] * 2 > _width(held):
        return "Most of the range is below zero, which its ReLU never gives. Calibrate after the ReLU."
    return (
        "If these inputs are typical, a few unusual ones set the range: calibrate again without them, "
        "or by a percentile in place of the extremes."
    )


def _outlier(tally: Tally) -> _Diagnosis | None:
    channels = len(tally.signal)
    if channels < _FEWEST_CHANNELS or tally.tensor.size < channels * _FEWEST_VALUES_A_CHANNEL:
        return None
    # Elsewhere the last axis may count positions, as a detector's does after its reshapes.
    op = tally.node.op
    if not op.weight_ports and (tally.tensor.rank != 4 or isinstance(op, ops.Concatenation | ops.Quantize)):
        return None
    order = np.argsort(-np.maximum(tally.highs, -tally.lows))
    count = max(round(channels * _SHARE_OF_OUTLIERS), 1)
    rest, widest = order[count:], order[:1]
    if not _width(tally.span(widest)) >= _UNLIKE * _width(tally.span(rest)) > 0:
        return None
    why = (
        f"One outlying channel, {widest[0]}, reaches from {_text(tally.span(widest))} and sets the scale. "
        f"{len(rest)} others lie within {_text(tally.span(rest))}, which is "
        f"{_steps(tally.span(rest), tally.tensor)}."
    )
    remedy = (
        "Equalise the channels before quantising: divide that channel's weights and bias, and multiply the "
        f"next layer's to match. Or bound it with ReLU6, or {_IN_16_BITS}."
    )
    return _Diagnosis("outlier", tally.own_snr_db(rest), why, remedy)


def _rounding(tally: Tally) -> _Diagnosis:
    snr_db = tally.own_snr_db()
    if snr_db >= HEALTHY_DB:
        return _Diagnosis("rounding", snr_db, "This is ordinary rounding: no layer stands out.", "")
    if not is_quantised(tally.tensor):
        why = "It takes float data, and rounds it to 8 bits as it runs."
        return _Diagnosis("rounding", snr_db, why, "Keep its weights in float, or quantise the whole model.")
    why = (
        f"It holds {_text(real_bounds(tally.tensor))}, and most of its values are small: a typical one, "
        f"{_typical(tally):.2g}, is {_typical(tally) / scale_of(tally.tensor):.1f} steps."
    )
    remedy = f"Calibrate by a percentile in place of the extremes, or {_IN_16_BITS}."
    return _Diagnosis("rounding", snr_db, why, remedy)


def _parts(join: Node) -> Iterator[slice]:
    for box in join.op.boxes(join):
        if span := box[join.op.axis]:
            yield slice(span.start, span.stop)


def _typical(tally: Tally) -> float:
    """The root mean square."""
    return float(np.sqrt(tally.signal.sum() / tally.count))


def _width(span: tuple[float, float]) -> float:
    return span[1] - span[0]


def _text(span: tuple[float, float]) -> str:
    return f"{span[0]:.3g} to {span[1]:.3g}"


def _steps(span: tuple[float, float], tensor: Tensor) -> str:
    return f"{int(_width(span) / scale_of(tensor)) + 1:,} of {1 << 8 * tensor.itemsize:,} levels"
