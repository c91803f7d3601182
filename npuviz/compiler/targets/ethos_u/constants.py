"""The figures of the Ethos-U cost model that a board, or a user's option, can override."""

from collections.abc import Mapping
from dataclasses import field, fields

from npuviz.compiler.targets.options import within
from npuviz.frozen import frozen


def _figure(default: float, least: float, most: float) -> float:
    return field(default=default, metadata={"limits": (least, most)})


@frozen(kw_only=True)
class EthosUConstants:
    call_us: float = _figure(0, 0, 1e7)
    """The runtime's own work for one inference."""
    partition_us: float = _figure(10, 0, 1e7)
    """The driver starts a command stream, and takes an interrupt at its end."""
    sram_speed: float = _figure(1, 0.001, 1000)
    external_speed: float = _figure(1, 0.001, 1000)
    """Factors on the configured bandwidths of the SRAM, and of the flash or DRAM."""
    compute_speed: float = _figure(1, 0.001, 1000)
    """A factor on the rates of the MAC array and the output unit."""
    cpu_speed: float = _figure(1, 0.001, 1000)
    """A factor on the rates of the host."""
    burst_waste: float = _figure(1, 0, 100)
    """At 1, as in Vela, a short burst holds a memory as long as a whole one. At 0, only its bytes count."""
    command_cycles: float = _figure(16, 0, 1e6)
    """Setting up one operation from its registers."""
    operation_bytes: float = _figure(80, 0, 1e4)
    dma_bytes: float = _figure(32, 0, 1e4)
    """What a planned operation and a DMA take in the command stream."""
    blocks_in_flight: float = _figure(4, 0.01, 1000)
    """So many blocks' waits for memory overlap."""
    elementwise_wait: float = _figure(0.25, 0, 100)
    """The share of the pipeline's filling and draining that an elementwise operation pays."""


_LIMITS = {each.name: each.metadata["limits"] for each in fields(EthosUConstants)}
NAMES = tuple(_LIMITS)


def constants_from(options: Mapping[str, object]) -> EthosUConstants:
    return EthosUConstants(
        **{name: within(name, options[name], *limits) for name, limits in _LIMITS.items() if name in options}
    )
