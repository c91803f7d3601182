"""A target's few physical constants, fitted to measurements.

Near any set of constants, a time is close to a linear function of their slownesses: of the time that a byte,
a product or a call takes. So each round finds the slopes by compiling again with one constant changed, and
then solves on that linear model. It minimises the logarithms of the ratios, with each constant held towards
its present value, so that one measurement is enough and moves only what it has evidence for.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npuviz.analysis.measurements.measurement import LATENCY, NPU_CYCLES, Measurement, figure_cells
from npuviz.analysis.measurements.operators import NPU
from npuviz.compiler.ir import Array
from npuviz.compiler.targets import Target, get_target
from npuviz.compiler.targets.boards.file import board_text
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.errors import NpuvizError
from npuviz.formats import write_atomically
from npuviz.frozen import frozen
from npuviz.results import Result, Table
from npuviz.results.table import plain
from npuviz.text.labels import counted
from npuviz.text.tables import Grid, page_html, page_text


class _Constant(NamedTuple):
    spread: float
    """How far it is expected to be wrong, as a standard deviation of its logarithm."""
    power: int
    """Its slowness is the constant to this power."""
    least: float = 0.001
    most: float = 1000


# The MAC array is the same in every chip, so it is the last to be suspected.
_IN_THE_NPU = {
    "compute_speed": _Constant(0.08, -1),
    "sram_speed": _Constant(0.3, -1),
    "external_speed": _Constant(0.4, -1),
    "burst_waste": _Constant(1, 1, 0.02, 1),
}
_ON_THE_HOST = {
    "cpu_speed": _Constant(0.5, -1),
    "partition_us": _Constant(1, 1, 5, 1e7),
    "call_us": _Constant(1, 1, 5, 1e7),
}
CONSTANTS = _IN_THE_NPU | _ON_THE_HOST

_ROUNDS = 3
_STEP = 1.25
_SETTLED = 0.05
_ERRORS = (0.01, 0.03, 0.1, 0.2)
"""What may be left of a ratio after the fit. From 0.1 up, a measurement may also be an outlier."""
_WIDENINGS = {1: 0, 3: 2, 9: 4}
"""Factors on the spreads, for a board that is far from its description, and how unlikely each is."""
_FURTHEST = 20
"""A measurement further than this from its estimate is of something else."""


class Observation(NamedTuple):
    """A measured time, and which parts of an inference it covers."""

    result: Result
    name: str
    seconds: float
    npu: bool
    cpu_operators: tuple[int, ...] = ()
    hand_overs: bool = False
    call: bool = False

    def parts(self, result: Result) -> tuple[float, float, int]:
        """The seconds on the NPU and on the CPU, and the number of hand-overs."""
        return (
            self.npu * (result.npu_cycles or 0) / result.target.clock_hz,
            sum(result.operators[index].seconds or 0 for index in self.cpu_operators),
            self.hand_overs * sum(partition.device == "npu" for partition in result.partitions),
        )

    def estimate(self, result: Result) -> float:
        npu, cpu, hand_overs = self.parts(result)
        return (
            npu + cpu + hand_overs * result.target.handover_seconds + self.call * result.target.call_seconds
        )


class Linear(NamedTuple):
    """The estimates near one set of constants. `slopes` has a row for each, and a column per constant."""

    slownesses: Array
    estimates: Array
    slopes: Array


@frozen
class FittedFigure:
    model: str
    name: str
    measured_seconds: float
    before_seconds: float
    after_seconds: float


@frozen(eq=False, repr=False)
class Fit:
    target: Target
    """Its results say that it was fitted."""
    constants: Mapping[str, float]
    """The options that changed."""
    figures: Table[FittedFigure]

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a board file, whose path works wherever a target's name does."""
        if Path(path).suffix.lower() != ".ini":
            raise NpuvizError(f"The name of a board file must end in .ini, unlike {os.fspath(path)!r}.")
        write_atomically(path, board_text(self.target, Path(path).stem).encode())

    def to_dict(self) -> dict[str, Any]:
        return {"target": self.target.name, "constants": dict(self.constants), "figures": plain(self.figures)}

    def __repr__(self) -> str:
        return page_text(self._page())

    def _repr_html_(self) -> str:
        return page_html(self._page())

    def _page(self) -> Iterator[str | Grid]:
        changes = ", ".join(f"{name}={value:g}" for name, value in self.constants.items())
        yield f"{self.target.name}, {self.target.accuracy}: {changes or 'no constant changed'}."
        rows = [
            (
                *(each.model, each.name),
                *figure_cells(LATENCY, each.measured_seconds, each.before_seconds),
                *figure_cells(LATENCY, each.measured_seconds, each.after_seconds)[1:],
            )
            for each in self.figures
        ]
        yield Grid(("model", "", "measured", "before", "ratio", "after", "ratio"), rows, range(2, 7))
        yield "These are the times that it was fitted to. Expect larger errors on other models."


