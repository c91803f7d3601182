"""Decoders for the two ways in which Ethos-U weights are compressed: MLW, and the U85's fast format.

MLW is a bit stream, lowest bit first, of slices. A slice has a header, perhaps a new palette, and then
Golomb-Rice codes for its weights and, if it has them, for the runs of zeros between those. The codes come
in chunks, and a chunk's remainders follow the next chunk's quotients:

    header | quotients 1 | quotients 2 | remainders 1 | quotients 3 | remainders 2 | remainders 3

So where a chunk starts depends on all those before it. One loop finds the chunks, by counting bits, and
NumPy then decodes them all together.

Vela's decoder is not used because it ends the process on a damaged stream.
"""

from array import array
from typing import NamedTuple

import numpy as np

from npuviz.compiler.ir import Array

_NO_RUNS, _END = 6, 7
_FIXED_WIDTH = 7
_PALETTE_ENTRIES = 32
_LARGEST_CODE = 511
_FAST_HEADER_BYTES = 32


class WeightError(ValueError):
    """Bytes that are not the weights that an operation needs."""


class _Slice(NamedTuple):
    weights: int
    runs: int
    """0, or one after each weight, and one before the first if the palette is new."""
    palette: int
    """Its number."""


def decode_mlw(data: bytes, most: int) -> Array:
    """The weights, as int16. More than `most` of them are an error."""
    reader = _ChunkFinder(data, most)
    try:
        reader.find()
    except IndexError:
        raise WeightError("they end in the middle of a slice") from None
    if not reader.slices:
        return np.zeros(0, np.int16)
    counts, run_counts, palette_numbers = np.array(reader.slices).T

    codes = _decode_chunks(reader.weight_chunks, reader.windows, two_bit=True)
    if codes.max() > _LARGEST_CODE:
        raise WeightError("a weight is out of range")
    entries = np.array(reader.palettes, np.int16)
    palette = palette_numbers.repeat(counts)
    sizes, offsets = entries[:, -2][palette], entries[:, -1][palette]
    listed = entries.ravel()[palette * entries.shape[1] + np.minimum(codes, _PALETTE_ENTRIES - 1)]
    weights = _unfold(np.where(codes < sizes, listed, codes.astype(np.int16) - sizes + offsets))
    if not reader.run_chunks:
        return weights

    # Each run counts towards the position of the weight that follows it.
    runs = _decode_chunks(reader.run_chunks, reader.windows, two_bit=False)
    if runs.sum() + len(weights) > most:
        raise WeightError(f"they hold more than {most:,} values")
    following = np.arange(len(runs)) + (counts.cumsum() - run_counts.cumsum() + 1).repeat(run_counts)
    zeros_before = np.bincount(following, runs, len(weights) + 1).astype(np.int64).cumsum()
    values = np.zeros(len(weights) + zeros_before[-1], np.int16)
    values[np.arange(len(weights)) + zeros_before[:-1]] = weights
    return values


def _unfold(codes: Array) -> Array:
    """The sign is the lowest bit."""
    return (codes >> 1) * (1 - 2 * (codes & 1))


