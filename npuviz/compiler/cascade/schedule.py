"""A whole schedule: a plan for each step, and an address for every buffer.

The plans AB and C make two steps. `x` and the rolling buffer of `a` live in step 0, `b` in both, and `y`
in step 1, where it can take the address that `x` had.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from npuviz.compiler.cascade.allocation import THOROUGH, Allocation, LiveRange, PackingEffort, allocate
from npuviz.compiler.cascade.cost import CostTables
from npuviz.compiler.cascade.parts import Part
from npuviz.compiler.cascade.plan import Plan, pareto, plan_builder, ring_bytes
from npuviz.compiler.cascade.storage import Homes, PartSequence, Storage
from npuviz.compiler.cascade.stripes import UNCUT, WHOLE, Banding, Cut, Striping, make_banding
from npuviz.compiler.ir import Shape, Tensor
from npuviz.compiler.program.commands import Action
from npuviz.compiler.program.layout import DEPTH, HEIGHT, WIDTH
from npuviz.compiler.program.weights import WeightStream
from npuviz.compiler.stripes.config import whole_numbers
from npuviz.compiler.targets.memory import MemoryName
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen
from npuviz.text.units import round_up

Use = Literal["whole", "overlap", "rolling", "weights", "staging", "scratch"]


@frozen
class Constants:
    """Where weights and other constants lie. It is the same for every schedule."""

    addresses: Mapping[Tensor | WeightStream, int]
    sizes: Mapping[Tensor | WeightStream, int]
    readers: Mapping[Tensor | WeightStream, list[Part]]
    size: int


def place_constants(parts: Iterable[Part], alignment: int) -> Constants:
    readers: dict[Tensor | WeightStream, list[Part]] = {}
    for part in parts:
        for read in part.reads:
            if read.tensor.is_constant:
                readers.setdefault(read.tensor, []).append(part)
        if part.weights:
            readers.setdefault(part.weights, []).append(part)
    addresses, sizes, end = {}, {}, 0
    for constant in readers:
        addresses[constant] = end
        sizes[constant] = round_up(
            constant.nbytes if isinstance(constant, Tensor) else constant.size, alignment
        )
        end += sizes[constant]
    return Constants(addresses, sizes, readers, end)


class Claim(NamedTuple):
    """A need for bytes. What it holds is a storage, an overlap, or the index of the part that it serves."""

    use: Use
    holds: Hashable
    live_range: LiveRange


class PlacedBuffer(NamedTuple):
    use: Use
    holds: Hashable
    memory: MemoryName
    address: int
    size: int
    first_step: int
    last_step: int


@frozen(eq=False)
class Schedule:
    """Plans that cover all the parts in order. Addresses are worked out when first asked for."""

    plans: tuple[Plan, ...]
    """One for each step."""
    homes: Homes
    costs: CostTables
    constants: Constants
    effort: PackingEffort
    working_buffers: dict[Hashable, list[tuple[Use, Hashable, int]]] = field(default_factory=dict)
    """A cache that the schedules of a frontier share, as they share most of their plans."""
    encoded_bytes: Mapping[Action, int] = field(default_factory=dict)
    """The sizes of weight buffers, where a real encoder has replaced the plans' estimates."""

    @property
    def sequence(self) -> PartSequence:
        return self.homes.sequence

    @cached_property
    def cycles(self) -> int:
        return sum(plan.cycles for plan in self.plans)

    @cached_property
    def sram_bytes(self) -> int:
        return self.memory_bytes("sram")

    def planned_bytes(self, name: MemoryName) -> int:
        """The tensors and buffers that have addresses in the compiled file."""
        if name == "sram":
            return self._sram[1].size
        return self._spilled[1].size if self.costs.memory.arena.name == name else 0

    def memory_bytes(self, name: MemoryName) -> int:
        memory = self.costs.memory
        constants = self.constants.size if memory.constants.name == name else 0
        scratch = max(self._scratch_above.values(), default=0) if memory.arena.name == name else 0
        return constants + self.planned_bytes(name) + scratch

    @property
    def arena_start(self) -> int:
        memory = self.costs.memory
        return self.constants.size if memory.constants.name == memory.arena.name else 0

    @cached_property
    def step_of(self) -> list[int]:
        """By part. One more entry gives the last step, for what outlives all the parts."""
        steps = [step for step, plan in enumerate(self.plans) for _ in plan.members]
        return [*steps, max(len(self.plans) - 1, 0)]

    def weight_buffers(self, plan: Plan) -> dict[int, int]:
        sizes = plan.weight_buffers().items()
        return {index: self.encoded_bytes.get(plan.part(index).action, size) for index, size in sizes}

    @cached_property
    def buffers(self) -> tuple[PlacedBuffer, ...]:
        """All but the constants, which come first in their memory."""
        arena = self.costs.memory.arena.name
        memories: list[tuple[MemoryName, int, tuple[list[list[Claim]], Allocation]]] = [
            ("sram", 0, self._sram),
            (arena, self.arena_start, self._spilled),
        ]
        placed = tuple(
            PlacedBuffer(use, holds, name, start + address + live_range.offset, *live_range[1:])
            for name, start, (groups, allocation) in memories
            for group, address in zip(groups, allocation.addresses, strict=True)
            for use, holds, live_range in group
        )
        top = self.arena_start + self.planned_bytes(arena)
        return placed + tuple(
            PlacedBuffer("scratch", index, arena, top, size, self.step_of[index], self.step_of[index])
            for index, size in self._scratch_above.items()
        )

    @cached_property
    def _scratch_above(self) -> dict[int, int]:
        """By part. The runtime places a CPU kernel's scratch itself, at worst above all that was planned."""
        parts = enumerate(self.sequence.parts)
        return {index: part.scratch_bytes for index, part in parts if part.scratch_bytes}

    @cached_property
    def _sram(self) -> tuple[list[list[Claim]], Allocation]:
        groups = _tensor_claims(
            self.plans, {s: steps for s, steps in self._lifetimes.items() if self.homes.holds(s)}
        )
        groups += [
            [Claim(use, holds, LiveRange(0, size, step, step))]
            for step, plan in enumerate(self.plans)
            for use, holds, size in self._working_buffers(plan)
        ]
        return self._allocated(groups)

    def _working_buffers(self, plan: Plan) -> list[tuple[Use, Hashable, int]]:
        """Those that live only in the plan's own step, with their sizes."""
        known, key = {} if self.encoded_bytes else self.working_buffers, (plan.identity, plan.staging_bytes)
        if key not in known:
            alignment, rings = self.costs.memory.alignment, plan.rings().items()
            known[key] = [
                ("rolling", storage, ring_bytes(storage, shape, alignment)) for storage, shape in rings
            ]
            for index, size in self.weight_buffers(plan).items():
                known[key] += [("weights", index, size)] * plan.weight_copies
            if plan.staging_bytes:
                known[key].append(("staging", plan.last, plan.staging_bytes))
        return known[key]

    @cached_property
    def _spilled(self) -> tuple[list[list[Claim]], Allocation]:
        spilled = {s: steps for s, steps in self._lifetimes.items() if not self.homes.holds(s)}
        return self._allocated(_tensor_claims((), spilled))

    def _allocated(self, groups: list[list[Claim]]) -> tuple[list[list[Claim]], Allocation]:
        return groups, allocate([[claim.live_range for claim in group] for group in groups], self.effort)

    @cached_property
    def _lifetimes(self) -> dict[Storage, tuple[int, int]]:
        """The first and last step of each storage that exists whole."""
        step_of, lifetimes = self.step_of, {}
        for storage in self.sequence.storages:
            first, last = step_of[max(storage.first, 0)], step_of[storage.last]
            if (
                first < last
                or not self.plans
                or not self.plans[first].striping.rolls(storage, self.plans[first].first)
            ):
                lifetimes[storage] = first, last
        return lifetimes


