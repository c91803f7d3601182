"""An Ethos-U in a system, configured as Vela would be."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from npuviz.compiler.targets.accuracy import RECORDED
from npuviz.compiler.targets.constants import constant_names, constants_from
from npuviz.compiler.targets.cpu.hosts import HOSTS, Processor, host_named
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS, Accelerator
from npuviz.compiler.targets.ethos_u.constants import EthosUConstants
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.compiler.targets.ethos_u.ini import ARM_CONFIG, Configuration, read_configuration
from npuviz.compiler.targets.ethos_u.lowering import lower_for_u55, lower_for_u85
from npuviz.compiler.targets.ethos_u.rules import ethos_u_rules
from npuviz.compiler.targets.ethos_u.standard import AREAS, MEMORY_KEYS, MODE, SYSTEM, Section
from npuviz.compiler.targets.ethos_u.system import AxiPort, System, make_system
from npuviz.compiler.targets.memory import Memory, MemorySystem
from npuviz.compiler.targets.options import named, within
from npuviz.compiler.targets.runtime import TFLITE_MICRO_WITH_ETHOS_U
from npuviz.compiler.targets.target import Target, headline
from npuviz.errors import NpuvizError, choose

# In order of preference: the first that goes with what the user has chosen is the default.
_SYSTEMS = {
    "u55": ("Ethos_U55_High_End_Embedded",),
    "u65": ("Ethos_U65_High_End",),
    "u85": ("Ethos_U85_SYS_Flash_High", "Ethos_U85_SYS_DRAM_Mid"),
}
_MODES = {"u55": ("Shared_Sram",), "u65": ("Dedicated_Sram_384KB", "Shared_Sram"), "u85": ("Shared_Sram",)}
_HOSTS = {"u55": "cortex-m55", "u65": "neon", "u85": "cortex-m55"}
_WEIGHTS_IN_SRAM = (
    "This memory mode keeps the weights in SRAM too, so it must hold the flash figure as well. "
    "If they lie in another memory that is as fast, give the option weights=flash."
)
_SETTINGS = ("weights", "clock_mhz", "host_mhz", "fitted", *constant_names(EthosUConstants), *MEMORY_KEYS)
OPTIONS = ("npu", "system_config", "memory_mode", "config", "host", *_SETTINGS)


def make_target(name: str, /, **typed: object) -> Target:
    options = named(f"{name} option", typed, OPTIONS)
    return configured_target(choose("npu", options.get("npu", name), ACCELERATORS), options, Configuration())


def configured_target(name: str, options: Mapping[str, object], base: Configuration) -> Target:
    """`base` has a board's sections, which those of the option `config` add to."""
    accelerator, brought = ACCELERATORS[name], read_configuration(options.get("config"))
    family, paths = accelerator.family, brought.paths
    configuration = base.with_sections(brought.own)
    system_name, mode_name = _sections(accelerator, options, configuration, brought if paths else base)
    sections = SYSTEM + system_name, MODE + mode_name
    notes = [note for section in sections for note in configuration.ignored_keys(section)]
    system = make_system(accelerator, configuration, system_name, mode_name, _overrides(options))
    constants = constants_from(EthosUConstants, options)
    processor = _host(options, _HOSTS[family], constants.cpu_speed)
    weights_in_sram = _weights_in_sram(options, system)
    memory = _at_real_speed(system, constants)
    assert isinstance(memory.constants, AxiPort)
    file_memory = replace(memory.constants, is_in_sram=weights_in_sram)
    notes += _missing_areas(configuration, mode_name) + [_WEIGHTS_IN_SRAM] * weights_in_sram
    if fitted := " ".join(str(options.get("fitted", "")).split()):
        notes.append(f"This target's times were fitted to {fitted}.")
    needs_standard = any(map(configuration.needs_standard, sections))
    files = [word for path in (*[ARM_CONFIG] * needs_standard, *paths) for word in ("--config", path)]
    return Target(
        name=name,
        description=f"Arm Ethos-{family.upper()}, {headline(accelerator.macs, system.clock_hz)}",
        rules=ethos_u_rules(family),
        lower=lower_for_u85 if family == "u85" else lower_for_u55,
        memory=replace(memory, constants=file_memory),
        cost=EthosUCost(accelerator, constants, file_memory),
        clock_hz=system.clock_hz,
        host=processor,
        npu=accelerator.name,
        runtime=TFLITE_MICRO_WITH_ETHOS_U,
        call_seconds=constants.call_us / 1e6,
        handover_seconds=constants.partition_us / 1e6,
        weights_in_sram=weights_in_sram,
        parameters={
            "system_config": system_name,
            "memory_mode": mode_name,
            **({"config": paths[0] if len(paths) == 1 else paths} if paths else {}),
            "host": processor.name,
            **{option: options[option] for option in _SETTINGS if option in options},
        },
        choices=_choices(accelerator, configuration, system_name, mode_name),
        notes=tuple(notes),
        toolchain="Vela 5.2.0",
        accuracy=f"fitted to {fitted}" if fitted else RECORDED[family].label,
        vela_args=(
            *("--accelerator-config", name, *files),
            *("--system-config", system_name, "--memory-mode", mode_name),
        ),
        vela_config=system.ini,
    )


