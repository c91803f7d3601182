"""A Rockchip NPU: tensors and weights in DRAM, staged through an on-chip buffer."""

from dataclasses import replace

from npuviz.compiler.ir import Node
from npuviz.compiler.targets.cpu.hosts import PROCESSORS, host_named
from npuviz.compiler.targets.memory import Memory, MemorySystem, WeightFormat
from npuviz.compiler.targets.options import one_of
from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.compiler.targets.rknpu.lowering import lower
from npuviz.compiler.targets.rknpu.memory import InternalMemory
from npuviz.compiler.targets.rknpu.rules import rknpu_rules
from npuviz.compiler.targets.rknpu.runtimes import FULL_RUNTIME, SMALL_RUNTIME
from npuviz.compiler.targets.rknpu.tensors import asymmetric_channels_first, channels_first
from npuviz.compiler.targets.roofline import Roofline
from npuviz.compiler.targets.target import SearchSpace, Target, headline
from npuviz.text.units import format_bytes

_FIRST_ACCURACY = "order of magnitude (0.4 to 0.9 of published times)"
_SECOND_ACCURACY = "order of magnitude (1.1 to 1.3 of published times on the RK3566 and RK3588)"


def make_target(name: str, /, *, cores: object = 1, host: object = "neon") -> Target:
    chip, processor = CHIPS[name], host_named(host)
    costs, counts = chip.costs, tuple(range(1, chip.cores + 1))
    used = one_of("cores", cores, counts)
    buffer = Memory("sram", costs.buffer_bytes_per_cycle * used, costs.buffer_bytes_per_cycle * used)
    dram = Memory("dram", costs.dram_bytes_per_cycle, costs.dram_bytes_per_cycle, costs.dram_latency_cycles)
    size = chip.buffer_bytes * used
    first_generation = Target(
        name=name,
        description=f"Rockchip {name.upper()}, {headline(chip.macs * used, chip.clock_hz)}, "
        f"{format_bytes(size)} on chip",
        rules=rknpu_rules(name),
        lower=lower,
        memory=MemorySystem(
            buffer, dram, dram, default_budget=size, capacity=size, staged=True, weights=WeightFormat()
        ),
        cost=Roofline(chip.macs * used, costs.elements_per_cycle * used, costs.lanes, costs.command_cycles),
        clock_hz=chip.clock_hz,
        host=processor,
        is_primitive=_is_primitive,
        native=asymmetric_channels_first,
        per_channel_weights=False,
        handover_seconds=costs.handover_seconds,
        weighs_islands=True,
        parameters={"cores": used, "host": processor.name},
        choices={**({"cores": counts} if chip.cores > 1 else {}), "host": tuple(PROCESSORS)},
        notes=(f"Figures for {name.upper()} are order-of-magnitude: npuviz assumes its {chip.assumed}.",),
        toolchain="RKNN-Toolkit 1.7.5",
        accuracy=_FIRST_ACCURACY,
    )
    if chip.abilities is None:
        return first_generation
    return replace(
        first_generation,
        # The toolkit runs layer by layer, and gives every layer's output a place of its own in DRAM.
        memory=replace(
            first_generation.memory,
            brick=(1, 1, chip.abilities.block_bytes),
            weights=WeightFormat(bytes_per_channel=8),
            keeps_tensors_in_sram=False,
            vendor_arena=InternalMemory(chip.abilities),
        ),
        search=SearchSpace(cascades=False),
        shares_storage=False,
        native=channels_first,
        per_channel_weights=True,
        # The toolkit puts on the NPU whatever it can, however small the island.
        weighs_islands=False,
        runtime=SMALL_RUNTIME if chip.abilities.small_runtime else FULL_RUNTIME,
        toolchain="RKNN-Toolkit2 2.3.2",
        accuracy=_SECOND_ACCURACY,
    )


def _is_primitive(node: Node) -> bool:
    """Convolutions may have groups."""
    return getattr(node.op, "method", "auto") != "winograd"
