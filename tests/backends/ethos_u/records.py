"""Small operations and streams, made by hand."""

import numpy as np

from npuviz.backends.ethos_u.decode import decode
from npuviz.backends.ethos_u.payload import Payload
from npuviz.backends.ethos_u.weights import WeightOrder, encode_weights
from npuviz.compiler.ops.window import Pads
from npuviz.compiler.targets.ethos_u.accelerators import ACCELERATORS
from npuviz.compiler.targets.ethos_u.arithmetic import ScaleRecords
from npuviz.compiler.targets.ethos_u.operation import (
    SHRAM,
    AddressRange,
    Arithmetic,
    Dma,
    FeatureMap,
    Operation,
    OperationKind as Kind,
    Scale,
    Window,
)
from npuviz.compiler.targets.ethos_u.shram import ShramRule, table_address

U55, SMALL_U55, U65 = (ACCELERATORS[f"ethos-{name}"] for name in ("u55-128", "u55-64", "u65-512"))
SHAPE = (8, 8, 32)
SIZE = 8 * 8 * 32
THREE_BY_THREE = Window((3, 3), padding=Pads(1, 1, 1, 1))


def image(address, shape=SHAPE, dtype="int8", bricks=False):
    return FeatureMap.dense(1, address, dtype, shape, bricks)


def laid_out(operation, accelerator=U55):
    return operation._replace(shram=ShramRule.of(accelerator, operation).layout(operation.block))


def pool(source, destination, window=None, block=(2, 8, 32), accelerator=U55, **arithmetic):
    maps = (image(each) if isinstance(each, int) else each for each in (source, destination))
    operation = Operation(
        Arithmetic(Kind.MAX_POOL, window or Window(), scale=Scale(), **arithmetic), *maps, block=block
    )
    return laid_out(operation, accelerator)


def random_layer(shape, seed=0):
    """Weights and scale records."""
    numbers = np.random.default_rng(seed)
    records = ScaleRecords(
        numbers.integers(-5000, 5000, shape[0]),
        numbers.integers(1 << 30, 1 << 31, shape[0]),
        numbers.integers(40, 43, shape[0]),
    )
    return numbers.integers(-127, 128, shape), records


def convolution(source, destination, weights_at, accelerator=U55):
    """A 3x3 layer whose weights lie at this (region, address), and their bytes."""
    encoded = encode_weights(accelerator, *random_layer((32, 3, 3, 32)), WeightOrder(16))
    arithmetic = Arithmetic(Kind.CONVOLUTION, THREE_BY_THREE)
    maps = image(source), image(destination), None
    operation = Operation(arithmetic, *maps, *encoded.ranges(*weights_at), block=(2, 8, 16))
    return laid_out(operation, accelerator), encoded.data


def dma(source, destination, length):
    return Dma(AddressRange(*source, length), AddressRange(*destination, length))


def table_load(accelerator=U55):
    return dma((0, 0), (SHRAM, table_address(accelerator, 0)), 256)


def read_back(accelerator, stream):
    return decode(Payload(accelerator, stream))


def without_offsets(instructions):
    return [each._replace(offset=0) for each in instructions]
