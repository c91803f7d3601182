"""Ethos-U limits on resizing."""

import math

from npuviz.compiler.ir import Node
from npuviz.compiler.targets import measures
from npuviz.compiler.targets.allowed import Between, OneOf, Where, only
from npuviz.compiler.targets.operator_types import RESIZES
from npuviz.compiler.targets.rules import Rule

_SMALLER_STEPS = "Chain several smaller resizes."


def resize_rules(u85: bool) -> list[Rule]:
    return _U85_RULES if u85 else _U55_RULES


def _sides(node: Node) -> list[tuple[int, int]]:
    """(before, after) for the height and the width."""
    return list(zip(*(measures.nhwc(end.shape)[1:3] for end in (node.input(), node.output)), strict=True))


def _is_broadcast(node: Node) -> bool:
    return all(before == 1 for before, _ in _sides(node))


def interpolates(node: Node) -> bool:
    """Otherwise the resize is a copy or a broadcast, which takes no resampling hardware."""
    return not _is_broadcast(node) and any(before != after for before, after in _sides(node))


def _u55_factors(node: Node) -> list[float]:
    """One for each axis that is scaled. With align_corners, a factor is (output - 1) / (input - 1)."""
    sides = _sides(node)
    if not interpolates(node):
        return []
    if not node.op.align_corners:
        return [after / max(before, 1) for before, after in sides if (before, after) != (1, 1)]
    scaled = [(before - 1, after - 1) for before, after in sides if after != 1]
    return [after / before if before else math.inf for before, after in scaled] or [1]


def _unequal_factors(node: Node) -> str | None:
    factors = _u55_factors(node)
    return f"{factors[0]:g} by {factors[1]:g}" if len(set(factors)) > 1 else None


def _half_pixel_factors(node: Node) -> str | None:
    if not node.op.half_pixel_centers or _is_broadcast(node):
        return None
    factors = _u55_factors(node)
    return None if factors == [2, 2] else " by ".join(f"{factor:g}" for factor in [*factors, 1, 1][:2])


_U55_RULES = [
    Rule(
        "resize factor",
        _u55_factors,
        OneOf(2, 4, 8),
        "Chain resizes by 2, 4 or 8, and slice any excess. With align_corners, the factor is "
        "(output - 1) / (input - 1). A 1x1 input can take any size.",
        operators=RESIZES,
        id="resize-factor",
    ),
    Rule(
        "pair of resize factors",
        _unequal_factors,
        only("the same for height and width, unless one stays at length 1"),
        "Scale both axes alike, and slice or pool one afterwards.",
        operators=RESIZES,
        id="pair-of-resize-factors",
    ),
    Rule(
        "resize factor with half_pixel_centers",
        _half_pixel_factors,
        only("2 by 2"),
        "Chain resizes by 2, or turn half_pixel_centers off.",
        operators="RESIZE_BILINEAR",
        id="resize-factor-with-half_pixel_centers",
    ),
]


def _u85_factors(node: Node) -> list[float]:
    corner = int(node.op.align_corners)
    return [(after - corner) / (before - corner) if before > 1 else after for before, after in _sides(node)]


def _samples_centres(node: Node) -> bool:
    """Vela takes a nearest-neighbour resize to do so unless it aligns corners."""
    nearest = node.type == "RESIZE_NEAREST_NEIGHBOR"
    return node.op.half_pixel_centers or (nearest and not node.op.align_corners)


def _u85_factor_rule(what: str, limit: int, centred: bool, id: str) -> Rule:
    return Rule(
        what,
        lambda node: list(map(int, _u85_factors(node))) if _samples_centres(node) == centred else None,
        Between(None, limit),
        _SMALLER_STEPS,
        operators=RESIZES,
        id=id,
    )


_U85_RULES = [
    Rule(
        "choice of sampling flags",
        lambda node: "both" if node.op.align_corners and node.op.half_pixel_centers else None,
        only("align_corners or half_pixel_centers, not both"),
        "Turn one of the two off.",
        operators=RESIZES,
        id="choice-of-sampling-flags",
    ),
    _u85_factor_rule(
        "resize factor from pixel centres", 1024, centred=True, id="resize-factor-from-pixel-centres"
    ),
    _u85_factor_rule(
        "resize factor from pixel corners", 2048, centred=False, id="resize-factor-from-pixel-corners"
    ),
    Rule(
        "factor with align_corners",
        lambda node: _u85_factors(node) if node.op.align_corners else None,
        Where("above 0, so no axis shrinks to length 1", lambda factor: factor > 0),
        "Use a slice to take the first row or column.",
        operators="RESIZE_NEAREST_NEIGHBOR",
        id="factor-with-align_corners",
    ),
    Rule(
        "bilinear resize factor",
        lambda node: None if _is_broadcast(node) else _u85_factors(node),
        Where("1, 2, 4 or a higher power of two", lambda factor: factor >= 1 and math.log2(factor) % 1 == 0),
        "Use nearest neighbour, or resize by a power of two and slice. With align_corners, the factor is "
        "(output - 1) / (input - 1).",
        operators="RESIZE_BILINEAR",
        id="bilinear-resize-factor",
    ),
]
