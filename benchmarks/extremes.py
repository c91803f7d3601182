"""Single operators and small graphs at extreme shapes, on Arm's and the vendors' systems, beside Vela.

    python -m benchmarks.extremes [drawn | named | models] [--cases 40] [--seed 0] [--cache FOLDER]

    drawn    cases drawn at random, on each system
    named    a few cases whose estimates were once far off
    models   whole models on the vendors' systems

Each case is compiled alone. Vela runs in forks of this process, since starting it takes longer than it works.
"""

import argparse
import csv
import hashlib
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from ethosu.vela import vela

import npuviz as nv
from benchmarks.common import SHARED
from benchmarks.silicon import UNFITTED
from npuviz.analysis.vela.configuration import with_configuration
from npuviz.formats import tflite_bytes

SYSTEMS = (
    *("ethos-u55-32", "ethos-u55-128", "ethos-u65-256", "ethos-u65-512", "ethos-u85-256", "ethos-u85-1024"),
    *("grove-vision-ai-v2", "openmv-ae3-hp", "alif-e7-he", "alif-e8-u85", "ek-ra8p1", "psoc-edge-e84"),
    "corstone-320",
)
FACTOR = 1.5
_OTHER_ESTIMATE = "npuviz and Vela differ on Vela's own stream too"
_OWN_SCHEDULE = "npuviz builds another schedule than Vela, and each estimate holds for its own file"
_UNFORESEEN = "the plan did not foresee Vela's schedule, and npuviz builds no file that confirms it"
_MODELS = (
    "mlperf_kws",
    "mlperf_resnet8",
    "mlperf_vww",
    "mobilenet_v1_075_192_uint8",
    "mobilenet_v2_224_int8",
)
_MOST_ELEMENTS = 300_000


class Draw(random.Random):
    def one(self, *choices):
        return self.choice(choices)

    def image(self, most=_MOST_ELEMENTS, least_side=1):
        """Square, wide or tall, and from one channel to a thousand."""
        while True:
            side = self.one(2, 7, 16, 33, 64, 128)
            height, width = self.one((side, side), (side, side), (1, side * 8), (side * 8, 1), (4, side * 2))
            shape = (1, height, width, self.one(1, 3, 8, 16, 17, 40, 64, 256, 1000))
            if 2000 <= np.prod(shape) <= most and min(height, width) >= least_side:
                return shape


def convolution(b, d):
    x = b.input(d.image(100_000))
    kernel = d.one(1, 1, 3, 3, 5, (1, 7), 9) if x.shape[3] < 100 else d.one(1, 3)
    stride, dilation = d.one((1, 1), (1, 1), (2, 1), (1, 2))
    return b.conv2d(x, d.one(1, 8, 16, 24, 64, 200), kernel, stride=stride, dilation=dilation)


def depthwise(b, d):
    return b.depthwise_conv2d(b.input(d.image()), d.one(3, 3, 5, 7, (1, 9)), stride=d.one(1, 2))


def transposed_convolution(b, d):
    return b.transpose_conv2d(b.input(d.image(40_000, 2)), d.one(1, 16, 32), d.one(2, 3, 4))


def dense(b, d):
    return b.dense(b.input((d.one(1, 1, 4, 49, 200), d.one(16, 100, 640, 2048))), d.one(2, 10, 128, 500))


def pool(b, d):
    layer = d.one(b.max_pool, b.average_pool)
    return layer(b.input(d.image()), d.one(2, 3, 5), stride=d.one(1, 2), padding="same")


def global_pool(b, d):
    x = b.conv2d(b.input((1, *d.one((7, 7), (32, 32), (128, 128), (25, 5)), 8)), d.one(16, 16, 64))
    return b.average_pool(x, x.shape[1:3], stride=1)


def mean(b, d):
    return b.mean(b.input(d.image(least_side=2)))


def elementwise(b, d):
    shape = d.image()
    other = d.one(shape, shape, (1, 1, 1, shape[3]), (*shape[:3], 1))
    return d.one(b.add, b.mul, b.sub)(b.input(shape), b.input(other))


def table(b, d):
    return b.activation(b.input(d.image()), d.one("sigmoid", "tanh", "hard_swish", "leaky_relu"))


