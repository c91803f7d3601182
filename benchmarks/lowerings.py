"""Operators that take more than one plain operation: the built file's cycles beside Vela's.

Both files are decoded and timed by the same cost model, so these are estimates.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np

import npuviz as nv
from benchmarks.common import SHARED, geometric_mean
from tests.backends.ethos_u.vela_files import compile_with_vela

IMAGE = (1, 24, 24, 32)
Layer = Callable[[nv.GraphBuilder, Any], Any]


def _bilinear(size: int, **flags: bool) -> Layer:
    return lambda b, x: b.apply("RESIZE_BILINEAR", x, np.array([size, size], np.int32), **flags)


def _prelu(*slopes: float) -> Layer:
    return lambda b, x: b.apply("PRELU", x, np.resize(np.array(slopes, np.float32), (1, 1, 32)))


LAYERS: dict[str, tuple[tuple[int, ...], Layer]] = {
    "softmax of a row": ((1, 1000), lambda b, x: b.softmax(x)),
    "softmax of an image": (IMAGE, lambda b, x: b.softmax(x)),
    "mean": ((1, 7, 7, 512), lambda b, x: b.mean(x)),
    "arg max": (IMAGE, lambda b, x: b.apply("ARG_MAX", x, np.array([3], np.int32))),
    "gentle PRELU": (IMAGE, _prelu(0.25, -0.1)),
    "steep PRELU": (IMAGE, _prelu(0.25, 2)),
    "squared difference": (IMAGE, lambda b, x: b.apply("SQUARED_DIFFERENCE", x, b.input(IMAGE))),
    "nearest by 4": (IMAGE, lambda b, x: b.upsample(x, 4)),
    "bilinear by 2": (IMAGE, _bilinear(48)),
    "bilinear by 4, corners": (IMAGE, _bilinear(93, align_corners=True)),
    "bilinear by 2, centres": (IMAGE, _bilinear(48, half_pixel_centers=True)),
    "stride 4": ((1, 96, 96, 3), lambda b, x: b.conv2d(x, 32, 4, stride=4, padding="valid")),
    "dilation 6": (IMAGE, lambda b, x: b.conv2d(x, 32, 3, dilation=6)),
    "convolution and hard swish": (IMAGE, lambda b, x: b.apply("HARD_SWISH", b.conv2d(x, 32, 1))),
    "matrix product": ((2, 48, 32), lambda b, x: b.apply("BATCH_MATMUL", x, b.input((2, 32, 48)))),
}


def _model(shape: tuple[int, ...], layer: Layer) -> nv.Model:
    b = nv.GraphBuilder()
    return b.build(layer(b, b.input(shape)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", default="ethos-u55-128")
    target, ratios = parser.parse_args().target, []
    models = {name: _model(*case) for name, case in LAYERS.items()}
    models["mnist_lstm"] = nv.load(SHARED / "models/mnist_lstm.tflite")
    print(f"{'':28}{'npuviz':>11}{'Vela':>11}  ratio")
    for name, model in models.items():
        files = (
            nv.compile(model, target).build(),
            nv.load(compile_with_vela(model.to_bytes(), target).contents),
        )
        ours, velas = (nv.compile(each, target).npu_cycles or 0 for each in files)
        ratios.append(ours / velas)
        print(f"{name:28}{ours:11,}{velas:11,}  {ratios[-1]:.2f}", flush=True)
    print(f"Geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
