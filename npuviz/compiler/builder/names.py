"""Names for new tensors."""

from collections.abc import Iterable


class Names:
    """Hands out names that no other tensor of the graph has."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._last_suffix: dict[str, int] = {}

    def free(self, wanted: str) -> str:
        """`wanted` if it is free, else the first free one of `wanted_1`, `wanted_2` and so on."""
        if wanted not in self._taken:
            return wanted
        suffix = self._last_suffix.get(wanted, 1)
        while f"{wanted}_{suffix}" in self._taken:
            suffix += 1
        self._last_suffix[wanted] = suffix
        return f"{wanted}_{suffix}"

    def fresh(self, wanted: str) -> str:
        """A free name, which is then taken."""
        name = self.free(wanted)
        self._taken.add(name)
        return name