def _tensor_claims(plans: Sequence[Plan], lifetimes: Mapping[Storage, tuple[int, int]]) -> list[list[Claim]]:
    """A group for each tensor, which the tensors that overwrite it join."""
    overlaps = [(step, plan.overlap) for step, plan in enumerate(plans) if plan.overlap]
    overwritten = {overlap.source: (step, overlap) for step, overlap in overlaps}
    overwriting = {overlap.output for _, overlap in overlaps}
    groups = []
    for head, (first, _) in lifetimes.items():
        if head in overwriting:
            continue
        storage, offset, claims = head, 0, []
        while storage in overwritten:
            step, overlap = overwritten[storage]
            if first < step:
                claims.append(Claim("whole", storage, LiveRange(offset, storage.size, first, step - 1)))
            offset -= 0 if overlap.moves_input else overlap.shift
            claims.append(Claim("overlap", overlap, LiveRange(offset, overlap.size, step, step)))
            storage, first = overlap.output, step + 1
        if first <= lifetimes[storage][1]:
            claims.append(
                Claim("whole", storage, LiveRange(offset, storage.size, first, lifetimes[storage][1]))
            )
        groups.append([_raised(claim, -offset) for claim in claims] if offset else claims)
    return groups


def _raised(claim: Claim, by: int) -> Claim:
    return claim._replace(live_range=claim.live_range._replace(offset=claim.live_range.offset + by))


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
    recompute = old.striping.recompute
    if buffering is not None:
        recompute = choose("buffering", buffering, ("rolling", "recompute")) == "recompute"
    stripe = _checked_shape(old, shape)
    striping = Striping(
        old.striping.sequence, old.striping.members, [_stripe_height(old, stripe, recompute)], recompute
    )
    builder = plan_builder(
        striping, old.first, _banding(striping, old.first, stripe), old.homes, schedule.costs
    )

    options = list(builder.options())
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
    plan = builder.plan(pareto(alike or options)[0])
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


