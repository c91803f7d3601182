"""Costing a cascade whose stripe shape and buffering the user has fixed."""

from collections.abc import Sequence
from dataclasses import replace

from npuviz.compiler.cascade.bands import UNCUT, Banding, Cut, make_banding
from npuviz.compiler.cascade.frontier import pareto
from npuviz.compiler.cascade.parts import DEPTH, HEIGHT, WIDTH
from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.schedule import Schedule
from npuviz.compiler.cascade.search import costed
from npuviz.compiler.cascade.walk import WHOLE, Walk
from npuviz.compiler.ir import Shape
from npuviz.compiler.stripes.config import whole_numbers
from npuviz.errors import NpuvizError, choose


def stripe_shape(plan: Plan) -> Shape:
    """The shape of a full stripe of the last part's output."""
    sink, band = plan.part(plan.last), plan.bands(plan.last)[0]
    return tuple(map(len, sink.region(range(max(plan.heights(plan.last))), band.columns, band.channels)))


def fix_cascade(
    schedule: Schedule,
    step: int,
    shape: Sequence[int] | int | None,
    buffering: str | None,
    weights: str | None,
) -> Schedule:
    """The schedule with one step's plan replaced. What is None stays as it is."""
    old = schedule.plans[step]
    recompute = old.walk.recompute
    if buffering is not None:
        recompute = choose("buffering", buffering, ("rolling", "recompute")) == "recompute"
    stripe = _checked_shape(old, shape)
    walk = Walk(old.walk.chain, old.walk.members, [_pace(old, stripe, recompute)], recompute)
    costing = costed(walk, old.first, _banding(walk, old.first, stripe), old.residency, schedule.prices)

    options = list(costing.options())
    offered = list(dict.fromkeys(option.weights for option in options))
    mode = (
        old.weights
        if weights is None
        else choose("weight buffering", weights, ("streamed", "single", "double"))
    )
    if mode not in offered and weights is not None:
        raise NpuvizError(f"With these stripes the weights can be {' or '.join(offered)}, but not {mode}.")
    options = [option for option in options if option.weights == mode or mode not in offered]
    alike = [option for option in options if (option.overlap is None) == (old.overlap is None)]
    plan = costing.plan(pareto(alike or options)[0])
    return replace(schedule, plans=(*schedule.plans[:step], plan, *schedule.plans[step + 1 :]))


def _checked_shape(plan: Plan, shape: Sequence[int] | int | None) -> Shape:
    current, output = stripe_shape(plan), plan.part(plan.last).shape
    if shape is None:
        return current
    if isinstance(shape, int):
        shape = (current[0], shape, *current[HEIGHT + 1 :])
    stripe = whole_numbers("stripe_shape", shape)
    if len(stripe) != len(output) or min(stripe) < 1:
        raise NpuvizError(
            f"A stripe of this cascade has {len(output)} positive sizes, such as {current}, not {stripe}."
        )
    stripe = tuple(map(min, stripe, output))
    if not plan.part(plan.last).striped and stripe[:-1] != output[:-1]:
        raise NpuvizError(f"This cascade's output, {output}, can be cut only along its last axis.")
    return stripe


def _pace(plan: Plan, stripe: Shape, recompute: bool) -> float:
    sink = plan.part(plan.last)
    rows = stripe[HEIGHT] if sink.striped else sink.rows
    if rows == 1 and sink.striped and not recompute:
        return min(plan.pace, 1)
    return WHOLE if rows == sink.rows else rows


def _banding(walk: Walk, first: int, stripe: Shape) -> Banding:
    sink = walk.chain.parts[walk.last]
    cuts = [Cut(DEPTH, stripe[-1])] if stripe[-1] < sink.shape[-1] else []
    if sink.striped and stripe[WIDTH] < sink.shape[WIDTH]:
        cuts.append(Cut(WIDTH, stripe[WIDTH]))
    if len(cuts) > 1:
        raise NpuvizError("A stripe can be cut in width or in depth, but not in both.")
    if not cuts:
        return UNCUT
    banding = make_banding(walk, first, cuts[0])
    if banding is None:
        rule = (
            "keep channels apart, in whole weight groups" if cuts[0].axis == DEPTH else "keep columns apart"
        )
        raise NpuvizError(
            f"This cascade cannot run in stripes of {stripe}: all its parts would have to {rule}."
        )
    return banding
