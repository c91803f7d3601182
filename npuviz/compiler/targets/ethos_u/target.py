"""An Ethos-U in a system, configured as Vela would be."""

from npuviz.compiler.targets.cpu.hosts import PROCESSORS, host_named
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS, Accelerator
from npuviz.compiler.targets.ethos_u.cost import EthosUCost
from npuviz.compiler.targets.ethos_u.ini import ARM_CONFIG, Configuration, read_configuration
from npuviz.compiler.targets.ethos_u.lowering import lower_for_u55, lower_for_u85
from npuviz.compiler.targets.ethos_u.rules import ethos_u_rules
from npuviz.compiler.targets.ethos_u.standard import MODE, SYSTEM
from npuviz.compiler.targets.ethos_u.system import make_system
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
# The driver starts the command stream and takes an interrupt at its end.
_HANDOVER_SECONDS = 10e-6
_ACCURACY = "Cycles are estimates: typically within 15% of Vela 5.2.0's, at worst {}."
_WORST = {
    "u55": "about 2 times off. A board took up to 1.7 times as long",
    "u65": "about 4 times off. No board was checked",
    "u85": "about 6 times off. No board was checked",
}
_WEIGHTS_IN_SRAM = (
    "This memory mode keeps the weights in SRAM too. As in Vela, they are counted as flash: "
    "the chip needs the SRAM and flash figures together."
)


def make_target(
    name: str,
    /,
    *,
    system_config: object = None,
    memory_mode: object = None,
    config: object = None,
    host: object = None,
) -> Target:
    accelerator, configuration = ACCELERATORS[name], read_configuration(config)
    family = accelerator.family
    pairs = [
        (system, mode)
        for system in _candidates("system_config", system_config, configuration, SYSTEM, _SYSTEMS[family])
        for mode in _candidates("memory_mode", memory_mode, configuration, MODE, _MODES[family])
    ]
    system_name, mode_name = next(
        (pair for pair in pairs if _works(accelerator, configuration, *pair)), pairs[0]
    )
    system = make_system(accelerator, configuration, system_name, mode_name)
    processor, paths = host_named(_HOSTS[family] if host is None else host), configuration.paths
    return Target(
        name=name,
        description=f"Arm Ethos-{family.upper()}, {headline(accelerator.macs, system.clock_hz)}",
        rules=ethos_u_rules(family),
        lower=lower_for_u85 if family == "u85" else lower_for_u55,
        memory=system.memory,
        cost=EthosUCost(accelerator),
        clock_hz=system.clock_hz,
        host=processor,
        npu=accelerator.name,
        runtime=TFLITE_MICRO_WITH_ETHOS_U,
        handover_seconds=_HANDOVER_SECONDS,
        parameters={
            "system_config": system_name,
            "memory_mode": mode_name,
            **({"config": paths[0] if len(paths) == 1 else paths} if paths else {}),
            "host": processor.name,
        },
        choices=_choices(accelerator, configuration, system_name, mode_name),
        notes=(_WEIGHTS_IN_SRAM,) if system.weights_in_sram else (),
        toolchain="Vela 5.2.0",
        accuracy=_ACCURACY.format(_WORST[family]),
        vela_args=_vela_args(name, configuration, system_name, mode_name),
        vela_config=system.ini if paths else None,
    )


def _candidates(
    option: str, typed: object, configuration: Configuration, prefix: str, defaults: tuple[str, ...]
) -> tuple[str, ...]:
    if typed is not None:
        return (choose(option, typed, configuration.names(prefix)),)
    own = configuration.own_names(prefix)
    if len(own) == 1:
        return (own[0],)
    if own and defaults[0] not in own:
        raise NpuvizError(
            f"The configuration has several sections, so give {option}: one of {', '.join(own)}."
        )
    return defaults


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
        "host": tuple(PROCESSORS),
    }


def _vela_args(name: str, configuration: Configuration, system: str, mode: str) -> tuple[str, ...]:
    used = [*configuration.lineage(SYSTEM + system), *configuration.lineage(MODE + mode)]
    standard = [] if all(section in configuration.own for section in used) else [ARM_CONFIG]
    files = [word for path in (*standard, *configuration.paths) for word in ("--config", path)]
    return ("--accelerator-config", name, *files, "--system-config", system, "--memory-mode", mode)
