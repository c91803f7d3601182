"""The memories that a system configuration and a memory mode give an Ethos-U."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from npuviz.compiler.targets.ethos_u.accelerators import BRICK_DEPTH, Accelerator, Readers
from npuviz.compiler.targets.ethos_u.ini import Configuration
from npuviz.compiler.targets.ethos_u.layouts import unbricked_tensors
from npuviz.compiler.targets.ethos_u.sizes import weight_format
from npuviz.compiler.targets.ethos_u.standard import AREAS, MEMORY_KINDS, MODE, SYSTEM, Section
from npuviz.compiler.targets.memory import Memory, MemoryName, MemorySystem
from npuviz.compiler.targets.options import size, within
from npuviz.errors import NpuvizError, choose
from npuviz.frozen import frozen

_KINDS: dict[str, MemoryName] = dict(zip(MEMORY_KINDS, ("sram", "dram", "flash", "flash"), strict=True))
# By the end of a key's name. Far wider than any real system, so only a slip of the hand is outside.
_RANGES = {
    "core_clock": (1e5, 1e11, " Hz"),
    "clock_scale": (1e-4, 64, ""),
    "ports_used": (0, 16, ""),
    "burst_length": (1, 4096, " bytes"),
    "latency": (0, 1e5, " cycles"),
    "reads": (0, 4096, ""),
    "writes": (0, 4096, ""),
}
_IN_USE = 0.8
"""The share of the bursts that may be under way that really are, and of the time that they are."""
_WAYS = ("read", "write")
_NHCWB16 = (1, 1, BRICK_DEPTH)


@frozen
class AxiPort(Memory):
    """A memory behind an AXI port. The rates of a `Memory` are what the DMA gets."""

    bytes_per_cycle: float = 0
    """What all readers and writers get together."""
    write_latency_cycles: int = 0
    read_rates: Readers = Readers(0, 0, 0, 0)
    """The most bytes that each gets in a cycle."""
    is_in_sram: bool = False
    """Reported under its own name, as weights are in `Sram_Only`, but it is part of the SRAM."""

    @property
    def bus(self) -> MemoryName:
        """The memory that its traffic keeps busy."""
        return "sram" if self.is_in_sram else self.name

    def at_speed(self, speed: float) -> "AxiPort":
        return replace(
            self,
            read_bytes_per_cycle=self.read_bytes_per_cycle * speed,
            write_bytes_per_cycle=self.write_bytes_per_cycle * speed,
            bytes_per_cycle=self.bytes_per_cycle * speed,
            read_rates=Readers._make(rate * speed for rate in self.read_rates),
        )


class System(NamedTuple):
    clock_hz: float
    memory: MemorySystem
    weights_in_sram: bool
    """The memory mode reads the weights through the SRAM's port."""
    ini: str
    """The two sections with inherited values filled in, spelled as Vela wants them."""


@dataclass
class _Reader:
    """Reads one section, and notes each value in its clean form."""

    name: str
    values: Section

    def __post_init__(self) -> None:
        self.lines: dict[str, None] = {}

    def choice(self, key: str, choices: tuple[str, ...], default: str | None = None) -> str:
        value = choose(f"{key} in [{self.name}]", self._text(key, default), choices)
        self.lines[f"{key}={value}"] = None
        return value

    def number(self, key: str, default: float | None = None) -> float:
        limits = next(limits for ending, limits in _RANGES.items() if key.endswith(ending))
        value = within(f"{key} in [{self.name}]", self._text(key, default), *limits)
        if key != "core_clock" and not key.endswith("clock_scale"):
            value = math.ceil(value)  # Vela takes only whole numbers for these.
        # Vela stops on a memory that has no key at all.
        if key.lower() in self.values or key.endswith("clock_scale"):
            self.lines[f"{key}={value:.15g}"] = None
        return value

    def size(self, key: str) -> int | None:
        if key not in self.values:
            return None
        count = size(f"{key} in [{self.name}]", self.values[key])
        self.lines[f"{key}={count}"] = None
        return count

    def _text(self, key: str, default: object) -> object:
        if default is None and key.lower() not in self.values:
            raise NpuvizError(f"[{self.name}] has no {key}. Add it, or inherit from a section that has it.")
        return self.values.get(key.lower(), default)


def make_system(
    accelerator: Accelerator,
    configuration: Configuration,
    system_config: str,
    memory_mode: str,
    overrides: Section | None = None,
) -> System:
    """`overrides` replace keys of the system configuration."""
    system, mode = (
        _Reader(name, configuration.resolved(name)) for name in (SYSTEM + system_config, MODE + memory_mode)
    )
    system.values.update(overrides or {})
    clock_hz = system.number("core_clock")
    ports = {port: _port(system, port, accelerator) for port in ("Axi0", "Axi1")}
    constants, arena, cache = (ports[mode.choice(area, tuple(ports), "Axi0")] for area in AREAS)
    if cache.name != "sram":
        raise NpuvizError(
            f"{memory_mode} puts the cache in {cache.name} on {system_config}. It must be in SRAM."
        )
    if arena.name == "flash":
        raise NpuvizError(
            f"{memory_mode} keeps tensors in DRAM, but {system_config} has flash there. "
            "Choose Shared_Sram or Sram_Only, or a system_config with DRAM."
        )
    weights_in_sram = constants.name == "sram"
    budget = mode.size("arena_cache_size")
    memory = MemorySystem(
        sram=cache,
        arena=arena,
        # Vela counts these weights as on-chip flash that is as fast as the SRAM.
        constants=replace(constants, name="flash") if weights_in_sram else constants,
        default_budget=budget,
        brick=_NHCWB16,
        unbricked=unbricked_tensors,
        weights=weight_format(accelerator),
    )
    heading = f"[{SYSTEM}{_name_for_vela(system_config, accelerator)}]"
    lines = [heading, *system.lines, "", f"[{mode.name}]", *mode.lines, ""]
    return System(clock_hz, memory, weights_in_sram, "\n".join(lines))


def _name_for_vela(system_config: str, accelerator: Accelerator) -> str:
    """Vela 5 takes the width of the buses from this name: 8 bytes if it starts with Ethos_U55, or else 16."""
    if system_config.startswith("Ethos_U55") == (accelerator.family == "u55"):
        return system_config
    return f"Ethos_{accelerator.family.upper()}_{system_config}"


def _port(system: _Reader, port: str, accelerator: Accelerator) -> AxiPort:
    kind = system.choice(f"{port.lower()}_port", tuple(_KINDS))
    ports = max(system.number(f"{kind}_ports_used", 1), 1)
    peak = accelerator.port_bytes * ports * system.number(f"{kind}_clock_scale", 1)
    burst = round(system.number(f"{kind}_burst_length", 1))
    read_latency, write_latency = (round(system.number(f"{kind}_{way}_latency", 0)) for way in _WAYS)
    reads, writes = (system.number(f"{kind}_max_{way}s", 0) * ports * burst * _IN_USE for way in _WAYS)

    def rate(in_flight: float, latency: int) -> float:
        return min(peak, _IN_USE * in_flight / latency) if in_flight and latency else peak

    readers, writer = Readers(peak, peak, peak, peak), peak
    if accelerator.family == "u85":
        # Only so many bytes can be under way at once. Vela models this cap for the U85 alone.
        buffers = accelerator.u85_buffers.readers
        readers = Readers._make(rate(min(reads or math.inf, each), read_latency) for each in buffers)
        writer = rate(writes, write_latency)
    return AxiPort(_KINDS[kind], readers.streams, writer, read_latency, burst, peak, write_latency, readers)
