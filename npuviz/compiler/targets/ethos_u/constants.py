"""The figures of the Ethos-U cost model that a board, or a user's option, can override."""

from npuviz.compiler.targets.constants import constant
from npuviz.frozen import frozen


@frozen(kw_only=True)
class EthosUConstants:
    call_us: float = constant(0, 0, 1e7)
    """The runtime's own work for one inference."""
    partition_us: float = constant(10, 0, 1e7)
    """The driver starts a command stream, and takes an interrupt at its end."""
    sram_speed: float = constant(1, 0.001, 1000)
    external_speed: float = constant(1, 0.001, 1000)
    """Factors on the configured bandwidths of the SRAM, and of the flash or DRAM."""
    compute_speed: float = constant(1, 0.001, 1000)
    """A factor on the rates of the MAC array and the output unit."""
    cpu_speed: float = constant(1, 0.001, 1000)
    """A factor on the rates of the host."""
    burst_waste: float = constant(1, 0, 100)
    """At 1, as in Vela, a short burst holds a memory as long as a whole one. At 0, only its bytes count."""
    command_cycles: float = constant(16, 0, 1e6)
    """Setting up one operation from its registers."""
    operation_bytes: float = constant(80, 0, 1e4)
    dma_bytes: float = constant(32, 0, 1e4)
    """What a planned operation and a DMA take in the command stream."""
    blocks_in_flight: float = constant(4, 0.01, 1000)
    """So many blocks' waits for memory overlap."""
    elementwise_wait: float = constant(0.25, 0, 100)
    """The share of the pipeline's filling and draining that an elementwise operation pays."""
