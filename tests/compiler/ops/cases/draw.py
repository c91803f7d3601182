"""The random choices that make up one case."""

import math
import random

import numpy as np

from npuviz.compiler.ir import Quantisation, Role, Tensor

QUANTISED = ("int8", "uint8", "int16")
USUAL = (*QUANTISED, "float32")
EVERY = (*USUAL, "int32", "int64")
HYBRID = "hybrid"
"""Float data with int8 weights."""

DRAWERS = {}
"""For each operator: the function that draws it and its inputs, and the types that LiteRT runs it on."""


def draws(*entries):
    """Registers a drawer. Each entry is some operators and then their types."""

    def register(drawer):
        DRAWERS.update({kind: (drawer, types) for *kinds, types in entries for kind in kinds})
        return drawer

    return register


class Draw(random.Random):
    def __init__(self, kind, dtype, seed):
        super().__init__(f"{kind.TYPE} {dtype} {seed}")
        self.kind, self.hybrid = kind, dtype == HYBRID
        self.dtype = "float32" if self.hybrid else dtype
        self.numbers = np.random.default_rng(self.getrandbits(32))
        self.feeds = {}
        """The values of the inputs that are not constants."""
        self.round_scales = self.chance(0.2)
        """Powers of two put many results exactly halfway between two steps."""
        self.reach = math.exp(self.uniform(-1, 2.5))
        """About the largest real value of the inputs."""
        self.encoding = self.quantisation(dtype, self.reach)
        self.output_encoding = self.encoding
        self._count = 0

    def chance(self, probability=0.5):
        return self.random() < probability

    def pick(self, *options):
        return self.choice(options)

    def sizes(self, count, most):
        return tuple(self.randint(1, most) for _ in range(count))

    def shape(self, fewest_axes=1, most_axes=4):
        return self.sizes(self.randint(fewest_axes, most_axes), 6)

    def image(self, channels=None):
        return (self.pick(1, 1, 2), *self.sizes(2, 12), channels or self.pick(1, 2, 3, 5, 17))

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def activation(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")

    def scale(self, about):
        scale = about * math.exp(self.uniform(-0.7, 0.7))
        return 2.0 ** round(math.log2(scale)) if self.round_scales else float(np.float32(scale))

    def quantisation(self, dtype, reach):
        if dtype not in QUANTISED:
            return None
        if dtype == "int16":
            return Quantisation.per_tensor(self.scale(reach / 32768))
        zero_point = self.pick(0, 128, self.randrange(256), self.randrange(100, 156)) + np.iinfo(dtype).min
        return Quantisation.per_tensor(self.scale(reach / 128), zero_point)

    def rescale_output(self, gain=1.0):
        """Gives the output a quantisation of its own, for values `gain` times as large as the input's."""
        self.output_encoding = self.quantisation(self.dtype, self.reach * gain)

    def values(self, shape, dtype):
        if dtype.startswith("float"):
            return self.numbers.uniform(-self.reach, self.reach, shape).astype(dtype)
        if dtype == "bool":
            return np.asarray(self.numbers.random(shape) < 0.5)
        low, high = (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in QUANTISED else (-1000, 1000)
        return self.numbers.integers(low, high, shape, dtype, endpoint=True)

    def tensor(self, values, quantisation=None, constant=False, stateful=False):
        self._count += 1
        values = np.asarray(values)
        role = Role.CONSTANT if constant else Role.VARIABLE if stateful else Role.DATA
        name, data = f"input_{self._count}", values if constant else None
        tensor = Tensor(
            name, values.shape, values.dtype.name, quantisation, role, data=data, stateful=stateful
        )
        if role is Role.DATA:
            self.feeds[tensor] = values
        return tensor

    def data(self, shape, constant=False, rescaled=False):
        encoding = self.quantisation(self.dtype, self.reach) if rescaled else self.encoding
        return self.tensor(self.values(shape, self.dtype), encoding, constant)

    def parameter(self, values, late=False):
        """With `late`, it is sometimes an input of the model."""
        return self.tensor(np.array(values, np.int32), constant=not (late and self.chance(0.15)))
