"""What a reader needs to know of Ethos-U command streams, whichever format holds them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from npuviz.compiler.ir import Tensor
from npuviz.compiler.ir.graph import Extent
from npuviz.compiler.ir.limits import MAX_SIMULATION_BYTES
from npuviz.formats.problems import DamagedFile

ALIGNMENT = 16
CONSTANTS, SCRATCH, FAST_SCRATCH, INPUTS, OUTPUTS, STATE = range(6)
"""The regions, as Vela numbers them. It uses the last three only when asked to keep those tensors apart."""


def npu_of(payloads: Iterable[bytes]) -> str:
    from npuviz.backends.ethos_u.payload import read_payload

    names = sorted({read_payload(payload).accelerator.name for payload in payloads})
    if len(names) > 1:
        raise DamagedFile(f"its command streams are for different NPUs, {' and '.join(names)}")
    return names[0]


def can_have_fast_memory(npu: str) -> bool:
    """The U55's second port only reads, so its arena is always on the first."""
    return "u55" not in npu


def region_sizes(payloads: Iterable[bytes]) -> dict[int, int]:
    """How far the streams reach into each region that they use. This decodes them."""
    from npuviz.backends.ethos_u.recovery.accesses import accessed_ranges, instructions_of

    sizes: dict[int, int] = {}
    for payload in payloads:
        for instruction in instructions_of(payload):
            for span in accessed_ranges(instruction):
                sizes[span.region] = max(sizes.get(span.region, 0), aligned(span.end))
    return sizes


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Group(NamedTuple):
    """Tensors whose offsets count from a base address of their own."""

    extent: Extent
    tensors: dict[str, Extent]


class Arena:
    """The runtime's tensors. Those that the file gives no place are put after the rest."""

    def __init__(self, size: int = 0) -> None:
        self.size = size
        self.tensors: dict[str, Extent] = {}

    def put(self, tensor: Tensor, offset: int) -> None:
        self.tensors[tensor.name] = self._grown(Extent("arena", offset, tensor.nbytes))

    def append(self, size: int) -> Extent:
        return self._grown(Extent("arena", aligned(self.size), size))

    def append_group(self, tensors: Sequence[Tensor], offsets: Mapping[str, int]) -> Group:
        """A tensor that is in several groups is kept in the first, and copied to the others."""
        extent = self.append(aligned(max((offsets[each.name] + each.nbytes for each in tensors), default=0)))
        places = {
            each.name: Extent("arena", extent.offset + offsets[each.name], each.nbytes) for each in tensors
        }
        self.tensors = places | self.tensors
        return Group(extent, places)

    def append_rest(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors:
            if tensor.name not in self.tensors and not tensor.is_constant:
                self.tensors[tensor.name] = self.append(tensor.nbytes)

    def _grown(self, extent: Extent) -> Extent:
        if extent.end > MAX_SIMULATION_BYTES:
            raise DamagedFile(f"it places a tensor at {extent.end:,} bytes, beyond a 32-bit address")
        self.size = max(self.size, extent.end)
        return extent
