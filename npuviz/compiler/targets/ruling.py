"""What a target's rules say about one node."""

from enum import StrEnum

from npuviz.frozen import frozen


class Level(StrEnum):
    SUPPORTED = "supported"
    ESTIMATE_ONLY = "estimate_only"
    UNSUPPORTED = "unsupported"


@frozen
class Reason:
    """One failed rule. `actual` and `allowed` are text for people to read."""

    rule: str
    message: str
    actual: str
    allowed: str
    hint: str


@frozen
class Ruling:
    level: Level = Level.SUPPORTED
    reasons: tuple[Reason, ...] = ()
    warnings: tuple[str, ...] = ()
    """For instance that the vendor's compiler stops here, or that a limit is unverified."""

    @property
    def supported(self) -> bool:
        return self.level is Level.SUPPORTED