def prelu(b, d):
    x = b.conv2d(b.input(d.image(40_000)), d.one(16, 64))
    slopes = np.linspace(0.05, d.one(0.9, 2), x.shape[3], dtype=np.float32).reshape(1, 1, -1)
    return b.apply("PRELU", x, b.constant((slopes * 60).astype(np.int8), quantisation=(1 / 60, 0)))


def softmax(b, d):
    return b.softmax(b.input((1, *d.one((1, 1000), (2000, 2), (64, 64), (500, 21), (196, 196)))))


def resize(b, d):
    x = b.input(d.image(30_000, 2))
    return b.upsample(x, d.one(2, 2, 4), method=d.one("nearest", "bilinear"))


def movement(b, d):
    x = b.input(d.image(100_000, 2))
    return d.one(
        lambda: b.pad(x, 1),
        lambda: b.concatenate([x, b.input(x.shape)], d.one(1, 3)),
        lambda: b.transpose(x, d.one((0, 2, 1, 3), (0, 3, 1, 2), (0, 1, 3, 2))),
    )()


def bottleneck(b, d):
    side, channels = d.one((56, 16), (14, 64), (7, 160), (28, 24))
    x = b.input((1, side, side, channels))
    wide = b.depthwise_conv2d(b.conv2d(x, 6 * channels, activation="relu6"), d.one(3, 5), activation="relu6")
    return b.add(x, b.conv2d(wide, channels))