def _stripe_height(plan: Plan, stripe: Shape, recompute: bool) -> float:
    sink = plan.part(plan.last)
    rows = stripe[HEIGHT] if sink.striped else sink.rows
    if rows == 1 and sink.striped and not recompute:
        return min(plan.stripe_height, 1)
    return WHOLE if rows == sink.rows else rows


def _banding(striping: Striping, first: int, stripe: Shape) -> Banding:
    sink = striping.sequence.parts[striping.last]
    cuts = [Cut(DEPTH, stripe[-1])] if stripe[-1] < sink.shape[-1] else []
    if sink.striped and stripe[WIDTH] < sink.shape[WIDTH]:
        cuts.append(Cut(WIDTH, stripe[WIDTH]))
    if len(cuts) > 1:
        raise NpuvizError("A stripe can be cut in width or in depth, but not in both.")
    if not cuts:
        return UNCUT
    banding = make_banding(striping, first, cuts[0])
    if banding is None:
        rule = (
            "keep channels apart, in whole weight groups" if cuts[0].axis == DEPTH else "keep columns apart"
        )
        raise NpuvizError(
            f"This cascade cannot run in stripes of {stripe}: all its parts would have to {rule}."
        )
    return banding


def with_encoded_weights(schedule: Schedule, encoded_bytes: Mapping[Action, int]) -> Schedule:
    """Allocated again with weight buffers of their real sizes, as far as that takes no more SRAM.

    A buffer that must keep its planned size may be too small. Those weights are then read without it.
    """
    resized = replace(schedule, encoded_bytes=encoded_bytes, effort=THOROUGH)
    if resized.sram_bytes <= schedule.sram_bytes:
        return resized
    sizes = dict(encoded_bytes)
    for plan in schedule.plans:
        planned, real = schedule.weight_buffers(plan), resized.weight_buffers(plan)
        growth = (sum(real.values()) - sum(planned.values())) * plan.weight_copies
        if plan.sram_bytes + growth > schedule.planned_bytes("sram"):
            sizes |= {plan.part(index).action: min(size, real[index]) for index, size in planned.items()}
    resized = replace(resized, encoded_bytes=sizes)
    return resized if resized.sram_bytes <= schedule.sram_bytes else schedule