def fit(measurements: Sequence[Measurement]) -> Fit:
    target = _common_target(measurements)
    observed = [each for measurement in measurements for each in observations(measurement)]
    for each in observed:
        estimate = each.estimate(each.result)
        if not 1 / _FURTHEST < estimate / each.seconds < _FURTHEST:
            measured, estimated, _ = figure_cells(LATENCY, each.seconds, estimate)
            raise NpuvizError(
                f"The {each.name} of {each.result.model.name} is {measured}, and its estimate {estimated}: "
                "too far apart to fit. Check the unit, the model and the target."
            )
    constants = _fitted_constants(target, observed)
    fitted = get_target(target, **constants, fitted=counted(len(measurements), "measurement"))
    after = recompiled(observed, fitted)
    figures = (
        FittedFigure(
            each.result.model.name, each.name, each.seconds, each.estimate(each.result), each.estimate(new)
        )
        for each, new in zip(observed, after, strict=True)
    )
    return Fit(fitted, constants, Table(figures))


def _common_target(measurements: Sequence[Measurement]) -> Target:
    for each in measurements:
        if not isinstance(each, Measurement):
            raise NpuvizError(f"fit takes the results of nv.measure, not a {type(each).__name__}.")
    first, *others = (each.result.target for each in measurements)
    if not isinstance(first.cost, EthosUCost):
        raise NpuvizError(f"Only an Ethos-U or one of its boards can be fitted, and {first.name} is neither.")
    for other in others:
        if (other.name, other.parameters) != (first.name, first.parameters):
            raise NpuvizError(
                f"A fit is for one target, but the measurements are on {first!r} and {other!r}."
            )
    return first


def observations(measurement: Measurement) -> list[Observation]:
    result, found = measurement.result, []
    if result.npu_cycles is None:
        raise NpuvizError(f"{result.model.name} has no estimate on {result.target.name}, so nothing to fit.")
    figures = {figure.name: figure.measured for figure in measurement.figures}
    paired = [row for row in measurement.operators if row.ratio]
    if NPU_CYCLES in figures:
        found.append(Observation(result, "NPU time", figures[NPU_CYCLES] / result.target.clock_hz, npu=True))
    if seconds := sum(row.measured_seconds or 0 for row in paired if row.type == NPU):
        found.append(Observation(result, "NPU partitions' time", seconds, npu=True, hand_overs=True))
    if on_cpu := [row for row in paired if row.type != NPU]:
        seconds = sum(row.measured_seconds or 0 for row in on_cpu)
        indices = tuple(index for row in on_cpu for index in row.operators)
        found.append(Observation(result, "CPU time", seconds, npu=False, cpu_operators=indices))
    # The whole would blame the constants for operators that are not estimated, or that ran elsewhere.
    if LATENCY in figures and len(paired) == len(measurement.operators) and not result.latency_is_partial:
        indices = tuple(row.index for row in result.operators if row.placement == "cpu")
        found.append(
            Observation(result, LATENCY, figures[LATENCY], True, indices, hand_overs=True, call=True)
        )
    if not found:
        raise NpuvizError(
            f"The time of {result.model.name} includes operators that npuviz has no estimate for. "
            "Fit to its NPU cycles, or to a log with a time for each operator."
        )
    return found


def recompiled(observed: Sequence[Observation], target: Target) -> list[Result]:
    results = {
        result: result.recompiled(target=target) for result in dict.fromkeys(o.result for o in observed)
    }
    return [results[each.result] for each in observed]


