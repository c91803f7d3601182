"""Plans found under one residency, for the others that put the same tensors in the same places."""

from npuviz.compiler.cascade.plan import Plan
from npuviz.compiler.cascade.residency import Residency
from npuviz.compiler.cascade.storage import Chain


class KnownPlans:
    def __init__(self, chain: Chain) -> None:
        self._storages = [
            [chain.storage(tensor) for tensor in part.operands if not tensor.is_constant]
            for part in chain.parts
        ]
        self._plans: dict[tuple, list[Plan]] = {}

    def add(self, members: range, residency: Residency, plans: list[Plan]) -> None:
        if residency.memory.spills:
            self._plans[self._key(members, residency)] = plans

    def find(self, members: range, residency: Residency) -> list[Plan] | None:
        """They differ only by the bytes of the tensors that pass by."""
        plans = self._plans.get(self._key(members, residency)) if self._plans else None
        if not plans:
            return plans
        more = residency.live_bytes[members[0]] - plans[0].residency.live_bytes[members[0]]
        return [plan._replace(sram_bytes=plan.sram_bytes + more, residency=residency) for plan in plans]

    def _key(self, members: range, residency: Residency) -> tuple:
        return members, *[residency.holds(storage) for index in members for storage in self._storages[index]]