def _sections(
    accelerator: Accelerator, options: Mapping[str, object], configuration: Configuration, own: Configuration
) -> tuple[str, str]:
    """The names of the system configuration and the memory mode."""
    systems, modes = (
        (choose(option, options[option], configuration.names(prefix)),)
        if option in options
        else _defaults(option, own.own_names(prefix), defaults[accelerator.family])
        for option, prefix, defaults in (("system_config", SYSTEM, _SYSTEMS), ("memory_mode", MODE, _MODES))
    )
    pairs = list(product(systems, modes))
    return next((pair for pair in pairs if _works(accelerator, configuration, *pair)), pairs[0])


def _defaults(option: str, own: list[str], defaults: tuple[str, ...]) -> tuple[str, ...]:
    if len(own) == 1:
        return (own[0],)
    if own and defaults[0] not in own:
        raise NpuvizError(
            f"The configuration has several sections, so give {option}: one of {', '.join(own)}."
        )
    return defaults


def _overrides(options: Mapping[str, object]) -> Section:
    overrides = {key.lower(): str(options[key]) for key in MEMORY_KEYS if key in options}
    if "clock_mhz" in options:
        overrides["core_clock"] = str(within("clock_mhz", options["clock_mhz"], 0.1, 1e5) * 1e6)
    return overrides


def _host(options: Mapping[str, object], default: str, speed: float) -> Processor:
    processor = host_named(options.get("host", default))
    megahertz = within("host_mhz", options.get("host_mhz", processor.clock_hz / 1e6), 0.1, 1e5)
    return replace(processor, clock_hz=megahertz * 1e6, speed=speed)


def _weights_in_sram(options: Mapping[str, object], system: System) -> bool:
    """Only a mode that reads the weights through the SRAM's port leaves open where they lie."""
    place = choose("place for weights", options.get("weights", "sram"), ("sram", "flash", "dram"))
    if "weights" in options and place == "sram" and not system.weights_in_sram:
        raise NpuvizError(
            f"This memory mode reads the weights from {system.memory.constants.name}. "
            "To put them in SRAM, give memory_mode=Sram_Only."
        )
    return system.weights_in_sram and place == "sram"


def _missing_areas(configuration: Configuration, mode: str) -> list[str]:
    missing = [area for area in AREAS if area not in configuration.resolved(MODE + mode)]
    return [f"[{MODE}{mode}] has no {' or '.join(missing)}. As in Vela, the default is Axi0."] * bool(missing)


def _at_real_speed(system: System, constants: EthosUConstants) -> MemorySystem:
    def scaled(port: Memory, is_sram: bool) -> Memory:
        assert isinstance(port, AxiPort)
        return port.at_speed(constants.sram_speed if is_sram else constants.external_speed)

    memory = system.memory
    return replace(
        memory,
        sram=scaled(memory.sram, True),
        arena=scaled(memory.arena, not memory.spills),
        constants=scaled(memory.constants, system.weights_in_sram),
    )


def _works(accelerator: Accelerator, configuration: Configuration, system: str, mode: str) -> bool:
    try:
        make_system(accelerator, configuration, system, mode)
    except NpuvizError:
        return False
    return True


def _choices(
    accelerator: Accelerator, configuration: Configuration, system: str, mode: str
) -> dict[str, tuple]:
    relevant = {system, *configuration.own_names(SYSTEM)}
    systems = [
        name for name in configuration.names(SYSTEM) if name in relevant or accelerator.family in name.lower()
    ]
    return {
        "system_config": tuple(name for name in systems if _works(accelerator, configuration, name, mode)),
        "memory_mode": tuple(
            name for name in configuration.names(MODE) if _works(accelerator, configuration, system, name)
        ),
        "host": tuple(HOSTS),
    }
