"""Where a schedule puts each tensor, step by step."""

from collections import defaultdict
from collections.abc import Hashable

from npuviz.compiler.cascade.overlap import Overlap
from npuviz.compiler.cascade.schedule import Buffer, Schedule, Use
from npuviz.compiler.cascade.storage import Storage
from npuviz.compiler.cascade.weights import WeightStream
from npuviz.compiler.ir import Tensor
from npuviz.compiler.simulator.commands import Operand, Site
from npuviz.compiler.stripes import whole


class Addresses:
    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule
        self._whole: dict[Hashable, list[Buffer]] = defaultdict(list)
        self._working: dict[tuple[int, Use, Hashable], list[int]] = defaultdict(list)
        for buffer in schedule.buffers:
            if buffer.use == "whole":
                self._whole[buffer.holds].append(buffer)
                continue
            self._working[buffer.first_step, buffer.use, buffer.holds].append(buffer.address)
            if isinstance(overlap := buffer.holds, Overlap):
                self._whole[overlap.source].append(buffer._replace(address=buffer.address + overlap.shift))
                self._whole[overlap.output].append(buffer)

    def working(self, step: int, use: Use, holds: Hashable) -> list[int]:
        """The SRAM addresses of buffers that last for one step."""
        return self._working[step, use, holds]

    def constant(self, constant: Tensor | WeightStream) -> Operand:
        tensor = constant if isinstance(constant, Tensor) else constant.tensor
        memory = self._schedule.prices.memory.constants.name
        site = Site(memory, self._schedule.constants.addresses[constant], tensor.shape)
        return Operand(tensor, whole(tensor.shape), site, (0,) * tensor.rank)

    def whole(self, tensor: Tensor, step: int) -> Operand:
        """A tensor that is not in a rolling buffer."""
        if tensor.is_constant:
            return self.constant(tensor)
        storage, frame, start = self._schedule.chain.placements[tensor]
        buffer = self._buffer(storage, step)
        return Operand(
            tensor, whole(tensor.shape), Site(buffer.memory, buffer.address, frame, storage.brick), start
        )

    def _buffer(self, storage: Storage, step: int) -> Buffer:
        return next(
            buffer for buffer in self._whole[storage] if buffer.first_step <= step <= buffer.last_step
        )
