"""A whole schedule: a plan for each step, and an address for every buffer."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from npuviz.compiler.cascade.allocation import Allocation, Block, Effort, allocate
from npuviz.compiler.cascade.constants import Constants
from npuviz.compiler.cascade.plan import Plan, ring_bytes
from npuviz.compiler.cascade.prices import Prices
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Chain, Storage
from npuviz.compiler.targets.memory import MemoryName
from npuviz.frozen import frozen

Use = Literal["whole", "overlap", "rolling", "weights", "staging"]


class Claim(NamedTuple):
    """A need for bytes. What it holds is a storage, an overlap, or the index of the part that it serves."""

    use: Use
    holds: Hashable
    block: Block


class Buffer(NamedTuple):
    use: Use
    holds: Hashable
    memory: MemoryName
    address: int
    size: int
    first_step: int
    last_step: int


@frozen(eq=False)
class Schedule:
    plans: tuple[Plan, ...]
    """One for each step."""
    residency: Residency
    prices: Prices
    constants: Constants
    effort: Effort

    @property
    def chain(self) -> Chain:
        return self.residency.chain

    @cached_property
    def cycles(self) -> int:
        return sum(plan.cycles for plan in self.plans)

    @property
    def sram_bytes(self) -> int:
        return self._sram[1].size

    def memory_bytes(self, name: MemoryName) -> int:
        memory = self.prices.memory
        if name == "sram":
            return self.sram_bytes
        constants = self.constants.size if memory.constants.name == name else 0
        return constants + (self._spilled[1].size if memory.arena.name == name else 0)

    @cached_property
    def buffers(self) -> tuple[Buffer, ...]:
        """All but the constants, which come first in their memory."""
        arena = self.prices.memory.arena.name
        base = self.constants.size if self.prices.memory.constants.name == arena else 0
        memories: list[tuple[MemoryName, int, tuple[list[list[Claim]], Allocation]]] = [
            ("sram", 0, self._sram),
            (arena, base, self._spilled),
        ]
        return tuple(
            Buffer(use, holds, name, start + address + block.offset, *block[1:])
            for name, start, (groups, allocation) in memories
            for group, address in zip(groups, allocation.addresses, strict=True)
            for use, holds, block in group
        )

    @cached_property
    def _sram(self) -> tuple[list[list[Claim]], Allocation]:
        groups = _tensor_claims(
            self.plans, {s: steps for s, steps in self._lifetimes.items() if self.residency.holds(s)}
        )
        alignment = self.prices.memory.alignment
        groups += [
            [claim]
            for step, plan in enumerate(self.plans)
            for claim in _working_claims(plan, step, alignment)
        ]
        return self._allocated(groups)

    @cached_property
    def _spilled(self) -> tuple[list[list[Claim]], Allocation]:
        spilled = {s: steps for s, steps in self._lifetimes.items() if not self.residency.holds(s)}
        return self._allocated(_tensor_claims((), spilled))

    def _allocated(self, groups: list[list[Claim]]) -> tuple[list[list[Claim]], Allocation]:
        return groups, allocate([[claim.block for claim in group] for group in groups], self.effort)

    @cached_property
    def _lifetimes(self) -> dict[Storage, tuple[int, int]]:
        """The first and last step of each storage that exists whole."""
        step_of = [step for step, plan in enumerate(self.plans) for _ in plan.members]
        step_of.append(max(len(self.plans) - 1, 0))
        lifetimes = {}
        for storage in self.chain.storages:
            first, last = step_of[max(storage.first, 0)], step_of[storage.last]
            if (
                first < last
                or not self.plans
                or not self.plans[first].walk.rolls(storage, self.plans[first].first)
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
                claims.append(Claim("whole", storage, Block(offset, storage.size, first, step - 1)))
            offset -= 0 if overlap.slides else overlap.shift
            claims.append(Claim("overlap", overlap, Block(offset, overlap.size, step, step)))
            storage, first = overlap.output, step + 1
        if first <= lifetimes[storage][1]:
            claims.append(Claim("whole", storage, Block(offset, storage.size, first, lifetimes[storage][1])))
        groups.append([_raised(claim, -offset) for claim in claims] if offset else claims)
    return groups


def _raised(claim: Claim, by: int) -> Claim:
    return claim._replace(block=claim.block._replace(offset=claim.block.offset + by))


def _working_claims(plan: Plan, step: int, alignment: int) -> list[Claim]:
    sizes: list[tuple[Use, Hashable, int]] = [
        ("rolling", storage, ring_bytes(storage, shape, alignment)) for storage, shape in plan.rings().items()
    ]
    copies = 2 if plan.weights == "double" else 1
    sizes += [
        ("weights", index, size) for index, size in plan.weight_buffers().items() for _ in range(copies)
    ]
    if plan.staging_bytes:
        sizes.append(("staging", plan.last, plan.staging_bytes))
    return [Claim(use, holds, Block(0, size, step, step)) for use, holds, size in sizes]