def _fitted_constants(target: Target, observed: Sequence[Observation]) -> dict[str, float]:
    measured, changed = np.array([each.seconds for each in observed]), dict[str, float]()
    for _ in range(_ROUNDS):
        linear = linearised(get_target(target, **changed), observed)
        changed = solved(target, linear, measured)
        moves = linear.slopes * (_slownesses(get_target(target, **changed)) - linear.slownesses)
        if (abs(moves).sum(axis=1) < _SETTLED * linear.estimates).all():
            break
    return changed


def _slownesses(target: Target) -> Array:
    assert isinstance(target.cost, EthosUCost)
    values = vars(target.cost.constants)
    return np.array([float(values[name]) ** constant.power for name, constant in CONSTANTS.items()])


def linearised(target: Target, observed: Sequence[Observation]) -> Linear:
    slownesses, results = _slownesses(target), recompiled(observed, target)
    npu, cpu, hand_overs = np.array([each.parts(new) for each, new in zip(observed, results, strict=True)]).T
    slopes = []
    for (name, constant), slowness in zip(_IN_THE_NPU.items(), slownesses, strict=False):
        slower = max(slowness * _STEP, slowness + (constant.power > 0) * (_STEP - 1))
        again = recompiled(observed, get_target(target, **{name: slower**constant.power}))
        changed = np.array([each.parts(new)[0] for each, new in zip(observed, again, strict=True)])
        slopes.append(np.maximum(changed - npu, 0) / (slower - slowness))
    slopes += [cpu * target.host.speed, hand_overs / 1e6, np.array([each.call / 1e6 for each in observed])]
    estimates = np.array([each.estimate(new) for each, new in zip(observed, results, strict=True)])
    return Linear(slownesses, estimates, np.column_stack(slopes))


def solved(target: Target, linear: Linear, measured: Array) -> dict[str, float]:
    """The constants that differ from those of `target`, by damped Gauss-Newton steps on their logarithms."""
    spreads, powers, least, most = np.array(list(CONSTANTS.values()), float).T
    start = np.maximum(_slownesses(target), least)
    highest = np.maximum(np.log(most / start), 0)

    def at(moves: Array) -> tuple[Array, Array]:
        """The logarithms of the ratios, and their derivatives."""
        slownesses = start * np.exp(moves)
        estimates = linear.estimates + linear.slopes @ (slownesses - linear.slownesses)
        estimates = np.maximum(estimates, linear.estimates / 10)
        return np.log(measured / estimates), linear.slopes * slownesses / estimates[:, None]

    moves = np.zeros(len(start))
    error, widening = _likeliest(*at(moves), spreads)
    holds = (spreads * widening) ** -2
    for _ in range(200):
        misses, jacobian = at(moves)
        # Student's weights, so that a measurement that nothing explains does not pull the others off.
        weights = 4 / (3 * error**2 + misses**2 * (error >= 0.1))
        pulls = jacobian.T @ (weights * misses)
        jacobian = jacobian * ((moves < highest) | (pulls < 0))  # One at its limit leaves it to the others.
        normal = jacobian.T @ (jacobian * weights[:, None]) + np.diag(holds)
        step = np.linalg.solve(normal, jacobian.T @ (weights * misses) - moves * holds)
        moves = np.clip(moves + np.clip(step / 2, -0.25, 0.25), -5, highest)
    values = (start * np.exp(moves)) ** powers
    return {
        name: float(f"{value:.3g}")
        for name, value, move in zip(CONSTANTS, values, moves, strict=True)
        if abs(move) > 0.005
    }


def _likeliest(misses: Array, jacobian: Array, spreads: Array) -> tuple[float, float]:
    """The error and the widening under which these misses are most probable.

    Measurements that agree with each other are then met closely, and ones that do not are averaged.
    """

    def surprise(choice: tuple[float, float]) -> float:
        error, widening = choice
        scaled = jacobian * spreads * widening
        covariance = scaled @ scaled.T + error**2 * np.eye(len(misses))
        distance = misses @ np.linalg.solve(covariance, misses)
        return float(distance + np.linalg.slogdet(covariance)[1] + _WIDENINGS[int(widening)])

    return min(product(_ERRORS if len(misses) > 1 else _ERRORS[:1], _WIDENINGS), key=surprise)
