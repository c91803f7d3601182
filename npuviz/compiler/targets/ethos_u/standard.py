"""Arm's standard system configurations and memory modes, in the terms of Vela's configuration file."""

Section = dict[str, str]

SYSTEM, MODE = "System_Config.", "Memory_Mode."

MEMORY_KINDS = ("Sram", "Dram", "OnChipFlash", "OffChipFlash")
AREAS = ("const_mem_area", "arena_mem_area", "cache_mem_area")
_FIELDS = (
    "clock_scale",
    "ports_used",
    "burst_length",
    "read_latency",
    "write_latency",
    "max_reads",
    "max_writes",
)
MEMORY_KEYS = tuple(f"{kind}_{field}" for kind in MEMORY_KINDS for field in _FIELDS)
ESSENTIAL_KEYS = {SYSTEM: ("core_clock", "axi0_port", "axi1_port"), MODE: AREAS}
KEYS = {
    SYSTEM: ("inherit", *ESSENTIAL_KEYS[SYSTEM], *MEMORY_KEYS),
    MODE: ("inherit", *AREAS, "arena_cache_size"),
}


def _memory(kind: str, *values: float) -> Section:
    return {f"{kind}_{field}".lower(): str(value) for field, value in zip(_FIELDS, values, strict=True)}


def _sram(burst: int, outstanding: int, latency: int = 32, ports: int = 1) -> Section:
    return {
        "axi0_port": "Sram",
        **_memory("Sram", 1.0, ports, burst, latency, latency, outstanding, outstanding),
    }


def _flash(clock_scale: float, latency: int = 64) -> Section:
    return {"axi1_port": "OffChipFlash", **_memory("OffChipFlash", clock_scale, 1, 128, latency, 0, 2, 0)}


def _dram(clock_scale: float, reads: int, ports: int = 1) -> Section:
    return {"axi1_port": "Dram", **_memory("Dram", clock_scale, ports, 128, 500, 250, reads, reads // 2)}


_SYSTEMS = {
    "Ethos_U55_Deep_Embedded": (200e6, _sram(32, 8), _flash(1 / 16)),
    "Ethos_U55_High_End_Embedded": (500e6, _sram(32, 4), _flash(1 / 8)),
    "Ethos_U65_Embedded": (500e6, _sram(32, 8), _flash(1 / 16)),
    "Ethos_U65_Mid_End": (500e6, _sram(32, 8), _dram(15 / 32, 12)),
    "Ethos_U65_High_End": (1e9, _sram(32, 16), _dram(15 / 64, 24)),
    "Ethos_U65_Client_Server": (1e9, _sram(32, 16), _dram(3 / 4, 24)),
    "Ethos_U85_SYS_Flash_Low": (200e6, _sram(64, 8, latency=8, ports=2), _flash(1 / 16, latency=32)),
    "Ethos_U85_SYS_Flash_High": (500e6, _sram(64, 8, ports=2), _flash(1 / 16)),
    "Ethos_U85_SYS_DRAM_Low": (500e6, _sram(64, 8, latency=16, ports=2), _dram(15 / 32, 24)),
    "Ethos_U85_SYS_DRAM_Mid": (1e9, _sram(64, 8, ports=2), _dram(3 / 4, 64)),
    "Ethos_U85_SYS_DRAM_High": (1e9, _sram(64, 8, ports=4), _dram(3 / 4, 64, ports=2)),
}


def _mode(constants: str, arena: str) -> Section:
    return {"const_mem_area": constants, "arena_mem_area": arena, "cache_mem_area": "Axi0"}


STANDARD: dict[str, Section] = {
    **{
        SYSTEM + name: {"core_clock": str(clock), **near, **far}
        for name, (clock, near, far) in _SYSTEMS.items()
    },
    MODE + "Sram_Only": _mode("Axi0", "Axi0"),
    MODE + "Shared_Sram": _mode("Axi1", "Axi0"),
    MODE + "Dedicated_Sram": _mode("Axi1", "Axi1"),
    **{
        f"{MODE}Dedicated_Sram_{size}KB": {**_mode("Axi1", "Axi1"), "arena_cache_size": str(size * 1024)}
        for size in (256, 384, 512)
    },
}
