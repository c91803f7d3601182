"""The Ethos-N78, with its compiler's options."""

from functools import partial

from npuviz.compiler.ir import Node
from npuviz.compiler.program.weights import Zstandard
from npuviz.compiler.targets.accuracy import RECORDED
from npuviz.compiler.targets.constants import constant_names, constants_from
from npuviz.compiler.targets.cpu.hosts import PROCESSORS, host_named
from npuviz.compiler.targets.ethos_n.cost import BLOCKS, EthosNConstants, EthosNCost, suits_winograd
from npuviz.compiler.targets.ethos_n.rules import ethos_n_rules
from npuviz.compiler.targets.ethos_n.variants import VARIANTS, Variant
from npuviz.compiler.targets.lowering.common import lower_plainly
from npuviz.compiler.targets.memory import Memory, MemorySystem, WeightFormat
from npuviz.compiler.targets.options import named, one_of, several, switch
from npuviz.compiler.targets.target import SearchSpace, Target, headline, is_plain
from npuviz.errors import NpuvizError, choose
from npuviz.text.units import KIB, format_bytes, parse_size

STRATEGY_SPLITS = {0: "H", 1: "C", 3: "", 4: "W", 6: "HW", 7: "HC"}
ALGORITHMS = ("Auto", "CascadingOnly", "NonCascadingOnly")

# The TOPS ratings imply this clock.
_CLOCK_HZ = 1e9
_SRAM, _DRAM = Memory("sram", 256, 256), Memory("dram", 16, 16)
_NHWCB = (8, 8, 16)
_WEIGHTS = WeightFormat(channel_group=16, bytes_per_channel=12, codec=Zstandard())
_ESTIMATES_ONLY = (
    "The driver stacks that have CascadingOnly can estimate with it, but not compile. "
    "The schedules are those of Auto, as a cascade may be a single operator."
)


def make_target(name: str, /, **typed: object) -> Target:
    known = (*(_target.__kwdefaults__ or ()), *constant_names(EthosNConstants))
    return _target(name, **named(f"{name} option", typed, known))


def _target(
    name: str,
    /,
    *,
    tops: object = 4,
    ple_ratio: object = None,
    sram_size: object = None,
    strategies: object = tuple(STRATEGY_SPLITS),
    block_configs: object = BLOCKS,
    winograd: object = True,
    intermediate_compression: object = True,
    compiler_algorithm: object = "Auto",
    host: object = "neon",
    **overrides: object,
) -> Target:
    rating = one_of("tops", tops, sorted({rating for rating, _ in VARIANTS}))
    ratios = tuple(ratio for other, ratio in VARIANTS if other == rating)
    ratio = one_of(f"At {rating} TOPS, ple_ratio", 2 if ple_ratio is None else ple_ratio, ratios)
    variant = VARIANTS[rating, ratio]
    sram = _sram_bytes(variant, sram_size)
    kept = sorted({one_of("A strategy", item, STRATEGY_SPLITS) for item in several("strategies", strategies)})
    wanted = {
        choose("block config", item, map(str, BLOCKS)) for item in several("block_configs", block_configs)
    }
    blocks = tuple(block for block in BLOCKS if str(block) in wanted)
    transforms = switch("winograd", winograd)
    compresses = switch("intermediate_compression", intermediate_compression)
    algorithm = choose("compiler_algorithm", compiler_algorithm, ALGORITHMS)
    processor, constants = host_named(host), constants_from(EthosNConstants, overrides)
    return Target(
        name=name,
        description=f"Arm Ethos-N78, {headline(variant.macs, _CLOCK_HZ)}, {format_bytes(sram)} of SRAM",
        rules=ethos_n_rules(rating, sram),
        lower=lower_plainly,
        memory=MemorySystem(
            _SRAM,
            _DRAM,
            _DRAM,
            default_budget=sram,
            capacity=sram,
            brick=_NHWCB,
            staged=True,
            weights=_WEIGHTS,
        ),
        cost=EthosNCost(variant, blocks, transforms, compresses and variant.can_compress, constants),
        clock_hz=_CLOCK_HZ,
        host=processor,
        is_primitive=partial(_is_primitive, transforms),
        handover_seconds=constants.partition_us / 1e6,
        weighs_islands=True,
        search=SearchSpace(
            frozenset(STRATEGY_SPLITS[number] for number in kept), algorithm != "NonCascadingOnly"
        ),
        parameters={
            "tops": rating,
            "ple_ratio": ratio,
            # None follows the variant when that is changed.
            "sram_size": None if sram == variant.default_sram else sram,
            "strategies": tuple(kept),
            "block_configs": tuple(map(str, blocks)),
            "winograd": transforms,
            "intermediate_compression": compresses,
            "compiler_algorithm": algorithm,
            "host": processor.name,
            **overrides,
        },
        choices={
            "tops": tuple(
                other for (other, same), v in VARIANTS.items() if same == ratio and _holds(v, variant, sram)
            ),
            "ple_ratio": ratios,
            "winograd": (True, False),
            "intermediate_compression": (True, False),
            "compiler_algorithm": ALGORITHMS,
            "host": tuple(PROCESSORS),
        },
        notes=(
            *(() if variant.compiles else (_no_kernels(rating, ratio),)),
            *((_ESTIMATES_ONLY,) if algorithm == "CascadingOnly" else ()),
        ),
        toolchain="Ethos-N driver stack 25.03",
        accuracy=RECORDED[name].label,
    )


def _sram_bytes(variant: Variant, typed: object) -> int:
    """As in Arm's library, 0 asks for the variant's default."""
    if typed is None or str(typed).strip() == "0":
        return variant.default_sram
    size = parse_size(str(typed))
    if size not in variant.sram_sizes:
        sizes = ", ".join(str(allowed // KIB) for allowed in variant.sram_sizes)
        raise NpuvizError(
            f"This Ethos-N78 cannot have {format_bytes(size)} of SRAM. Choose from {sizes} KiB."
        )
    return size


def _holds(other: Variant, variant: Variant, sram: int) -> bool:
    return sram == variant.default_sram or sram in other.sram_sizes


def _is_primitive(winograd: bool, node: Node) -> bool:
    if getattr(node.op, "method", "auto") == "winograd":
        return winograd and suits_winograd(node)
    return is_plain(node)


def _no_kernels(rating: int, ratio: int) -> str:
    return (
        f"Arm's driver stack 25.03 answers support queries for {rating} TOPS at PLE ratio {ratio}, "
        "but cannot compile for it."
    )