class _ChunkFinder:
    """For each chunk, five numbers: its quotients' bits, its slots, the codes that the slice still lacks,
    the remainders' width and their position."""

    def __init__(self, data: bytes, most: int) -> None:
        self.windows = np.ndarray(len(data) + 1, "<i8", data + bytes(8), strides=(1,)).astype(np.int64)
        """The 64 bits from each byte on."""
        self._windows = self.windows.data
        self._position, self._end, self._most = 0, 8 * len(data), most
        self.slices: list[_Slice] = []
        self.palettes: list[list[int]] = []
        """Each has its entries, then its size, then the offset of the codes beyond it."""
        self.weight_chunks, self.run_chunks = array("q"), array("q")

    def _take(self, count: int) -> int:
        position = self._position
        self._position += count
        return self._windows[position >> 3] >> (position & 7) & (1 << count) - 1

    def find(self) -> None:
        fixed_width, total = None, 0
        while self._position < self._end:
            run_width = self._take(3)
            if run_width == _END:
                self._position, fixed_width = self._position + 7 & ~7, None
                continue
            count, width, truncated, new_palette = self._take(15) + 1, *map(self._take, (3, 1, 1))
            if new_palette:
                fixed_width = self._read_palette()
            total += count
            if fixed_width is None or run_width in (4, 5) or width == 6:
                raise WeightError(f"the slice at byte {self._position >> 3:,} has no valid header")
            if total > self._most:
                raise WeightError(f"they hold more than {self._most:,} values")
            runs = 0 if run_width == _NO_RUNS else count + new_palette
            self.slices.append(_Slice(count, runs, len(self.palettes) - 1))
            fixed = width == _FIXED_WIDTH
            self._find_chunks(count, fixed_width if fixed else width, fixed, truncated, runs, run_width)
        if self._position > self._end:
            raise IndexError

    def _read_palette(self) -> int:
        """Returns the width of a code that has no quotient."""
        offset, size, width = self._take(5), self._take(5), self._take(3) + 2
        size += size > 0
        entries = [self._take(width) for _ in range(size)]
        self.palettes.append([*entries, *[0] * (_PALETTE_ENTRIES - size), size, offset])
        return (size - 1).bit_length() if size else width

    def _find_chunks(
        self, count: int, width: int, fixed: bool, truncated: int, runs: int, run_width: int
    ) -> None:
        """A weight's quotient is a sum over slots. A slot has a first bit, and a second if that is set. With
        both set it adds 2 and the quotient goes on, unless quotients are truncated. A run's is unary."""
        windows, position = self._windows, self._position
        add_weights, add_runs = self.weight_chunks.extend, self.run_chunks.extend
        slots, run_slots = 8 if fixed and width > 5 else 12, 12 if run_width < 3 else 8
        weights_found = runs_found = 0
        weights_due = runs_due = None
        while True:
            lead = weights_found - runs_found if runs else 0
            has_weights, has_runs = lead < 8 and weights_found < count, lead >= 0 and runs_found < runs
            bits, first = windows[position >> 3] >> (position & 7), 0
            weight_chunk = run_chunk = None
            if has_weights and not fixed:
                first = bits & 0xFFF
                bits >>= 12
                position += 12
            if has_runs:
                unary = bits & (1 << run_slots) - 1
                bits >>= run_slots
                position += run_slots
                found = run_slots - unary.bit_count()
                run_chunk = unary, runs - runs_found, found
                runs_found += found
            if has_weights:
                length = first.bit_count()
                second = bits & (1 << length) - 1
                position += length
                found = slots if truncated else slots - second.bit_count()
                weight_chunk = first | second << 12 | truncated << 24, count - weights_found, found
                weights_found += found
            if weights_due:
                quotients, lacking, found = weights_due
                add_weights((quotients, slots, lacking, width, position))
                position += width * (found if found < lacking else lacking)
            if runs_due:
                quotients, lacking, found = runs_due
                add_runs((quotients, run_slots, lacking, run_width, position))
                position += run_width * (found if found < lacking else lacking)
            if not has_weights and not has_runs:
                break
            weights_due, runs_due = weight_chunk, run_chunk
        if weights_found < count or runs_found < runs:
            raise WeightError(f"the slice that ends at byte {position >> 3:,} is incomplete")
        if position > self._end:
            raise IndexError
        self._position = position


_SLOTS = np.arange(12, dtype=np.int8)
_BITS = (np.arange(1 << 12)[:, None] >> _SLOTS & 1).astype(np.int8)
_BITS_BEFORE = (_BITS.cumsum(axis=1) - _BITS).astype(np.int16)


def _decode_chunks(chunks: "array[int]", windows: Array, two_bit: bool) -> Array:
    quotients, slots, lacking, widths, positions = np.frombuffer(chunks, np.int64).reshape(-1, 5).T
    amounts = goes_on = _BITS[quotients & 0xFFF]
    if two_bit:
        seconds = (quotients >> 12 & 0xFFF).astype(np.int16)[:, None] >> _BITS_BEFORE[quotients & 0xFFF]
        goes_on = seconds.astype(np.int8) & amounts
        amounts = amounts + goes_on
        goes_on[quotients >> 24 == 1] = 0
    ends = goes_on == 0
    rank = ends.cumsum(axis=1, dtype=np.int8) - ends
    used = (rank < np.minimum(lacking, 12).astype(np.int8)[:, None]) & (slots[:, None] > _SLOTS)
    last_slots = np.flatnonzero(ends & used)
    quotient = np.diff((amounts * used).ravel().cumsum(dtype=np.int64)[last_slots], prepend=0)
    chunk = last_slots // 12
    width = widths[chunk]
    position = positions[chunk] + rank.ravel()[last_slots] * width
    return quotient << width | windows[position >> 3] >> (position & 7) & (1 << width) - 1


def decode_fast(data: bytes) -> Array:
    """A header, then bytes with an offset, or indices of 2 or 4 bits into its table. The end is padded."""
    if len(data) < _FAST_HEADER_BYTES:
        raise WeightError("they end inside their header")
    header = int.from_bytes(data[:_FAST_HEADER_BYTES], "little")
    body = np.frombuffer(data, np.int8, offset=_FAST_HEADER_BYTES)
    is_raw, has_small_table = header & 1, header & 2
    if is_raw and not has_small_table:
        return body.astype(np.int16) - int.from_bytes(data[13:14], signed=True)
    table = _unfold(np.array([header >> 112 + 9 * entry & 511 for entry in range(16)], np.int16))
    width = 2 if has_small_table else 4
    return table[body[:, None] >> np.arange(0, 8, width, dtype=np.int8) & (1 << width) - 1].ravel()
