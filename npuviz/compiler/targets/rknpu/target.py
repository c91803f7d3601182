"""A Rockchip NPU: tensors and weights in DRAM, staged through an on-chip buffer."""

from npuviz.compiler.ir import Node
from npuviz.compiler.targets.cpu.hosts import PROCESSORS, host_named
from npuviz.compiler.targets.lowering.common import lower_plainly
from npuviz.compiler.targets.memory import Memory, MemorySystem, WeightFormat
from npuviz.compiler.targets.options import one_of
from npuviz.compiler.targets.rknpu.chips import CHIPS
from npuviz.compiler.targets.rknpu.rules import rknpu_rules
from npuviz.compiler.targets.rknpu.tensors import asymmetric_channels_first, channels_first
from npuviz.compiler.targets.roofline import Roofline
from npuviz.compiler.targets.target import Target, headline
from npuviz.text.units import format_bytes

# Assumptions, all of them: Rockchip publishes no cycle model.
_HANDOVER_SECONDS = 100e-6
_COMMAND_CYCLES = 1000
_DRAM_LATENCY_CYCLES = 200
_BUFFER_BYTES_PER_CYCLE = 64
_ELEMENTS_PER_CYCLE = 8
_LANES = {1: (4, 8), 2: (16, 16)}
_BRICKS = {1: (1, 1, 1), 2: (1, 1, 16)}
_ACCURACY = "Times are order-of-magnitude estimates. Published times were up to 2.3 times as long."


def make_target(name: str, /, *, cores: object = 1, host: object = "neon") -> Target:
    chip, processor = CHIPS[name], host_named(host)
    counts = tuple(range(1, chip.cores + 1))
    used = one_of("cores", cores, counts)
    buffer = Memory("sram", _BUFFER_BYTES_PER_CYCLE * used, _BUFFER_BYTES_PER_CYCLE * used)
    dram = Memory("dram", chip.dram_bytes_per_cycle, chip.dram_bytes_per_cycle, _DRAM_LATENCY_CYCLES)
    size = chip.buffer_bytes * used
    return Target(
        name=name,
        description=f"Rockchip {name.upper()}, {headline(chip.macs * used, chip.clock_hz)}, "
        f"{format_bytes(size)} on chip",
        rules=rknpu_rules(name),
        lower=lower_plainly,
        memory=MemorySystem(
            buffer,
            dram,
            dram,
            default_budget=size,
            capacity=size,
            brick=_BRICKS[chip.generation],
            staged=True,
            weights=WeightFormat(),
        ),
        cost=Roofline(chip.macs * used, _ELEMENTS_PER_CYCLE * used, _LANES[chip.generation], _COMMAND_CYCLES),
        clock_hz=chip.clock_hz,
        host=processor,
        is_primitive=_is_primitive,
        native=asymmetric_channels_first if chip.generation == 1 else channels_first,
        per_channel_weights=chip.generation > 1,
        handover_seconds=_HANDOVER_SECONDS,
        weighs_islands=True,
        parameters={"cores": used, "host": processor.name},
        choices={**({"cores": counts} if chip.cores > 1 else {}), "host": tuple(PROCESSORS)},
        notes=(f"Figures for {name.upper()} are order-of-magnitude: npuviz assumes its {chip.assumed}.",),
        toolchain="RKNN-Toolkit 1.7.5" if chip.generation == 1 else "RKNN-Toolkit2 1.6.0",
        accuracy=_ACCURACY,
    )


def _is_primitive(node: Node) -> bool:
    """Convolutions may have groups."""
    return getattr(node.op, "method", "auto") != "winograd"
