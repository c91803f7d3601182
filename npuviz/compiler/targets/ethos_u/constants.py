"""The figures of the Ethos-U cost model that a board, or a user's option, can override."""

from collections.abc import Mapping
from dataclasses import fields

from npuviz.compiler.targets.options import within
from npuviz.frozen import frozen


@frozen(kw_only=True)
class EthosUConstants:
    call_us: float = 0
    """The runtime's own work for one inference."""
    partition_us: float = 10
    """The driver starts a command stream, and takes an interrupt at its end."""
    sram_speed: float = 1
    external_speed: float = 1
    """The shares of their configured bandwidths that the SRAM, and the flash or DRAM, really give."""
    compute_speed: float = 1
    """The same for the MAC array and the output unit."""
    command_cycles: float = 16
    """Setting up one operation from its registers."""
    operation_bytes: float = 80
    dma_bytes: float = 32
    """What a planned operation and a DMA take in the command stream."""
    blocks_in_flight: float = 4
    """So many blocks' waits for memory overlap."""
    overlap: float = 1
    streaming: float = 0.25


NAMES = tuple(field.name for field in fields(EthosUConstants))


def constants_from(options: Mapping[str, object]) -> EthosUConstants:
    return EthosUConstants(
        **{
            name: within(name, options[name], *((0.01, 100) if name.endswith("_speed") else (0, 1e6)))
            for name in NAMES
            if name in options
        }
    )
