"""From a picture to the values of a model's input: its size, its channels and its pixel range."""

import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from npuviz.compiler import ops
from npuviz.compiler.ir import Array, Graph, Layout, Tensor
from npuviz.compiler.ops.arithmetic.encoding import Bounds, real_bounds
from npuviz.errors import NpuvizError

if TYPE_CHECKING:
    from PIL.Image import Image

PixelRange = Sequence[float] | str | None
"""What black and white become, as (0, 1) or "-1,1"; or "imagenet". None leaves it to the input's scale."""

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_IMAGE_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_LEAST_SIDE = 8
_IMAGENET = "imagenet"
# Black and white in each channel, after the mean and the deviation that torchvision's models take.
_IMAGENET_ENDS = (np.array([[0], [1]]) - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
_PASSES_PIXELS_ON = (ops.Transpose, ops.Reshape, ops.Quantize, ops.Pad)


def is_image(given: object) -> bool:
    pillow = sys.modules.get("PIL.Image")  # Slow to import, and whoever has an image has imported it.
    return pillow is not None and isinstance(given, pillow.Image)


def open_image(source: Path | IO[bytes], name: str | None = None) -> "Image":
    """Upright, as a viewer shows it."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(source, formats=_IMAGE_FORMATS) as image:
            return ImageOps.exif_transpose(image)
    except UnidentifiedImageError:
        cause = "it is not a PNG, JPEG, BMP, GIF, TIFF, WebP, PGM or PPM image, nor a .npy file"
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
    raise NpuvizError(f"Cannot read {name or source}: {cause}.")


def parse_pixel_range(typed: PixelRange) -> Bounds | str | None:
    if typed is None:
        return None
    if isinstance(typed, str) and typed.strip().casefold() == _IMAGENET:
        return _IMAGENET
    try:
        ends = re.split(r",|\.\.|:|to", typed.strip("()[] ")) if isinstance(typed, str) else typed
        low, high = map(float, ends)
    except (TypeError, ValueError):
        low = high = math.nan
    if not math.isfinite(high - low) or low == high:
        raise NpuvizError(
            f"Cannot read {typed!r} as a pixel range. Give black and white, such as 0,1 or -1,1, or imagenet."
        )
    return low, high


class Canvas:
    """An input that takes pictures."""

    def __init__(self, graph: Graph, tensor: Tensor, pixel_range: PixelRange) -> None:
        if not (axes := _axes(tensor)):
            raise NpuvizError(
                f"Input {tensor.name!r} has the shape {tensor.shape}, which is not an image with 1, 3 or 4 "
                "channels. Give an array or a .npy file."
            )
        self._tensor = tensor
        self._height, self._width, self._channels, self._channels_first = axes
        given = parse_pixel_range(pixel_range)
        self._range, self._basis = (given, "") if given else _likely_range(graph, tensor, self._channels)
        if self._range == _IMAGENET and self._channels != 3:
            raise NpuvizError(f"The pixel range imagenet is for 3 channels, and {tensor.name!r} has not.")

    @staticmethod
    def suits(tensor: Tensor) -> bool:
        return _axes(tensor) is not None

    @property
    def note(self) -> str:
        if isinstance(self._range, str):
            pixels = "normalised with ImageNet's mean and deviation"
        else:
            pixels = f"from {self._range[0]:.4g} (black) to {self._range[1]:.4g} (white)"
        colours = "grey" if self._channels == 1 else _MODES[self._channels]
        basis = self._basis and f", {self._basis}. Set the pixel range if the model was trained otherwise"
        return f"Images are stretched to {self._height}x{self._width} {colours}, with pixels {pixels}{basis}."

    def values(self, picture: "Image | Array") -> Array:
        """Real values; for an input of plain integers, those."""
        tensor = self._tensor
        black, white = _IMAGENET_ENDS if isinstance(self._range, str) else self._range
        values: Array = black + self._pixels(picture) * ((white - black) / 255)
        if self._channels_first:
            values = values.transpose(2, 0, 1)
        values = values.reshape(tensor.shape)
        if tensor.is_float or tensor.quantisation:
            return values.astype(np.float32)
        limits = np.iinfo(tensor.numpy_dtype)
        return np.rint(values).clip(limits.min, limits.max).astype(tensor.numpy_dtype)

    def _pixels(self, picture: Any) -> Array:
        """Height, width and channels, from 0 to 255."""
        from PIL import Image

        if isinstance(picture, np.ndarray):
            picture = Image.fromarray(self._channels_last(picture))
        if picture.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip and not scale.
            picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
        size = self._width, self._height
        picture = picture.convert(_MODES[self._channels]).resize(size, Image.Resampling.BILINEAR)
        return np.asarray(picture).reshape(self._height, self._width, self._channels)

    def _channels_last(self, given: Array) -> Array:
        pixels = given[0] if given.ndim > 2 and len(given) == 1 else given
        if pixels.ndim == 3 and len(pixels) in _MODES and pixels.shape[2] not in _MODES:
            pixels = pixels.transpose(1, 2, 0)
        if not pixels.size or pixels.ndim not in (2, 3) or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
            raise NpuvizError(
                f"Input {self._tensor.name!r} has the shape {self._tensor.shape}, but {given.shape} was "
                "given, which is not one image with 1, 3 or 4 channels."
            )
        return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels


def _axes(tensor: Tensor) -> tuple[int, int, int, bool] | None:
    """Height, width, channels, and whether the channels come first."""
    if tensor.numpy_dtype.kind not in "iuf":
        return None
    match tensor.shape:
        case (1, first, second, third):
            if first in _MODES and (third not in _MODES or tensor.layout is Layout.NCHW):
                return second, third, first, True
            return (first, second, third, False) if third in _MODES else None
        case (1, height, width) if min(height, width) >= _LEAST_SIDE:
            return height, width, 1, False
        case (height, width, channels) if channels in _MODES:
            return height, width, channels, False
    return None


def _likely_range(graph: Graph, tensor: Tensor, channels: int) -> tuple[Bounds | str, str]:
    """And the words that say where it comes from."""
    scaled = tensor
    while not scaled.quantisation and (readers := graph.consumers(scaled)):
        if not isinstance(readers[0].node.op, _PASSES_PIXELS_ON):
            break
        scaled = readers[0].node.output
    if scaled.quantisation and not scaled.is_float:
        ends, widest = real_bounds(scaled), (_IMAGENET_ENDS.min(), _IMAGENET_ENDS.max())
        is_imagenet = channels == 3 and np.allclose(ends, widest, rtol=0.03)
        return _IMAGENET if is_imagenet else ends, "as the input's scale suggests"
    if tensor.is_float:
        return (0, 1), "which is a guess"
    return ((-128, 127) if tensor.dtype == "int8" else (0, 255)), "as the input's type suggests"