def squeeze_and_excite(b, d):
    side, channels = d.one((64, 16), (14, 240), (28, 72))
    x = b.conv2d(b.input((1, side, side, 16)), channels, activation="hard_swish")
    squeezed = b.conv2d(b.mean(x, keep_dims=True), channels // 4, activation="relu")
    return b.mul(x, b.conv2d(squeezed, channels, activation="sigmoid"))


def attention(b, d, shape=None):
    x = b.input((1, *(shape or d.one((16, 32), (64, 64), (36, 128)))))
    query, key, value = (b.dense(x, x.shape[2]) for _ in range(3))
    scores = b.softmax(b.apply("BATCH_MATMUL", query, b.transpose(key, (0, 2, 1))))
    return b.apply("BATCH_MATMUL", scores, value)


KINDS: tuple[Callable, ...] = (
    *(convolution, convolution, convolution, depthwise, depthwise, transposed_convolution, dense, pool),
    *(global_pool, mean, elementwise, elementwise, table, prelu, softmax, resize, movement),
    *(bottleneck, squeeze_and_excite, attention),
)


class Case(NamedTuple):
    kind: str
    label: str
    model: nv.Model
    target: nv.Target


def as_published(name: str) -> nv.Target:
    """With only what Vela is told: no fitted constant, and the weights of `Sram_Only` in the SRAM."""
    target = nv.target(name, **UNFITTED)
    return nv.target(target, weights="sram") if target.parameters["memory_mode"] == "Sram_Only" else target


def named_cases() -> Iterator[Case]:
    def pool(b):
        return b.average_pool(b.conv2d(b.input((1, 128, 128, 8)), 16), 128)

    def half_pixel_resize(b):
        return b.upsample(b.input((1, 32, 32, 16)), 2, method="bilinear")

    def attention_block(b):
        return attention(b, Draw(0), (64, 64))

    for kind, npu in ((pool, "u65-256"), (attention_block, "u55-128"), (half_pixel_resize, "u55-128")):
        builder = nv.GraphBuilder(kind.__name__)
        yield Case(kind.__name__, "", builder.build(kind(builder)), nv.target(f"ethos-{npu}"))


def whole_models() -> Iterator[Case]:
    models = [nv.load(SHARED / "models" / f"{name}.tflite") for name in _MODELS]
    for target in map(as_published, nv.board_names()):
        yield from (Case(model.name, "", model, target) for model in models)


def cases(count: int, seed: int) -> Iterator[Case]:
    """`count` for each system."""
    for name in SYSTEMS:
        target, draw = as_published(name), Draw(f"{name} {seed}")
        for index in range(count):
            kind = KINDS[index % len(KINDS)]
            builder = nv.GraphBuilder(
                kind.__name__, "int16" if draw.random() < 0.1 < index % 20 < 8 else "int8"
            )
            model = builder.build(kind(builder, draw))
            graph = model.graph
            shapes = " ".join(
                "x".join(map(str, tensor.shape[1:])) for tensor in (*graph.inputs, *graph.outputs)
            )
            yield Case(
                kind.__name__, f"{graph.operators[-1].type} {graph.inputs[0].dtype} {shapes}", model, target
            )


def run_vela(data: bytes, target: nv.Target, cache: Path) -> tuple[int, Path] | None:
    """Its cycles and the file that it wrote. None if it compiled nothing."""
    budget = target.memory.default_budget
    args = [*target.vela_args, *(["--arena-cache-size", str(budget)] if budget else [])]
    key = [word for word in args if word not in ("--config", "Arm/vela.ini")]
    folder = cache / hashlib.sha256(data + f"{key}{target.vela_config}".encode()).hexdigest()[:16]
    if not any(folder.glob("*_summary_*.csv")):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.tflite").write_bytes(data)
        (folder / "system.ini").write_text(target.vela_config)
        args = [*with_configuration(args, folder / "system.ini"), f"{folder}/model.tflite"]
        sys.stdout.flush()
        if (child := os.fork()) == 0:
            try:
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                vela.main([*args, "--output-dir", str(folder)])
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    for summary in folder.glob("*_summary_*.csv"):
        with summary.open(newline="") as file:
            if cycles := round(float(next(csv.DictReader(file))["cycles_total"])):
                return cycles, folder / "model_vela.tflite"
    return None


def is_near(ratio: float) -> bool:
    return 1 / FACTOR <= ratio <= FACTOR


def summarise(title: str, ratios: list[float]) -> None:
    error = median(abs(ratio - 1) for ratio in ratios)
    near = f"{sum(map(is_near, ratios))} of {len(ratios)}"
    close = sum(abs(ratio - 1) <= 0.15 for ratio in ratios)
    print(
        f"{title:34} {near:>11} within {FACTOR}, {close:4} within 15%, median error {error:5.1%},"
        f" {min(ratios):.2f} to {max(ratios):.2f}"
    )


def reason(result: nv.Result, decoded_ratio: float) -> str:
    """Why a plan's cycles are far from Vela's."""
    if not is_near(decoded_ratio):
        return _OTHER_ESTIMATE
    try:
        built = nv.compile(result.build(verify=False), result.target)
    except nv.NpuvizError:
        return _UNFORESEEN
    return _OWN_SCHEDULE if is_near(built.npu_cycles / result.npu_cycles) else _UNFORESEEN


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=("drawn", "named", "models"), default="drawn")
    parser.add_argument("--cases", type=int, default=40, help="for each system")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="keeps Vela's outputs for the next run")
    options = parser.parse_args()
    parts = {"drawn": cases(options.cases, options.seed), "named": named_cases(), "models": whole_models()}
    by_kind, by_system, decoded, reasons = defaultdict(list), defaultdict(list), [], defaultdict(Counter)
    print("npuviz's cycles, Vela's, their ratio, and that of Vela's file as npuviz times it")
    with tempfile.TemporaryDirectory() as temporary:
        for kind, label, model, target in parts[options.part]:
            answer = run_vela(tflite_bytes(model.graph), target, options.cache or Path(temporary))
            result = nv.compile(model, target)
            if answer is None or not result.npu_cycles:
                continue
            theirs, file = answer
            by_kind[kind].append(ratio := result.npu_cycles / theirs)
            by_system[target.name].append(ratio)
            decoded.append(nv.compile(file, target).npu_cycles / theirs)
            if not is_near(ratio):
                reasons[reason(result, decoded[-1])][kind] += 1
            if not is_near(ratio) or options.part != "drawn":
                figures = f"{result.npu_cycles:12,}{theirs:12,}{ratio:6.2f}{decoded[-1]:6.2f}"
                print(f"  {target.name:19}{kind:23}{label:60}{figures}", flush=True)
    for title, ratios in (*by_kind.items(), *by_system.items()):
        summarise(title, ratios)
    ratios = [ratio for each in by_kind.values() for ratio in each]
    summarise("Vela's files", decoded)
    summarise("All (target: 9 in 10)", ratios)
    for text, kinds in reasons.items():
        print(f"  {kinds.total()}: {text}: {', '.join(f'{n} {kind}' for kind, n in kinds.most_common())}")
    return sum(map(is_near, ratios)) >= 0.9 * len(ratios)


if __name__ == "__main__":
    sys.exit(not main())
