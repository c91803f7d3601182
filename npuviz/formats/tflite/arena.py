"""Where tensors lie in TFLite Micro's arena: the metadata that a compiler leaves for its planner."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from npuviz.compiler.ir import Array, Tensor
from npuviz.formats.problems import DamagedFile

METADATA_NAME = "OfflineMemoryAllocation"
_VERSION = 0
_HEADER_WORDS = 3
"""The version, the number of subgraphs and the number of tensors in them all."""
_UNPLANNED = -1


def decode_offsets(
    metadata: Iterable[tuple[str, Array]], subgraphs: Sequence[Sequence[Tensor]]
) -> list[dict[str, int]]:
    """For each subgraph, by name, of the tensors that have one. As in the runtime, the last entry holds."""
    data = dict(metadata).get(METADATA_NAME)
    if data is None:
        return [{} for _ in subgraphs]
    offsets = data[: len(data) // 4 * 4].view("<i4")[_HEADER_WORDS:].tolist()
    if len(offsets) < len(subgraphs[0]) or min(offsets, default=0) < _UNPLANNED:
        raise DamagedFile(f"its {METADATA_NAME} does not have an offset for each tensor")
    remaining = iter(offsets)
    return [
        {
            tensor.name: offset
            for tensor, offset in zip(tensors, remaining, strict=False)
            if offset != _UNPLANNED and not tensor.is_constant
        }
        for tensors in subgraphs
    ]


def encode_offsets(subgraphs: Sequence[Iterable[Tensor]], offsets: Mapping[str, int]) -> Array:
    """The runtime insists on one entry for each tensor of each subgraph."""
    main, *others = subgraphs
    entries = [_UNPLANNED if tensor.is_constant else offsets.get(tensor.name, _UNPLANNED) for tensor in main]
    entries += [_UNPLANNED for tensors in others for _ in tensors]
    return np.array([_VERSION, len(subgraphs), len(entries), *entries], "<i4").view(np.uint8)
